import { randomUUID } from 'node:crypto';
import { abortable, waitAtMost } from '../../domain/base/async.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { type Failure, isFailure, unknownSession } from '../../domain/base/failure.js';
import { cursorAt, type Label, latestLabel, positionOf } from '../../domain/runtime/listing.js';
import type { CopyingStore, Draft } from '../../domain/runtime/copy-session.js';
import {
  cannotCreate,
  isSessionId,
  sessionLocked,
  waitForLock,
} from '../../domain/runtime/ownership.js';
import type { ClockPort } from '../../ports/clock.js';
import type {
  OpenedLog,
  Origin,
  RecordPage,
  RecordQuery,
  SessionLog,
  SessionPage,
  SessionQuery,
} from '../../ports/session-store.js';
import type { Address } from './address.js';
import { Database, NOW, type Query } from './database.js';
import { mayPass } from './failures.js';
import { OutputCopies } from './output-copies.js';
import { PostgresSessionLog } from './postgres-session-log.js';
import { type Claim, Presence, TAKEOVERS } from './presence.js';
import { readRecords } from './read-records.js';
import { batchOf, folderKeyOf, labelColumns, parseLabel } from './rows.js';

/** Closing waits no longer. The release goes on, and the death of the process does it too. */
const RELEASE_MS = 2000;

/** The lock on the origin keeps a deletion from overlooking the new fork. */
const CREATE = `
  with created as (
    insert into berth_sessions
      (id, claim, owner, label, folder, last_seq, origin_id, origin_seq, updated_at,
        is_draft, is_deleted)
    values
      ($1, $2, $3, $4, $5, $6, (select id from berth_sessions where id = $7 for share), $8, ${NOW},
        $9, $9)
    on conflict do nothing
    returning id
  )
  select berth_add(id, $10, $11, $12, $13, $14, $15) from created`;

/** Until it is published, a draft counts as deleted. Taking its claim fences whoever began it. */
const SEIZE_DRAFT = 'update berth_sessions set claim = $2 where id = $1 and is_draft returning id';

const PUBLISH = `
  update berth_sessions set is_draft = false, is_deleted = false where id = $1 and claim = $2
  returning id`;

const DISCARD = 'select berth_delete(id, $2) from berth_sessions where id = $1 and is_draft';

const DELETE = 'select berth_delete($1, $2) as "isGone"';

/** An owner is alive while its lease runs and its connection holds the lock on its id. */
const TAKE = `
  with former as (
    select id, claim, owner from berth_sessions where id = $1 and not is_deleted
  ), holder as (
    select machine, pid from berth_owners o, former
    where o.id = former.owner and former.claim <> $2 and expires_at > now()
      and case when o.id = former.owner then not pg_try_advisory_xact_lock_shared(o.id) end
  ), taken as (
    update berth_sessions s set claim = $2, owner = $3 from former
    where s.id = former.id and not s.is_deleted and not exists (select from holder)
      and (s.claim, s.owner) is not distinct from (former.claim, former.owner)
    returning label, last_seq::float8 as "lastSeq", has_lost_stop as "hasLostStop",
      case when former.claim <> $2 then pg_notify('${TAKEOVERS}', former.claim::text) end
  )
  select * from former left join holder on true left join taken on true`;

const RELEASE = 'update berth_sessions set claim = null, owner = null where id = $1 and claim = $2';

const listQuery = (filter: string): string => `
  select id, label, updated_at::float8 as "updatedAt" from berth_sessions
  where not is_deleted and (updated_at, id) < ($1, $2) ${filter}
  order by updated_at desc, id desc limit $3`;

const BYTES = `
  select (
    (select coalesce(sum(octet_length(body)), 0) from berth_records where session_id = $1) +
    (select coalesce(sum(octet_length(bytes)), 0) from berth_contents where name in (
      select content from berth_content_uses where session_id = $1
      union select content from berth_outputs where session_id = $1
    ))
  )::float8 as bytes`;

/** Those of the session are null unless it was taken, and those of its holder if it was. */
interface TakeRow {
  readonly label: string | null;
  readonly lastSeq: number;
  readonly hasLostStop: boolean;
  readonly machine: string | null;
  readonly pid: number | null;
}

/** Sessions in PostgreSQL, as docs/postgres.md describes them. It connects at its first use. */
export class PostgresSessionStore implements CopyingStore {
  readonly outputs: OutputCopies;

  private readonly database: Database;
  private readonly presence: Presence;

  constructor(
    readonly address: Address,
    private readonly clock: ClockPort,
  ) {
    this.database = new Database(address, clock);
    this.presence = new Presence(this.database, clock);
    this.outputs = new OutputCopies(this.database, this.presence);
  }

