import { Failure, isFailure } from '../../domain/base/failure.js';
import { Recent } from '../../domain/base/recent.js';
import type { SessionStorePort } from '../../ports/session-store.js';
import type { RecordStorePort } from './ports.js';

const REMEMBERED_SESSIONS = 50_000;

function storeNeeded(cause: string): Failure {
  return new Failure('invalid_input', `${cause} Pass that as { ports: { store } }.`);
}

/** Remembers which sessions are in another store than the instance's, without keeping one alive. */
export class OwnStores {
  private readonly stores: Recent<WeakRef<RecordStorePort>>;
  private hasForgotten = false;

  constructor(private readonly capacity = REMEMBERED_SESSIONS) {
    this.stores = new Recent(capacity);
  }

  /** Notes each session that is opened in or deleted from `store`, which stands for `given`. */
  watch(given: RecordStorePort, store: SessionStorePort): SessionStorePort {
    const noting = async <T>(sessionId: string, opening: Promise<T>): Promise<T> => {
      const opened = await opening;

      this.hasForgotten ||= this.stores.size === this.capacity && !this.stores.has(sessionId);
      this.stores.set(sessionId, new WeakRef(given));

      return opened;
    };

    return {
      create: (sessionId, events, origin) =>
        noting(sessionId, store.create(sessionId, events, origin)),
      open: (sessionId, waitMs, signal) => noting(sessionId, store.open(sessionId, waitMs, signal)),
      pages: (sessionId, query) => store.pages(sessionId, query),
      list: (query, pageSize) => store.list(query, pageSize),

      delete: async (sessionId, waitMs) => {
        await store.delete(sessionId, waitMs);
        if (this.stores.get(sessionId)?.deref() === given) this.stores.delete(sessionId);
      },
    };
  }

  /** Undefined if the session was never in one. Throws if the program has let go of that store. */
  storeOf(sessionId: string): RecordStorePort | undefined {
    const noted = this.stores.get(sessionId);
    const store = noted?.deref();
    if (store || !noted) return store;

    throw storeNeeded(`Session ${sessionId} was opened with a store of its own.`);
  }

  /** Throws if the instance's store lacks the session, and it may be one that has been forgotten. */
  async refuseForgotten(sessionId: string, instanceStore: SessionStorePort): Promise<void> {
    if (!this.hasForgotten || this.stores.has(sessionId)) return;

    try {
      const pages = instanceStore.pages(sessionId, { upTo: 0 })[Symbol.asyncIterator]();

      await pages.next();
      await pages.return?.();
    } catch (error) {
      if (!isFailure(error, 'unknown_session')) return;

      throw storeNeeded(
        `Session ${sessionId} is not in this instance's store, and may be in one of its own.`,
      );
    }
  }
}
