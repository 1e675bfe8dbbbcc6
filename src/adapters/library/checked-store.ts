import { Gaps } from '../../domain/agent/gaps.js';
import { pagesOf } from '../../domain/agent/history.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { countOf, isObject, objectOf } from '../../domain/base/text/json.js';
import { FORMAT_VERSION, newerFormat } from '../../domain/runtime/ownership.js';
import type {
  Origin,
  RecordPage,
  RecordQuery,
  SessionLog,
  SessionStorePort,
} from '../../ports/session-store.js';
import type { RecordLog, RecordStorePort, SessionRecord, StoredRecords } from './ports.js';

/** Each record names its format, so any store keeps that without knowing of it. */
function withFormat(events: readonly StoredEvent[]): SessionRecord[] {
  return events.map((event) => ({ ...event, format: FORMAT_VERSION }));
}

function withoutFormat(record: unknown): unknown {
  if (!isObject(record)) return record;

  const copy = { ...record };
  delete copy.format;

  return copy;
}

function requireKnownFormat(sessionId: string, { events }: StoredRecords): void {
  const newer = events.find((record) => countOf(objectOf(record).format) > FORMAT_VERSION);

  if (newer) throw newerFormat(`Session ${sessionId}`, countOf(newer.format));
}

/**
 * An embedder's store knows records only as JSON, so what it gives back is checked. It reads a
 * session whole, and holds a fork's whole history.
 */
export function checkedStore(store: RecordStorePort): SessionStorePort {
  /** What `open` gave, for the reading that follows it. */
  const justOpened = new Map<string, StoredRecords>();

  async function* pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage> {
    const opened = justOpened.get(sessionId);
    justOpened.delete(sessionId);

    const stored = opened ?? (await store.read(sessionId));
    const { isStoredEvent } = await import('../../domain/runtime/records.js');

    requireKnownFormat(sessionId, stored);

    const sound = stored.events.map(withoutFormat).filter(isStoredEvent);
    const damagedRecords = stored.damagedRecords + stored.events.length - sound.length;
    const gaps = new Gaps();

    gaps.follow(sound);

    yield { events: [], damagedRecords, missingRecords: gaps.missing };
    yield* pagesOf(sound, query);
  }

  async function inheritedFrom({ sessionId, seq }: Origin): Promise<StoredEvent[]> {
    const records: StoredEvent[] = [];

    for await (const { events } of pages(sessionId, { upTo: seq })) records.push(...events);

    return records;
  }

  function logOf(sessionId: string, log: RecordLog): SessionLog {
    return {
      lost: log.lost,
      ...(log.noteLostStop && { noteLostStop: log.noteLostStop.bind(log) }),

      append(events, { sync }) {
        justOpened.delete(sessionId);

        return log.append(withFormat(events), { sync });
      },

      close() {
        justOpened.delete(sessionId);

        return log.close();
      },
    };
  }

  return {
    pages,
    list: (query, pageSize) => store.list(query, pageSize),
    delete: (sessionId, waitMs) => store.delete(sessionId, waitMs),

    async create(sessionId, events, origin) {
      const records = origin ? [...(await inheritedFrom(origin)), ...events] : events;

      return logOf(sessionId, await store.create(sessionId, withFormat(records)));
    },

    async open(sessionId, waitMs, signal) {
      const stored = await store.open(sessionId, waitMs, signal);
      const { log, hasLostStop } = stored;

      justOpened.set(sessionId, stored);

      return { log: logOf(sessionId, log), hasLostStop };
    },
  };
}