  create(sessionId: string, events: readonly StoredEvent[], origin?: Origin): Promise<SessionLog> {
    return this.insert(sessionId, events, origin, false);
  }

  async open(sessionId: string, waitMs: number, signal: AbortSignal): Promise<OpenedLog> {
    const { claim, label, lastSeq, hasLostStop } = await this.take(sessionId, waitMs, signal);

    return { hasLostStop, log: this.logOf(claim, label, lastSeq) };
  }

  pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage> {
    return readRecords(this.database, sessionId, query);
  }

  async list({ cwd, cursor }: SessionQuery, pageSize: number): Promise<SessionPage> {
    const start = { updatedAt: Number.MAX_SAFE_INTEGER, sessionId: '' };
    const { updatedAt, sessionId } = cursor === undefined ? start : positionOf(cursor);
    const folder = cwd === undefined ? [] : [folderKeyOf(cwd)];

    const rows = await this.database.run<{ id: string; label: string; updatedAt: number }>(
      'list the sessions',
      listQuery(cwd === undefined ? '' : 'and folder = $4'),
      [updatedAt, sessionId, pageSize + 1, ...folder],
    );

    const sessions = rows
      .slice(0, pageSize)
      .map((row) => ({ ...parseLabel(row.label), sessionId: row.id, updatedAt: row.updatedAt }));
    const last = sessions.at(-1);

    return last && rows.length > pageSize ? { sessions, nextCursor: cursorAt(last) } : { sessions };
  }

  async delete(sessionId: string, waitMs: number): Promise<void> {
    await this.deleteIf(sessionId, waitMs, () => Promise.resolve(true));
  }

  /** Decides while it owns the session, so nothing can be added meanwhile. True if it is gone. */
  async deleteIf(
    sessionId: string,
    waitMs: number,
    goes: () => Promise<boolean>,
  ): Promise<boolean> {
    const taken = await this.take(sessionId, waitMs, new AbortController().signal).catch(
      (error: unknown) => {
        if (!isFailure(error, 'unknown_session')) throw error;
      },
    );
    if (!taken) return true;

    const { claim } = taken;

    try {
      if (!(await goes())) return false;

      const [row] = await this.database.run<{ isGone: boolean }>('delete the session', DELETE, [
        sessionId,
        claim.token,
      ]);
      if (!row?.isGone) throw sessionLocked(sessionId);

      return true;
    } finally {
      await this.release(claim);
    }
  }

  async draft(sessionId: string): Promise<Draft> {
    const { database, presence } = this;

    await this.discardDraft(sessionId);

    const log = await this.insert(sessionId, [], undefined, true);
    const fence = [sessionId, presence.claimOn(sessionId)?.token];

    return {
      append: (events, options) => log.append(events, options),
      noteLostStop: async () => log.noteLostStop?.(),

      async publish() {
        const published = await database.run('store the copy', PUBLISH, fence);
        if (published.length === 0) throw sessionLocked(sessionId);
      },

      async close() {
        // What stays is hidden, and the next copy clears it away.
        if (!log.lost?.aborted) {
          await database.run('remove the draft', DISCARD, fence).catch(() => undefined);
        }

        await log.close();
      },
    };
  }

  async updatedAt(sessionId: string): Promise<number | undefined> {
    if (!isSessionId(sessionId)) return undefined;

    const text =
      'select updated_at::float8 as at from berth_sessions where id = $1 and not is_deleted';

    return (await this.database.run<{ at: number }>('read the session', text, [sessionId]))[0]?.at;
  }

  async backdate(sessionId: string, updatedAt: number): Promise<void> {
    await this.database.run(
      'save the session',
      'update berth_sessions set updated_at = $3 where id = $1 and claim = $2',
      [sessionId, this.presence.claimOn(sessionId)?.token, updatedAt],
    );
  }

  /** Before compression. Content that sessions share counts for each. */
  async bytesOf(sessionId: string): Promise<number> {
    const [row] = await this.database.run<{ bytes: number }>('measure the session', BYTES, [
      sessionId,
    ]);

    return row?.bytes ?? 0;
  }

  /** Rejects unless sessions could be read and written. It changes none. */
  async check(): Promise<void> {
    await this.database.run('keep sessions', 'update berth_sessions set id = id where false', []);
  }

  /** Ends its connections. Sessions that are still open are lost. */
  close(): Promise<void> {
    this.presence.giveUp('its store has been closed');

    return waitAtMost(this.clock, RELEASE_MS, this.database.close());
  }

