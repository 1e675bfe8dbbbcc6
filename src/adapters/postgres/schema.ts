// The tables, as docs/postgres.md describes them. Each change of a session is one statement,
// so a process that is paused or cut off holds no lock.
import type { ClientBase } from 'pg';
import { Failure } from '../../domain/base/failure.js';

/** One for each version. Never edit a released one. */
const MIGRATIONS = [
  `
create table berth_owners (
  id bigint primary key,
  machine text not null,
  pid integer not null,
  expires_at timestamptz not null
);

create table berth_sessions (
  id text collate "C" primary key,
  label text not null,
  folder text not null,
  updated_at bigint not null,
  last_seq bigint not null,
  origin_id text collate "C",
  origin_seq bigint not null,
  owner bigint,
  claim uuid,
  has_lost_stop boolean not null default false,
  is_deleted boolean not null default false,
  is_draft boolean not null default false
);
create index berth_sessions_newest on berth_sessions (updated_at, id) where not is_deleted;
create index berth_sessions_folder on berth_sessions (folder, updated_at, id) where not is_deleted;
create index berth_sessions_forks on berth_sessions (origin_id) where origin_id is not null;

create table berth_records (
  session_id text collate "C" references berth_sessions on delete cascade,
  seq bigint,
  size bigint not null,
  body text not null,
  primary key (session_id, seq)
);

create table berth_contents (
  name text collate "C" primary key,
  bytes bytea not null
);

create table berth_content_uses (
  session_id text collate "C" references berth_sessions on delete cascade,
  content text collate "C",
  first_seq bigint not null,
  primary key (session_id, content)
);
create index berth_content_users on berth_content_uses (content);

create table berth_outputs (
  session_id text collate "C" references berth_sessions on delete cascade,
  name text collate "C",
  start bigint,
  content text collate "C" not null,
  file_size bigint not null,
  kept_at timestamptz not null default now(),
  primary key (session_id, name, start)
);
create index berth_output_users on berth_outputs (content);

-- The update mends damaged content. Even without one the row is locked, against berth_forget.
create function berth_keep(names text[], contents bytea[]) returns void language plpgsql as $$
begin
  insert into berth_contents select * from unnest(names, contents) order by 1
  on conflict (name) do update set bytes = excluded.bytes
  where berth_contents.bytes <> excluded.bytes;
end $$;

-- Uses are looked for only once the rows are locked, so none can be on its way.
create function berth_forget(names text[]) returns void language plpgsql as $$
begin
  perform from berth_contents where name = any(names) order by name for update;
  delete from berth_contents c where c.name = any(names)
    and not exists (select from berth_content_uses where content = c.name)
    and not exists (select from berth_outputs where content = c.name);
end $$;

create function berth_add(
  target text, seqs bigint[], sizes bigint[], bodies text[],
  names text[], firsts bigint[], contents bytea[]
) returns void language plpgsql as $$
begin
  insert into berth_records select target, * from unnest(seqs, sizes, bodies);
  if cardinality(names) = 0 then return; end if;

  perform berth_keep(names, contents);
  insert into berth_content_uses select target, * from unnest(names, firsts) on conflict do nothing;
end $$;

-- Cuts a session down to what its forks need, and then each deleted origin of it.
create function berth_delete(target text, held uuid) returns boolean language plpgsql as $$
declare
  origin text;
  needed bigint;
  unused text[];
begin
  update berth_sessions
  set is_deleted = true, is_draft = false, label = '{}', folder = '', owner = null, claim = null
  where id = target and claim = held;
  if not found then
    return not exists (select from berth_sessions where id = target and not is_deleted);
  end if;

  with gone as (delete from berth_outputs where session_id = target returning content)
  select array_agg(content) into unused from gone;

  loop
    select origin_id into origin from berth_sessions where id = target and is_deleted for update;
    exit when not found;
    select coalesce(max(origin_seq), 0) into needed from berth_sessions where origin_id = target;

    with gone as (
      delete from berth_content_uses where session_id = target and first_seq > needed
      returning content
    )
    select unused || array_agg(content) into unused from gone;

    if needed = 0 then
      delete from berth_sessions where id = target;
    else
      delete from berth_records where session_id = target and seq > needed;
      update berth_sessions
      set last_seq = least(last_seq, needed), origin_seq = least(origin_seq, needed)
      where id = target;
    end if;

    target := origin;
  end loop;

  perform berth_forget(unused);
  return true;
end $$;`,
];

/** Spells "berth". */
const MIGRATION_LOCK = '1650815604, 104';

/** The store relies on these, whatever the server's defaults are. */
const SETTINGS = `
  select
    set_config('default_transaction_isolation', 'read committed', false),
    set_config('statement_timeout', $1, false),
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false),
    current_setting('server_encoding') as encoding,
    to_regclass('berth_schema') is not null as "hasTables"`;

/** As one message it is one transaction. Of processes that race, the first does the work. */
function migration(): string {
  const steps = MIGRATIONS.map(
    (script, index) => `
      do $step$ begin
        if (select coalesce(max(version), 0) from berth_schema) = ${index} then
          ${script}
          delete from berth_schema;
          insert into berth_schema values (${index + 1});
        end if;
      end $step$;`,
  );

  return `
    select pg_advisory_xact_lock(${MIGRATION_LOCK});
    create table if not exists berth_schema (version integer primary key);
    ${steps.join('')}`;
}

async function versionOf(client: ClientBase): Promise<number> {
  const { rows } = await client.query<{ version: number | null }>(
    'select max(version) as version from berth_schema',
  );

  return rows[0]?.version ?? 0;
}

/** Makes a new connection fit for use, and with it the database. `name` is for messages. */
export async function prepare(client: ClientBase, name: string, timeoutMs: number): Promise<void> {
  const { rows } = await client.query<{ encoding: string; hasTables: boolean }>(SETTINGS, [
    timeoutMs,
  ]);
  const { encoding = '', hasTables = false } = rows[0] ?? {};

  // SQL_ASCII converts nothing, so it gives back what it was given.
  if (!['UTF8', 'SQL_ASCII'].includes(encoding)) {
    throw new Failure(
      'storage',
      `The database at ${name} has the encoding ${encoding}, which cannot hold all text. Use one made with "createdb --encoding=UTF8 --template=template0".`,
    );
  }

  let version = hasTables ? await versionOf(client) : 0;

  if (version < MIGRATIONS.length) {
    await client.query(migration());
    version = await versionOf(client);
  }

  if (version > MIGRATIONS.length) {
    throw new Failure(
      'unsupported_format',
      `The database at ${name} was set up by a newer Berth, with schema ${version}; this one knows schema ${MIGRATIONS.length}. Update Berth to use it. Nothing in it was changed.`,
    );
  }
}
