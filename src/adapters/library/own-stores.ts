import { Failure } from '../../domain/base/failure.js';
import type { RecordStorePort } from './ports.js';

/** Remembers which sessions are in another store than the instance's, without keeping one alive. */
export class OwnStores {
  private readonly stores = new Map<string, WeakRef<RecordStorePort>>();

  /** The same store, noting each session that is opened in it or deleted from it. */
  watch(store: RecordStorePort): RecordStorePort {
    const noting = async <T>(sessionId: string, opening: Promise<T>): Promise<T> => {
      const opened = await opening;
      this.stores.set(sessionId, new WeakRef(store));

      return opened;
    };

    return {
      create: (sessionId, records) => noting(sessionId, store.create(sessionId, records)),
      open: (sessionId, waitMs, signal) => noting(sessionId, store.open(sessionId, waitMs, signal)),
      read: (sessionId) => store.read(sessionId),
      list: (query, pageSize) => store.list(query, pageSize),

      delete: async (sessionId, waitMs) => {
        await store.delete(sessionId, waitMs);
        if (this.stores.get(sessionId)?.deref() === store) this.stores.delete(sessionId);
      },
    };
  }

  /** Undefined if the session was never in one. Throws if the program has let go of that store. */
  storeOf(sessionId: string): RecordStorePort | undefined {
    const noted = this.stores.get(sessionId);
    const store = noted?.deref();
    if (store || !noted) return store;

    throw new Failure(
      'invalid_input',
      `Session ${sessionId} was opened with a store of its own. Call delete(id, { ports: { store } }).`,
    );
  }
}