  private async insert(
    sessionId: string,
    events: readonly StoredEvent[],
    origin: Origin | undefined,
    isDraft: boolean,
  ): Promise<SessionLog> {
    if (!isSessionId(sessionId)) throw cannotCreate(sessionId);

    const label = await this.firstLabel(events, origin);
    const { columns, contentNames, bytes } = await batchOf(events, () => false);
    const lastSeq = events.at(-1)?.seq ?? origin?.seq ?? 0;
    const facts = [...labelColumns(label), lastSeq, origin?.sessionId, origin?.seq ?? 0, isDraft];
    const claim = this.presence.newClaim(sessionId);

    const isCreated = await this.ask(
      claim,
      'store a new session',
      { bytes },
      async (query, holder) => {
        if ((await query(CREATE, [...holder, ...facts, ...columns])).length > 0) return true;

        // An earlier attempt may have been stored, and its answer lost.
        const own = 'select from berth_sessions where id = $1 and claim = $2';

        return (await query(own, [sessionId, claim.token])).length > 0;
      },
    );

    if (!isCreated) {
      this.presence.forget(claim);
      throw cannotCreate(sessionId);
    }

    return this.logOf(claim, label, lastSeq, contentNames);
  }

  private discardDraft(sessionId: string): Promise<void> {
    return this.database.persist('remove an unfinished copy', async (query) => {
      const fence = [sessionId, randomUUID()];

      if ((await query(SEIZE_DRAFT, fence)).length > 0) await query(DELETE, fence);
    });
  }

  private async firstLabel(events: readonly StoredEvent[], origin?: Origin): Promise<Label> {
    const { database } = this;

    async function* newestFirst(): AsyncIterable<Pick<RecordPage, 'events'>> {
      yield { events };

      if (origin) {
        yield* readRecords(database, origin.sessionId, { upTo: origin.seq, newestFirst: true }, [
          '',
        ]);
      }
    }

    return latestLabel(newestFirst(), { cwd: '/' });
  }

  private async take(
    sessionId: string,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<{ claim: Claim; label: Label; lastSeq: number; hasLostStop: boolean }> {
    if (!isSessionId(sessionId)) throw unknownSession(sessionId);

    const claim = this.presence.newClaim(sessionId);
    let refusal: Failure = sessionLocked(sessionId);

    const tryTaking = async (): Promise<(TakeRow & { label: string }) | undefined> => {
      const [row] = await this.ask(claim, 'open the session', {}, (query, holder) =>
        query<TakeRow>(TAKE, holder),
      );
      if (!row) throw unknownSession(sessionId);
      if (row.label !== null) return { ...row, label: row.label };

      refusal = sessionLocked(sessionId, row.pid ?? undefined, row.machine ?? undefined);

      return undefined;
    };

    // A cancel cuts no statement off: one without an answer would cost all sessions their ownership.
    const taking = waitForLock(tryTaking, this.clock, waitMs, signal);

    try {
      const row = await abortable(taking, signal);
      if (!row) throw refusal;

      return { ...row, claim, label: parseLabel(row.label) };
    } catch (error) {
      void taking
        .catch(() => undefined)
        .then((late) => (late ? this.release(claim) : this.presence.forget(claim)));

      throw error;
    }
  }

  /** Asks for a claim. `holder` is the session's id, the claim's token and this owner's id. */
  private async ask<T>(
    claim: Claim,
    action: string,
    options: { readonly bytes?: number },
    work: (query: Query, holder: readonly string[]) => Promise<T>,
  ): Promise<T> {
    const { database, presence } = this;
    let unanswered = 0;

    const attempt = async (query: Query): Promise<T> => {
      const holder = [claim.sessionId, claim.token, await presence.ownerId()];

      unanswered += 1;

      const result = await work(query, holder).catch((error: unknown) => {
        if (!mayPass(error)) unanswered -= 1;
        throw error;
      });

      unanswered -= 1;

      return result;
    };

    try {
      return await database.persist(action, attempt, options);
    } catch (error) {
      presence.forget(claim);

      // It may yet be granted, and would then keep everybody out for as long as this owner lives.
      if (unanswered > 0) presence.lapse();
      throw error;
    }
  }

  private logOf(
    claim: Claim,
    label: Label,
    lastSeq: number,
    contentNames?: readonly string[],
  ): SessionLog {
    const { database, presence } = this;
    const release = (): Promise<void> => this.release(claim);

    claim.isGranted = true;

    return new PostgresSessionLog(
      { database, presence, claim, release },
      label,
      lastSeq,
      contentNames,
    );
  }

  private release(claim: Claim): Promise<void> {
    const { database, presence } = this;

    presence.forget(claim);

    const released = database
      .run('close the session', RELEASE, [claim.sessionId, claim.token])
      .catch(() => presence.lapse());

    return waitAtMost(this.clock, RELEASE_MS, released);
  }
}
