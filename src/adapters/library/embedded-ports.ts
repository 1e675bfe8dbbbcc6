import { Gaps } from '../../domain/agent/gaps.js';
import { pagesOf } from '../../domain/agent/history.js';
import { abortable } from '../../domain/base/async.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { Failure } from '../../domain/base/failure.js';
import { countOf, isObject, objectOf } from '../../domain/base/text/json.js';
import { FORMAT_VERSION, newerFormat } from '../../domain/runtime/ownership.js';
import { OFFLINE_MODEL } from '../../domain/setup/model-name.js';
import type { Configuration, ConfigurationPort } from '../../ports/configuration.js';
import type { ModelEvent, ModelPort } from '../../ports/model.js';
import type {
  Origin,
  RecordPage,
  RecordQuery,
  SessionLog,
  SessionStorePort,
} from '../../ports/session-store.js';
import type { BerthOptions, OpenOptions } from './api.js';
import type { Ports, RecordLog, RecordStorePort, SessionRecord, StoredRecords } from './ports.js';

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

async function* untilAborted(
  stream: AsyncIterable<ModelEvent>,
  signal: AbortSignal,
): AsyncIterable<ModelEvent> {
  const events = stream[Symbol.asyncIterator]();

  try {
    for (;;) {
      const next = await abortable(events.next(), signal);
      if (next.done) return;

      yield next.value;
    }
  } finally {
    // Not awaited: a stream that is stuck would not answer this either.
    events.return?.().catch(() => undefined);
  }
}

/** An embedder's model that overlooks its signal must not keep a cancelled turn running. */
export function stoppableModel(model: ModelPort): ModelPort {
  return {
    choices: () => model.choices(),
    describe: (id) => model.describe(id),
    inspect: async (id, signal) => abortable(Promise.resolve(model.inspect(id, signal)), signal),
    stream: (request, signal) => untilAborted(model.stream(request, signal), signal),
  };
}

function modelOf(loaded: Configuration, options: BerthOptions, ports: Ports): string | undefined {
  // The user's configuration has had `options.model` as a variable, which a sign-in may change.
  if (!ports.model && !ports.configuration) return loaded.model;

  const model = options.model ?? (ports.model ? ports.model.choices()[0]?.id : loaded.model);

  if (ports.model && model === undefined) {
    throw new Failure('configuration', 'ports.model offers no choices. Name one as `model`.');
  }

  if (!ports.model && loaded.providers.length === 0 && model !== OFFLINE_MODEL) {
    throw new Failure(
      'configuration',
      "ports.configuration has no providers. Give ports.model too, or set ports.configuration to undefined to use the user's own.",
    );
  }

  return model;
}

/** The configuration with the embedder's options laid over it. */
export function embeddedConfiguration(
  source: ConfigurationPort,
  options: BerthOptions & Pick<OpenOptions, 'ignoreProject'>,
  ports: Ports,
): ConfigurationPort {
  const { allow = [], ask = [], deny = [] } = options.permissions ?? {};

  return {
    async load(environment, cwd) {
      const project = options.ignoreProject ? undefined : cwd;

      // The user's choice of model means nothing to another port, so it must not fail the load.
      const variables = ports.model ? { ...environment, BERTH_MODEL: OFFLINE_MODEL } : environment;
      const loaded = await source.load(ports.configuration ? environment : variables, project);

      return {
        ...loaded,
        model: modelOf(loaded, options, ports),
        limits: options.limits ? { ...loaded.limits, ...options.limits } : loaded.limits,
        permissions: {
          allow: [...loaded.permissions.allow, ...allow],
          ask: [...(loaded.permissions.ask ?? []), ...ask],
          deny: [...loaded.permissions.deny, ...deny],
        },
      };
    },
  };
}
