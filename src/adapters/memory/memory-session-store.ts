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
  SessionLog,
  SessionPage,
  SessionQuery,
  SessionStorePort,
  StoredSession,
} from '../../ports/session-store.js';

type StoreOperation = 'create' | 'open' | 'read' | 'list' | 'delete' | 'append';

interface Kept {
  events: StoredEvent[];
  label: Label;
  updatedAt: number;
  damagedRecords: number;
  hasLostStop?: boolean;
  /** The last event that would survive the machine's death. */
  syncedSeq: number;
}

function diskFull(): Failure {
  return new Failure('storage', 'Could not save the session: the disk is full.');
}

/** Sessions in memory, with the locks and failures of the real store. */
export class MemorySessionStore implements SessionStorePort {
  /** Asked before every operation. A failure that it returns is what the operation rejects with. */
  fault:
    | ((operation: StoreOperation, events: readonly StoredEvent[]) => Failure | undefined)
    | undefined;

  private readonly sessions = new Map<string, Kept>();
  private readonly owners = new Map<string, symbol>();
  private readonly nextFailures = new Map<StoreOperation, Failure>();

  constructor(private readonly clock: ClockPort) {}

  /** The ids of the sessions that have an owner. */
  get locked(): readonly string[] {
    return [...this.owners.keys()];
  }

  /** Fails the next operation of this kind, by default as a full disk does. */
  failNext(operation: StoreOperation, failure: Failure = diskFull()): void {
    this.nextFailures.set(operation, failure);
  }

  /** As when the process dies: every lock is freed, and no open log takes another event. */
  crash(): void {
    this.owners.clear();
  }

  /** Makes one record unreadable. */
  damage(sessionId: string, seq: number): void {
    const kept = this.find(sessionId);

    kept.events = kept.events.filter((event) => event.seq !== seq);
    kept.damagedRecords += 1;
  }

  /** The events that would survive the machine's death. */
  synced(sessionId: string): readonly StoredEvent[] {
    const { events, syncedSeq } = this.find(sessionId);

    return events.filter((event) => event.seq <= syncedSeq);
  }

  async create(sessionId: string, events: readonly StoredEvent[]): Promise<SessionLog> {
    await this.begin('create', events);

    const isFree = isSessionId(sessionId) && !this.sessions.has(sessionId);
    const owner = isFree ? this.tryLock(sessionId) : undefined;
    if (!owner) throw cannotCreate(sessionId);

    const kept = { events: [], label: { cwd: '/' }, updatedAt: 0, damagedRecords: 0, syncedSeq: 0 };
    this.keep(kept, events, true);
    this.sessions.set(sessionId, kept);

    return this.logOf(sessionId, owner);
  }

  async open(
    sessionId: string,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<StoredSession & { readonly log: SessionLog }> {
    await this.begin('open');

    const owner = await this.lock(sessionId, waitMs, signal, () => this.find(sessionId));

    return { ...this.copyOf(sessionId), log: this.logOf(sessionId, owner) };
  }

  async read(sessionId: string): Promise<StoredSession> {
    await this.begin('read');

    return this.copyOf(sessionId);
  }

  async list({ cwd, cursor }: SessionQuery, pageSize: number): Promise<SessionPage> {
    await this.begin('list');

    const due = [...this.sessions]
      .map(([sessionId, { label, updatedAt }]) => ({ ...label, sessionId, updatedAt }))
      .filter((session) => cwd === undefined || resolvePath(session.cwd) === resolvePath(cwd))
      .filter(isAfterCursor(cursor))
      .sort(newestFirst);

    const sessions = due.slice(0, pageSize);
    const last = sessions.at(-1);

    return last && due.length > pageSize ? { sessions, nextCursor: cursorAt(last) } : { sessions };
  }

  async delete(sessionId: string, waitMs: number): Promise<void> {
    await this.begin('delete');
    await this.lock(sessionId, waitMs, new AbortController().signal);

    this.sessions.delete(sessionId);
    this.owners.delete(sessionId);
  }

  private failureOf(
    operation: StoreOperation,
    events: readonly StoredEvent[],
  ): Failure | undefined {
    const failure = this.nextFailures.get(operation) ?? this.fault?.(operation, events);
    this.nextFailures.delete(operation);

    return failure;
  }

  private begin(operation: StoreOperation, events: readonly StoredEvent[] = []): Promise<void> {
    const failure = this.failureOf(operation, events);

    return failure ? Promise.reject(failure) : Promise.resolve();
  }

  private find(sessionId: string): Kept {
    const kept = this.sessions.get(sessionId);
    if (!kept) throw unknownSession(sessionId);

    return kept;
  }

  private copyOf(sessionId: string): StoredSession {
    const { events, damagedRecords, hasLostStop } = this.find(sessionId);

    return { events: structuredClone(events), damagedRecords, ...(hasLostStop && { hasLostStop }) };
  }

  private keep(kept: Kept, events: readonly StoredEvent[], sync: boolean): void {
    for (const event of events) kept.events.push(structuredClone(event));

    kept.label = labelAfter(kept.label, events);
    kept.updatedAt = this.clock.now();
    kept.hasLostStop = false;
    if (sync) kept.syncedSeq = kept.events.at(-1)?.seq ?? 0;
  }

  private tryLock(sessionId: string): symbol | undefined {
    if (this.owners.has(sessionId)) return undefined;

    const owner = Symbol(sessionId);
    this.owners.set(sessionId, owner);

    return owner;
  }

  private async lock(
    sessionId: string,
    waitMs: number,
    signal: AbortSignal,
    beforeEachTry?: () => unknown,
  ): Promise<symbol> {
    const tryLock = (): symbol | undefined => {
      beforeEachTry?.();

      return this.tryLock(sessionId);
    };

    const owner = await waitForLock(tryLock, this.clock, waitMs, signal);
    if (!owner) throw sessionLocked(sessionId);

    return owner;
  }

  private logOf(sessionId: string, owner: symbol): SessionLog {
    const isOwner = (): boolean => this.owners.get(sessionId) === owner;

    return {
      append: (events, { sync }) => {
        // Decided at once, so that nothing is stored after a crash or a close that follows.
        const failure = isOwner() ? this.failureOf('append', events) : logClosed(sessionId);
        if (failure) return Promise.reject(failure);

        this.keep(this.find(sessionId), events, sync);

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
