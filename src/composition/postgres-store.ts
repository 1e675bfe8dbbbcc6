import type {
  RecordLog,
  RecordStorePort,
  SessionRecord,
  StoredRecords,
} from '../adapters/library/ports.js';
import { storeSecrets } from '../adapters/local/config/store-setting.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { parseAddress } from '../adapters/postgres/address.js';
import { PostgresSessionStore } from '../adapters/postgres/postgres-session-store.js';
import type { StoredEvent } from '../domain/base/events/session-event.js';
import { Failure } from '../domain/base/failure.js';
import { isStoredEvent } from '../domain/runtime/records.js';
import type { SessionLog } from '../ports/session-store.js';
import { ownStores } from './own-stores.js';

export interface PostgresStore extends RecordStorePort {
  /** Ends its connections. Close Berth first: sessions that are still open are lost. */
  close(): Promise<void>;
}

function checked(records: readonly unknown[]): readonly StoredEvent[] {
  if (records.every(isStoredEvent)) return records;

  throw new Failure('invalid_input', "The PostgreSQL store takes only Berth's own records.");
}

function recordLog(log: SessionLog): RecordLog {
  return {
    lost: log.lost,
    append: async (records, options) => log.append(checked(records), options),
    noteLostStop: async () => log.noteLostStop?.(),
    close: () => log.close(),
  };
}

/** Sessions in the database at this `postgres://` address. It connects at its first use. */
export function postgresStore(address: string): PostgresStore {
  const store = new PostgresSessionStore(parseAddress(address), new SystemClock());

  async function read(sessionId: string): Promise<StoredRecords> {
    const events: SessionRecord[] = [];
    let damagedRecords = 0;

    for await (const page of store.pages(sessionId)) {
      events.push(...page.events);
      damagedRecords += page.damagedRecords;
    }

    return { events, damagedRecords };
  }

  const port: PostgresStore = {
    read,
    create: async (sessionId, records) =>
      recordLog(await store.create(sessionId, checked(records))),
    list: (query, pageSize) => store.list(query, pageSize),
    delete: (sessionId, waitMs) => store.delete(sessionId, waitMs),
    close: () => store.close(),

    async open(sessionId, waitMs, signal) {
      const { log, hasLostStop } = await store.open(sessionId, waitMs, signal);

      try {
        return { ...(await read(sessionId)), hasLostStop, log: recordLog(log) };
      } catch (error) {
        await log.close();
        throw error;
      }
    },
  };

  const { values } = storeSecrets({ PGPASSWORD: process.env.PGPASSWORD }, address);

  ownStores.set(port, { store, secrets: values });

  return port;
}
