import type { SessionStorePort, StoredSession } from '../../ports/session-store.js';
import type { RecordStorePort, StoredRecords } from './ports.js';

async function checked({ events, damagedRecords }: StoredRecords): Promise<StoredSession> {
  const { isStoredEvent } = await import('../../domain/runtime/records.js');
  const records: readonly unknown[] = events;
  const sound = records.filter(isStoredEvent);

  return { events: sound, damagedRecords: damagedRecords + records.length - sound.length };
}

/** An embedder's store knows records only as JSON, so what it gives back is checked. */
export function checkedStore(store: RecordStorePort): SessionStorePort {
  return {
    create: (sessionId, events) => store.create(sessionId, events),
    read: async (sessionId) => checked(await store.read(sessionId)),
    list: (query, pageSize) => store.list(query, pageSize),
    delete: (sessionId, waitMs) => store.delete(sessionId, waitMs),

    async open(sessionId, waitMs, signal) {
      const stored = await store.open(sessionId, waitMs, signal);

      try {
        return { ...(await checked(stored)), log: stored.log };
      } catch (error) {
        await stored.log.close();
        throw error;
      }
    },
  };
}
