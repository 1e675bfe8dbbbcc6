import { setMaxListeners } from 'node:events';
import { WorkInProgress } from '../../domain/base/async.js';
import { Failure, isFailure } from '../../domain/base/failure.js';
import type { PlaceCount } from '../../domain/runtime/residency.js';
import type { SessionPage, SessionQuery, SessionStorePort } from '../../ports/session-store.js';
import type { Berth, BerthOptions, OpenOptions, ServeOptions, Session } from './api.js';
import { absolute, type DirectSession, openSession } from './direct-session.js';
import type { Engine } from './engine.js';
import type { HistoryEvent } from './events.js';
import {
  BerthSchema,
  checkOptions,
  ListSchema,
  OpenSchema,
  ServeSchema,
  StoredSessionSchema,
} from './option-schemas.js';
import { OwnStores } from './own-stores.js';
import type { Ports } from './ports.js';

/** The options of `open` that the sessions of one runtime cannot differ in. */
type Equipment = Pick<OpenOptions, 'ports' | 'tools' | 'builtInTools' | 'ignoreProject'>;

export interface EngineOptions extends BerthOptions, Equipment {
  /** The instance's, so that all its sessions count against one limit. */
  readonly places: PlaceCount;
  /** Wraps what the engine has made of `ports.store`. */
  readonly watchStore?: (store: SessionStorePort) => SessionStorePort;
}

interface Engines {
  create(options: EngineOptions, ports: Ports): Engine;
  /** Lets go of what they share. */
  dispose(): Promise<void>;
}

/** An option that is there but undefined must not hide the default under it. */
function defined<Values extends object>(values: Values | undefined): Partial<Values> {
  const copy: Partial<Values> = { ...values };

  for (const [key, value] of Object.entries<unknown>(copy)) {
    if (value === undefined) Reflect.deleteProperty(copy, key);
  }

  return copy;
}

export class EmbeddedBerth implements Berth {
  private readonly engine: Engine;
  private readonly sessions = new Set<DirectSession>();
  /** Those of the editors that are served with ports of their own. */
  private readonly editorsEngines = new Set<Engine>();
  private readonly ownStores = new OwnStores();
  private readonly work = new WorkInProgress();
  private readonly life = new AbortController();
  private readonly options: EngineOptions;

  constructor(
    options: BerthOptions,
    private readonly engines: Engines,
  ) {
    checkOptions('createBerth', BerthSchema, options);

    const limits = options.limits && defined(options.limits);

    this.options = { ...options, limits, places: { taken: 0 } };
    this.engine = engines.create(this.options, defined(options.ports));

    // Every connection listens.
    setMaxListeners(0, this.life.signal);
  }

  async open(options: OpenOptions): Promise<Session> {
    checkOptions('open', OpenSchema, options);
    this.requireOpen();

    const opening = this.openAndKeep({ ...options });
    this.work.add(opening);

    return opening;
  }

  async serve(options: ServeOptions): Promise<void> {
    checkOptions('serve', ServeSchema, options);
    this.requireOpen();

    const engine = this.engineFor({ ports: options.ports });
    const signals = [this.life.signal, options.signal ?? []].flat();

    const serving = engine.serve(options, signals);

    this.work.add(serving);
    if (engine !== this.engine) this.editorsEngines.add(engine);
    await serving.finally(() => this.editorsEngines.delete(engine));
  }

  async list(options: SessionQuery & { ports?: Ports } = {}): Promise<SessionPage> {
    checkOptions('list', ListSchema, options);

    const { ports, ...query } = options;

    return this.engineFor({ ports }).runtime.list({
      ...query,
      cwd: query.cwd && absolute(query.cwd),
    });
  }

  async *history(sessionId: string, options: { ports?: Ports } = {}): AsyncIterable<HistoryEvent> {
    checkOptions('history', StoredSessionSchema, { ...options, sessionId });

    const { adapters } = this.engineOf(sessionId, options.ports);
    const { storedHistory } = await import('./stored-history.js');

    yield* storedHistory(sessionId, adapters);
  }

  async delete(sessionId: string, options: { ports?: Ports } = {}): Promise<void> {
    checkOptions('delete', StoredSessionSchema, { ...options, sessionId });

    const { runtime, adapters } = this.engineOf(sessionId, options.ports);
    const open = [...this.sessions].filter(({ id }) => id === sessionId);

    await Promise.allSettled([
      ...open.map((session) => session.close()),
      ...[...this.editorsEngines].map((engine) => engine.runtime.release(sessionId)),
    ]);
    if (!options.ports?.store) await this.ownStores.refuseForgotten(sessionId, adapters.store);
    await runtime.delete(sessionId);
  }

  async close(): Promise<void> {
    this.life.abort();
    await this.work.ended();
    await Promise.allSettled([...this.sessions].map((session) => session.close()));
    await this.engine.runtime.dispose();
    await this.engines.dispose();
  }

  private async openAndKeep(options: OpenOptions): Promise<Session> {
    const session = await openSession(this.engineFor(options), options).catch((error: unknown) => {
      throw this.explained(options.sessionId, error);
    });

    this.sessions.add(session);
    void session.ended.then(() => this.sessions.delete(session));
    this.requireOpen();

    return session;
  }

  /** The store would blame another process for this instance's own lock. */
  private explained(sessionId: string | undefined, error: unknown): unknown {
    const isOpen = [...this.sessions].some(({ id }) => id === sessionId);
    if (!isOpen || !isFailure(error, 'session_locked')) return error;

    return new Failure(
      'session_locked',
      `Session ${sessionId} is open in this instance, and cannot be opened twice with ports, tools, builtInTools or ignoreProject. Use the open one, or close it first.`,
      { data: error.data },
    );
  }

  /** One over the store in `ports`, or else over the one that the session was opened in. */
  private engineOf(sessionId: string, ports: Ports | undefined): Engine {
    const store = ports?.store ?? this.ownStores.storeOf(sessionId);

    return this.engineFor({ ports: store ? { ...ports, store } : ports });
  }

  /** A runtime has one store, configuration and set of tools, so others need one of their own. */
  private engineFor(equipment: Equipment): Engine {
    const { ports = {}, tools = [], builtInTools, ignoreProject } = equipment;
    if (!equipment.ports && tools.length === 0 && !builtInTools && !ignoreProject)
      return this.engine;

    // The instance's choice of model was made among the models of its own port.
    const model = ports.model ? undefined : this.options.model;
    const own = ports.store === this.options.ports?.store ? undefined : ports.store;
    const watchStore = own && ((store: SessionStorePort) => this.ownStores.watch(own, store));

    return this.engines.create(
      {
        ...this.options,
        model,
        tools: [...(this.options.tools ?? []), ...tools],
        builtInTools,
        ignoreProject,
        watchStore,
      },
      { ...defined(this.options.ports), ...defined(ports) },
    );
  }

  private requireOpen(): void {
    if (this.life.signal.aborted) {
      throw new Failure('session_ended', 'This Berth has been closed. Create another.');
    }
  }
}
