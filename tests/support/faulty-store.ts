import { MemorySessionStore } from '../../src/adapters/memory/memory-session-store.js';
import type { StoredEvent } from '../../src/domain/base/events/session-event.js';
import { Failure } from '../../src/domain/base/failure.js';
import type {
  Origin,
  RecordQuery,
  SessionLog,
  SessionQuery,
} from '../../src/ports/session-store.js';

type Operation = 'create' | 'open' | 'read' | 'list' | 'delete' | 'append';

const diskFull = () => new Failure('storage', 'Could not save the session: the disk is full.');

/** The store in memory, with the failures of a real one. */
export class FaultyStore extends MemorySessionStore {
  /** Asked before every operation. A failure that it returns is what the operation rejects with. */
  fault:
    | ((operation: Operation, events: readonly StoredEvent[]) => Failure | undefined)
    | undefined;

  private readonly nextFailures = new Map<Operation, Failure>();
  private readonly syncedSeqs = new Map<string, number>();

  /** The ids of the sessions that have an owner. */
  get locked() {
    return [...this.owners.keys()];
  }

  /** Fails the next operation of this kind, by default as a full disk does. */
  failNext(operation: Operation, failure = diskFull()) {
    this.nextFailures.set(operation, failure);
  }

  /** As when the process dies: every lock is freed, and no open log takes another event. */
  crash() {
    this.owners.clear();
  }

  /** Makes one record unreadable. */
  damage(sessionId: string, seq: number) {
    this.remove(sessionId, seq);
    this.find(sessionId).damagedRecords += 1;
  }

  /** Takes one record out, leaving no trace. */
  remove(sessionId: string, seq: number) {
    const kept = this.find(sessionId);

    kept.events = kept.events.filter((event) => event.seq !== seq);
  }

  /** The events that would survive the machine's death. */
  synced(sessionId: string) {
    return this.find(sessionId).events.filter(({ seq }) => seq <= this.syncedSeqs.get(sessionId)!);
  }

  override async create(sessionId: string, events: readonly StoredEvent[], origin?: Origin) {
    this.begin('create', events);

    const log = await super.create(sessionId, events, origin);
    this.syncedSeqs.set(sessionId, events.at(-1)?.seq ?? 0);

    return this.faulty(sessionId, log);
  }

  override async open(sessionId: string, waitMs: number, signal: AbortSignal) {
    this.begin('open');

    const opened = await super.open(sessionId, waitMs, signal);

    return { ...opened, log: this.faulty(sessionId, opened.log) };
  }

  override async *pages(sessionId: string, query?: RecordQuery) {
    this.begin('read');

    yield* super.pages(sessionId, query);
  }

  override async list(query: SessionQuery, pageSize: number) {
    this.begin('list');

    return await super.list(query, pageSize);
  }

  override async delete(sessionId: string, waitMs: number) {
    this.begin('delete');
    await super.delete(sessionId, waitMs);
  }

  private begin(operation: Operation, events: readonly StoredEvent[] = []) {
    const failure = this.nextFailures.get(operation) ?? this.fault?.(operation, events);

    this.nextFailures.delete(operation);
    if (failure) throw failure;
  }

  private faulty(sessionId: string, log: SessionLog): SessionLog {
    const owner = this.owners.get(sessionId);

    return {
      ...log,
      alwaysAnswers: true,
      append: async (events, options) => {
        if (this.owners.get(sessionId) === owner) this.begin('append', events);

        await log.append(events, options);
        if (options.sync) this.syncedSeqs.set(sessionId, events.at(-1)?.seq ?? 0);
      },
    };
  }
}
