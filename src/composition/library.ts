import type { Berth, BerthOptions } from '../adapters/library/api.js';
import { checkedStore } from '../adapters/library/checked-store.js';
import { EmbeddedBerth, type EngineOptions } from '../adapters/library/embedded-berth.js';
import { embeddedCommand } from '../adapters/library/embedded-command.js';
import { embeddedConfiguration, stoppableModel } from '../adapters/library/embedded-ports.js';
import { embeddedTool } from '../adapters/library/embedded-tool.js';
import type { Engine } from '../adapters/library/engine.js';
import type { Ports } from '../adapters/library/ports.js';
import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { copyOf, namesOnlyUserHome } from '../adapters/local/config/home.js';
import { MemoryFileLocks } from '../adapters/memory/memory-file-locks.js';
import { BUILT_IN_TOOL_NAMES } from '../domain/agent/built-in-tools.js';
import { Redactor } from '../domain/base/text/redactor.js';
import type { Environment } from '../ports/configuration.js';
import type { FileLockPort } from '../ports/file-lock.js';
import type { FileSystemPort } from '../ports/file-system.js';
import type { LoggerPort } from '../ports/logger.js';
import type { Adapters } from './adapters.js';
import { localAdapters } from './local-adapters.js';
import { ownStores } from './own-stores.js';
import { createRuntime } from './root-container.js';
import { type StoredSessions, storedSessions } from './stored-sessions.js';

/** The ports whose default adapters read the environment or Berth's home. */
const MACHINE_PORTS = [
  'model',
  'store',
  'grants',
  'configuration',
  'logger',
  'web',
  'mcp',
] as const;

/** Spares looking up the user's home when no adapter is left that would use it. */
const NO_MACHINE: Environment = { BERTH_HOME: '/' };

/** With one of these, or a home of its own, an instance is no longer just this user's Berth. */
const SETTING_APART = ['model', 'store', 'files', 'disk', 'terminal'] as const;

function isUsersOwn({ environment }: BerthOptions, ports: Ports): boolean {
  if (SETTING_APART.some((name) => ports[name] !== undefined)) return false;

  return environment === undefined || namesOnlyUserHome(copyOf(environment));
}

/** The core counts on a logger that never throws and shows no key. */
function guarded(logger: LoggerPort, redactor: Redactor): LoggerPort {
  return {
    log(level, message, details) {
      try {
        logger.log(level, redactor.text(message), details && redactor.data(details));
      } catch {
        // There is nowhere left to report a log that cannot be written.
      }
    },
  };
}

const fileLocks = new WeakMap<FileSystemPort, FileLockPort>();

/** An embedder's files are shared by the sessions that are given them, and by no other process. */
function locksOf(files: FileSystemPort): FileLockPort {
  const locks = fileLocks.get(files) ?? new MemoryFileLocks();
  fileLocks.set(files, locks);

  return locks;
}

function createEngine(
  options: EngineOptions,
  ports: Ports,
  usersStore: (environment: Environment) => StoredSessions,
): Engine {
  const { model, files, terminal, web, mcp } = ports;
  const usesMachine = MACHINE_PORTS.some((name) => ports[name] === undefined);

  const environment = {
    ...copyOf(options.environment ?? (usesMachine ? process.env : {})),
    ...(options.model !== undefined && { BERTH_MODEL: options.model }),
  };

  const redactor = new Redactor();
  const local = localAdapters(
    usesMachine ? environment : NO_MACHINE,
    {
      redactor,
      clock: ports.clock,
      logger: ports.logger && guarded(ports.logger, redactor),
    },
    ports.store ? undefined : usersStore(environment),
  );

  const hasUsersModels = !model && !ports.configuration;
  const chosen: readonly string[] | undefined = options.builtInTools;
  const ownStore = ports.store && ownStores.get(ports.store);
  const store = ports.store ? (ownStore?.store ?? checkedStore(ports.store)) : local.store;

  redactor.add(ownStore?.secrets ?? []);

  const adapters: Adapters = {
    ...local,
    tools: options.tools?.map(embeddedTool),
    commands: options.commands?.map((command) => embeddedCommand(command, local.clock)),
    policy: options.policy,
    absentTools: chosen && BUILT_IN_TOOL_NAMES.filter((name) => !chosen.includes(name)),
    ignoresProject: options.ignoreProject,
    places: options.places,
    ids: ports.ids ?? local.ids,
    disk: ports.disk ?? local.disk,
    entries: ports.disk ? undefined : local.entries,
    locks: files ? locksOf(files) : local.locks,
    grants: ports.grants ?? local.grants,
    store: options.watchStore?.(store) ?? store,
    outputs: (ports.store ?? files ?? ports.disk) ? undefined : local.outputs,
    checkpointsFor:
      (ports.store ?? files ?? ports.disk ?? terminal) ? undefined : local.checkpointsFor,
    sandboxFor: (ports.disk ?? terminal) ? undefined : local.sandboxFor,
    configurations: embeddedConfiguration(
      ports.configuration ?? new FileConfiguration(isUsersOwn(options, ports)),
      options,
      ports,
    ),
    limits: { ...local.limits, ...options.limits },
    modelsFor: model ? () => stoppableModel(model) : local.modelsFor,
    filesFor: files ? () => files : local.filesFor,
    mendFiles: files ? undefined : local.mendFiles,
    terminalFor: terminal ? () => terminal : local.terminalFor,
    webFor: web ? () => web : local.webFor,
    mcpFor: mcp ? () => mcp : local.mcpFor,
    learnTokens: usesMachine ? local.learnTokens : undefined,
    doctorFor: hasUsersModels ? local.doctorFor : undefined,
    beatsEditor: { files: files !== undefined, terminal: terminal !== undefined },
    hasRemoteFiles: files !== undefined && ports.disk === undefined,
  };

  const runtime = createRuntime(adapters);

  // A program that speaks no ACP never loads the SDK.
  const serve: Engine['serve'] = async (streams, signals) => {
    const { serveStreams } = await import('./serve-streams.js');

    return serveStreams({ runtime, adapters, environment, hasUsersModels }, streams, signals);
  };

  return { runtime, adapters, environment, serve };
}

/** An agent, on this machine unless `ports` says otherwise. Nothing starts until it is used. */
export function createBerth(options: BerthOptions = {}): Berth {
  // One for all its engines, or each would have a pool of connections.
  let store: StoredSessions | undefined;

  return new EmbeddedBerth(options, {
    create: (given, ports) =>
      createEngine(given, ports, (environment) => (store ??= storedSessions(environment))),
    dispose: async () => store?.disconnect(),
  });
}
