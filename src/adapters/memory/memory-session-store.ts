import { pagesOf } from '../../domain/agent/history.js';
import { reasonOf } from '../../domain/base/async.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { Failure, unknownSession } from '../../domain/base/failure.js';
import {
  cursorAt,
  isAfterCursor,
  type Label,
  labelAfter,
  newestFirst,
} from '../../domain/runtime/listing.js';
import {
  cannotCreate,
  isSessionId,
  logClosed,
  sessionLocked,
  waitForLock,
} from '../../domain/runtime/ownership.js';
import { resolvePath } from '../../domain/workspace/paths.js';
import type { ClockPort } from '../../ports/clock.js';
import type {
  OpenedLog,
  Origin,
  RecordPage,
  RecordQuery,
  SessionLog,
  SessionPage,
  SessionQuery,
  SessionStorePort,
} from '../../ports/session-store.js';

interface Kept {
  events: StoredEvent[];
  label: Label;
  updatedAt: number;
  damagedRecords: number;
  hasLostStop?: boolean;
}

type WholeSession = RecordPage & Pick<OpenedLog, 'hasLostStop'>;

/**
 * Sessions in memory, with the locks of the real store. It also gives them whole, so that it can
 * stand for an embedder's store.
 */
export class MemorySessionStore implements SessionStorePort {
  protected readonly owners = new Map<string, AbortController>();
  private readonly sessions = new Map<string, Kept>();

  constructor(private readonly clock: ClockPort) {}

  create(sessionId: string, events: readonly StoredEvent[], origin?: Origin): Promise<SessionLog> {
    const isFree = isSessionId(sessionId) && !this.sessions.has(sessionId);
    const owner = isFree ? this.tryLock(sessionId) : undefined;
    if (!owner) return Promise.reject(cannotCreate(sessionId));

    this.sessions.set(sessionId, {
      events: [],
      label: { cwd: '/' },
      updatedAt: 0,
      damagedRecords: 0,
    });
    this.keep(sessionId, [...(origin ? this.inheritedFrom(origin) : []), ...events]);

    return Promise.resolve(this.logOf(sessionId, owner));
  }

  async open(
    sessionId: string,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<WholeSession & OpenedLog> {
    const owner = await this.lock(sessionId, waitMs, signal, () => this.find(sessionId));

    return { ...this.copyOf(sessionId), log: this.logOf(sessionId, owner) };
  }

  read(sessionId: string): Promise<WholeSession> {
    return Promise.resolve().then(() => this.copyOf(sessionId));
  }

  async *pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage> {
    const { events, damagedRecords } = await Promise.resolve(this.find(sessionId));

    yield { events: [], damagedRecords };
    for (const page of pagesOf(events, query)) yield structuredClone(page);
  }

  list(query: SessionQuery, pageSize: number): Promise<SessionPage> {
    return Promise.resolve().then(() => this.pageOf(query, pageSize));
  }

  async delete(sessionId: string, waitMs: number): Promise<void> {
    await this.lock(sessionId, waitMs, new AbortController().signal);

    this.sessions.delete(sessionId);
    this.owners.delete(sessionId);
  }

  /** Ends the session's ownership, as a cut link to a database does. */
  lapse(sessionId: string): void {
    const owner = this.owners.get(sessionId);

    this.owners.delete(sessionId);
    owner?.abort(new Failure('session_lost', 'Its ownership has lapsed.'));
  }

  protected find(sessionId: string): Kept {
    const kept = this.sessions.get(sessionId);
    if (!kept) throw unknownSession(sessionId);

    return kept;
  }

  private pageOf({ cwd, cursor }: SessionQuery, pageSize: number): SessionPage {
    const due = [...this.sessions]
      .map(([sessionId, { label, updatedAt }]) => ({ ...label, sessionId, updatedAt }))
      .filter((session) => cwd === undefined || resolvePath(session.cwd) === resolvePath(cwd))
      .filter(isAfterCursor(cursor))
      .sort(newestFirst);

    const sessions = due.slice(0, pageSize);
    const last = sessions.at(-1);

    return last && due.length > pageSize ? { sessions, nextCursor: cursorAt(last) } : { sessions };
  }

  private inheritedFrom({ sessionId, seq }: Origin): StoredEvent[] {
    return this.sessions.get(sessionId)?.events.filter((event) => event.seq <= seq) ?? [];
  }

  private copyOf(sessionId: string): WholeSession {
    const { events, damagedRecords, hasLostStop } = this.find(sessionId);

    return { events: structuredClone(events), damagedRecords, ...(hasLostStop && { hasLostStop }) };
  }

  private keep(sessionId: string, events: readonly StoredEvent[]): void {
    const kept = this.find(sessionId);

    for (const event of events) kept.events.push(structuredClone(event));

    kept.label = labelAfter(kept.label, events);
    kept.updatedAt = this.clock.now();
    kept.hasLostStop = false;
  }

  private tryLock(sessionId: string): AbortController | undefined {
    if (this.owners.has(sessionId)) return undefined;

    const owner = new AbortController();
    this.owners.set(sessionId, owner);

    return owner;
  }

  private async lock(
    sessionId: string,
    waitMs: number,
    signal: AbortSignal,
    beforeEachTry?: () => unknown,
  ): Promise<AbortController> {
    const tryLock = (): AbortController | undefined => {
      beforeEachTry?.();

      return this.tryLock(sessionId);
    };

    const owner = await waitForLock(tryLock, this.clock, waitMs, signal);
    if (!owner) throw sessionLocked(sessionId);

    return owner;
  }

  private logOf(sessionId: string, owner: AbortController): SessionLog {
    const isOwner = (): boolean => this.owners.get(sessionId) === owner;

    return {
      lost: owner.signal,

      append: (events) => {
        if (owner.signal.aborted) return Promise.reject(reasonOf(owner.signal));
        if (!isOwner()) return Promise.reject(logClosed(sessionId));

        const last = this.find(sessionId).events.at(-1)?.seq ?? 0;

        if (events.some(({ seq }) => seq >= 1 && seq <= last)) {
          return Promise.reject(new Failure('storage', `The log already goes up to ${last}.`));
        }

        this.keep(sessionId, events);

        return Promise.resolve();
      },

      noteLostStop: () => {
        if (isOwner()) this.find(sessionId).hasLostStop = true;

        return Promise.resolve();
      },

      close: () => {
        if (isOwner()) this.owners.delete(sessionId);

        return Promise.resolve();
      },
    };
  }
}
