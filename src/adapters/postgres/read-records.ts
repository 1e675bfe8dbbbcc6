import { isSnapshot, unshownField, withoutState } from '../../domain/agent/history.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { unknownSession } from '../../domain/base/failure.js';
import { MIB } from '../../domain/base/limits.js';
import { parseJson } from '../../domain/base/text/json.js';
import { contentNamesIn, parseContentName, unpackRecord } from '../../domain/runtime/content.js';
import { isSessionId } from '../../domain/runtime/ownership.js';
import { isStoredEvent } from '../../domain/runtime/records.js';
import type { RecordPage, RecordQuery } from '../../ports/session-store.js';
import type { Database } from './database.js';
import { digestOf } from './rows.js';

const ACTION = 'read the session';
const PAGE_RECORDS = 1024;
const PAGE_BYTES = MIB;

const SESSION = `
  select origin_id as "originId", origin_seq::float8 as "originSeq", last_seq::float8 as "lastSeq",
    is_deleted as "isDeleted", updated_at::float8 as "updatedAt"
  from berth_sessions where id = $1`;

const pageQuery = (order: 'asc' | 'desc'): string => `
  select seq::float8, size::float8, body from (
    select *, sum(size) over (order by seq ${order}) - size as before from (
      select seq, size, body from berth_records where session_id = $1 and seq > $2 and seq <= $3
      order by seq ${order} limit ${PAGE_RECORDS}
    ) nearest
  ) summed where before < ${PAGE_BYTES} order by summed.seq ${order}`;

interface SessionRow {
  readonly originId: string | null;
  readonly originSeq: number;
  readonly lastSeq: number;
  readonly isDeleted: boolean;
  readonly updatedAt: number;
}

interface RecordRow {
  readonly seq: number;
  readonly size: number;
  readonly body: string;
}

/** Leaves out what is missing or damaged. */
async function readContents(
  database: Database,
  names: readonly string[],
  bytes: number,
): Promise<ReadonlyMap<string, string>> {
  const texts = new Map<string, string>();
  if (names.length === 0) return texts;

  const rows = await database.run<{ name: string; bytes: Buffer }>(
    ACTION,
    'select name, bytes from berth_contents where name = any($1)',
    [names],
    { bytes },
  );

  for (const row of rows) {
    const { digest, encoding } = parseContentName(row.name) ?? {};

    if (digestOf(row.bytes) === digest) texts.set(row.name, row.bytes.toString(encoding));
  }

  return texts;
}

/** The sound records of these rows, and how many rows it took: backwards, a load needs only one snapshot. */
async function parsePage(
  database: Database,
  rows: readonly RecordRow[],
  { newestFirst, omitsState, isForDisplay }: RecordQuery,
): Promise<{ events: StoredEvent[]; taken: number }> {
  const records: StoredEvent[] = [];
  let [taken, bytes] = [0, 0];

  for (const { seq, size, body } of rows) {
    const record = parseJson(body);

    taken += 1;
    bytes += size;
    if (!isStoredEvent(record) || record.seq !== seq) continue;

    records.push(omitsState ? withoutState(record) : record);
    if (newestFirst && !omitsState && isSnapshot(record)) break;
  }

  const unread = (record: StoredEvent): string | undefined =>
    isForDisplay ? unshownField(record) : undefined;

  const names = records.flatMap((record) => contentNamesIn(record, unread(record)));
  const texts = await readContents(database, names, bytes);
  const events: StoredEvent[] = [];

  for (const record of newestFirst ? records.reverse() : records) {
    const isWhole =
      !('external' in record) ||
      (await unpackRecord(record, (name) => texts.get(name), unread(record))) !== undefined;

    if (isWhole) events.push(record);
  }

  return { events, taken };
}

/** A session has every `seq` up to its last, so each that no sound record has is damage. */
async function* ownPages(
  database: Database,
  sessionId: string,
  session: SessionRow,
  query: RecordQuery,
): AsyncIterable<RecordPage> {
  const text = pageQuery(query.newestFirst ? 'desc' : 'asc');
  const rowsOf = (from: number, to: number): Promise<RecordRow[]> =>
    database.run<RecordRow>(ACTION, text, [sessionId, from, to]);

  let after = Math.max(Math.floor(query.after ?? 0), session.originSeq);
  let upTo = Math.min(Math.floor(query.upTo ?? Infinity), session.lastSeq);

  while (after < upTo) {
    // With stale statistics, the server may read all of a range before it applies a limit.
    const near = query.newestFirst
      ? await rowsOf(Math.max(after, upTo - PAGE_RECORDS), upTo)
      : await rowsOf(after, Math.min(upTo, after + PAGE_RECORDS));
    const rows = near.length > 0 ? near : await rowsOf(after, upTo);
    const { events, taken } = await parsePage(database, rows, query);
    const reached = rows[taken - 1]?.seq;

    const [from, to] = query.newestFirst
      ? [reached === undefined ? after : reached - 1, upTo]
      : [after, reached ?? upTo];
    const damagedRecords = to - from - events.length;

    // A record that says nothing stands in for a lost last one, so its `seq` is not used again.
    if (to === session.lastSeq && events.at(-1)?.seq !== to) {
      events.push({ type: 'snapshot', seq: to, at: session.updatedAt });
    }

    yield { events, damagedRecords };
    [after, upTo] = query.newestFirst ? [after, from] : [to, upTo];
  }
}

/** A session's records, and before them those that it has from its origins. */
export async function* readRecords(
  database: Database,
  sessionId: string,
  query: RecordQuery = {},
  /** The forks that have led here. */
  forks: readonly string[] = [],
): AsyncIterable<RecordPage> {
  const [session] =
    isSessionId(sessionId) && !forks.includes(sessionId)
      ? await database.run<SessionRow>(ACTION, SESSION, [sessionId])
      : [];

  if (forks.length === 0 && (!session || session.isDeleted)) throw unknownSession(sessionId);

  if (!session) {
    yield { events: [], damagedRecords: 1 };
    return;
  }

  const { after = 0, upTo = Infinity, newestFirst } = query;
  const inherited = { ...query, upTo: Math.min(upTo, session.originSeq) };
  const own = ownPages(database, sessionId, session, query);

  const earlier =
    after < inherited.upTo
      ? readRecords(database, session.originId ?? '', inherited, [...forks, sessionId])
      : [];

  for (const pages of newestFirst ? [own, earlier] : [earlier, own]) yield* pages;
}
