import type { ClockPort } from '../../ports/clock.js';
import type {
  Origin,
  RecordPage,
  RecordQuery,
  SessionLog,
  SessionPage,
  SessionQuery,
  SessionStorePort,
} from '../../ports/session-store.js';
import { LogWriter } from '../agent/log-writer.js';
import { callStore, type StoreCall } from '../agent/store-call.js';
import type { StoredEvent } from '../base/events/session-event.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';

export interface OwnedLog {
  readonly log: LogWriter;
  readonly hasLostStop?: boolean;
}

const READ = 'read the session';

/** A store as the runtime uses it: each call has a deadline, and fails as a `Failure`. */
export class GuardedStore {
  /** The logs that the store has not let go of. */
  private readonly held = new Map<string, LogWriter>();

  constructor(
    private readonly store: SessionStorePort,
    private readonly clock: ClockPort,
    private readonly limits: () => Limits,
  ) {}

  async create(
    sessionId: string,
    events: readonly StoredEvent[],
    origin?: Origin,
  ): Promise<LogWriter> {
    const call = this.callTo('store a new session');

    const log = await callStore({ ...call, payload: events }, async (signal) => {
      const created = await this.store.create(sessionId, events, origin);
      if (!signal.aborted) return created;

      // Nobody was told its id.
      await created.close();
      await this.store.delete(sessionId, 0);

      return created;
    });

    return this.own(sessionId, log);
  }

  async open(sessionId: string, waitMs: number, signal: AbortSignal): Promise<OwnedLog> {
    const call = this.callTo('open the session', waitMs);
    let opening: ReturnType<SessionStorePort['open']> | undefined;

    try {
      const { log, hasLostStop } = await callStore(
        { ...call, signal },
        (wanted) => (opening = this.store.open(sessionId, waitMs, wanted)),
      );

      return { log: this.own(sessionId, log), hasLostStop };
    } catch (error) {
      // An answer that comes too late would keep the session locked.
      Promise.resolve(opening)
        .then((late) => late?.log.close())
        .catch(() => undefined);

      throw this.explained(sessionId, error);
    }
  }

  async *pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage> {
    const pages = this.store.pages(sessionId, query)[Symbol.asyncIterator]();
    let isReading = false;

    try {
      for (;;) {
        isReading = true;

        const next = await callStore(this.callTo(READ), () => pages.next());
        if (next.done) return;

        isReading = false;
        yield next.value;
      }
    } finally {
      const ending = (async () => pages.return?.())().catch(() => undefined);

      // A reading that is stuck would not answer this either.
      if (!isReading) await callStore(this.callTo(READ), () => ending);
    }
  }

  list(query: SessionQuery, pageSize: number): Promise<SessionPage> {
    return callStore(this.callTo('list the sessions'), () => this.store.list(query, pageSize));
  }

  async delete(sessionId: string, waitMs: number): Promise<void> {
    try {
      await callStore(this.callTo('delete the session', waitMs), () =>
        this.store.delete(sessionId, waitMs),
      );
    } catch (error) {
      throw this.explained(sessionId, error);
    }
  }

  private callTo(action: string, waitMs = 0): StoreCall {
    return { clock: this.clock, action, seconds: this.limits().storeSeconds + waitMs / 1000 };
  }

  private own(sessionId: string, log: SessionLog): LogWriter {
    const writer = new LogWriter({
      sessionId,
      log,
      source: (query) => this.store.pages(sessionId, query),
      clock: this.clock,
      limits: this.limits(),
    });

    this.held.set(sessionId, writer);
    void writer.released.then(() => {
      if (this.held.get(sessionId) === writer) this.held.delete(sessionId);
    });

    return writer;
  }

  /** The store would blame another process for this one's own lock. */
  private explained(sessionId: string, error: unknown): unknown {
    if (!isFailure(error, 'session_locked') || !this.held.has(sessionId)) return error;

    return new Failure(
      'session_locked',
      `Session ${sessionId} stays locked until its store answers an earlier call of this process. Try again when the store works, or restart Berth.`,
      { retryable: true, data: { sessionId } },
    );
  }
}
