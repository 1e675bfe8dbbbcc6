import { privateCertificates } from '../adapters/local/certificates.js';
import { lazyCheckpoints } from '../adapters/local/checkpoints/lazy-checkpoints.js';
import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { homeOf } from '../adapters/local/config/home.js';
import { signInSecrets } from '../adapters/local/config/sign-in-files.js';
import { ProcessDecoder } from '../adapters/local/decoder/process-decoder.js';
import { FileGrantStore } from '../adapters/local/file-grant-store.js';
import { FileLogger } from '../adapters/local/file-logger.js';
import { FileLocks } from '../adapters/local/files/file-locks.js';
import { FileWriter } from '../adapters/local/files/file-writer.js';
import { LocalDisk } from '../adapters/local/files/local-disk.js';
import { LocalEntries } from '../adapters/local/files/local-entries.js';
import { LocalFileSystem } from '../adapters/local/files/local-file-system.js';
import { RandomIds } from '../adapters/local/random-ids.js';
import { HAS_SANDBOX, lazySandbox } from '../adapters/local/sandbox/lazy-sandbox.js';
import { FileOutputStore } from '../adapters/local/store/file-output-store.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { LocalPrograms, LocalTerminal } from '../adapters/local/terminal/local-terminal.js';
import { LoginEnvironment, LoginShell } from '../adapters/local/terminal/login-environment.js';
import { HttpWeb } from '../adapters/local/web/http-web.js';
import { SdkMcp } from '../adapters/mcp/sdk-mcp.js';
import { ModelListFiles } from '../adapters/local/store/model-lists.js';
import { ProviderModels } from '../adapters/models/provider-models.js';
import { DEFAULT_LIMITS } from '../domain/base/limits.js';
import { Redactor } from '../domain/base/text/redactor.js';
import { maskableIn } from '../domain/permissions/secrets.js';
import type { Opening } from '../domain/runtime/opening.js';
import type { Environment } from '../ports/configuration.js';
import type { VariablesPort } from '../ports/variables.js';
import type { Adapters } from './adapters.js';
import { localKeyCommands } from './key-commands.js';
import { remoteMcp } from './remote-mcp.js';
import { storedSessions } from './stored-sessions.js';
import { VERSION } from './version.js';

/** The real machine, with Berth's home where `environment` says. Nothing is touched until used. */
export function localAdapters(
  environment: Environment,
  shared: Partial<Pick<Adapters, 'clock' | 'redactor' | 'logger'>> = {},
  store = storedSessions(environment),
): Adapters {
  const home = homeOf(environment);
  const clock = shared.clock ?? new SystemClock();
  const redactor = shared.redactor ?? new Redactor();
  const logger = shared.logger ?? new FileLogger(home, environment.BERTH_LOG, redactor);
  const writer = new FileWriter(home, clock);
  const keys = localKeyCommands(clock, redactor);
  const outputs = new FileOutputStore(home);

  // Starting a login shell is slow, so the sessions of one client share what it found.
  const shells = new WeakMap<Environment, LoginShell>();

  const variablesFor = (opening: Opening): VariablesPort => {
    const { configuration, cwd } = opening;
    const shell = shells.get(opening.environment) ?? new LoginShell(configuration, clock);

    shells.set(opening.environment, shell);

    return new LoginEnvironment({
      shell,
      configuration,
      environment: opening.environment,
      mask: (secrets) => redactor.add(maskableIn(cwd, secrets)),
    });
  };

  return {
    clock,
    logger,
    redactor,
    ids: new RandomIds(),
    store,
    storeName: () => store.name(),
    outputs,
    outputCopies: () => store.outputCopies,
    grants: new FileGrantStore(home),
    configurations: new FileConfiguration(),
    disk: new LocalDisk(),
    entries: new LocalEntries(writer),
    locks: new FileLocks(home, clock),
    limits: DEFAULT_LIMITS,
    isWindows: process.platform === 'win32',

    modelsFor: (configuration, variables) =>
      new ProviderModels({
        configuration,
        environment: variables,
        certificates: () => privateCertificates(variables, logger),
        lists: new ModelListFiles(home),
        clock,
        logger,
        keys,
      }),

    filesFor: (limits) => new LocalFileSystem(limits, writer),
    mendFiles: () => writer.recover(),
    decoderFor: (limits) => new ProcessDecoder(limits, clock),

    variablesFor,

    terminalFor(opening, disposer) {
      const { limits } = opening.configuration;
      const terminal = new LocalTerminal({ variables: variablesFor(opening), clock, limits });

      disposer.add(() => terminal.dispose());

      return terminal;
    },

    checkpointsFor({ sessionId, cwd, configuration }) {
      const { limits, userHome, childEnvironment } = configuration;

      return lazyCheckpoints({
        home,
        userHome,
        sessionId,
        cwd,
        environment: childEnvironment,
        limits,
        clock,
      });
    },

    sandboxFor: HAS_SANDBOX
      ? ({ sessionId, configuration }) =>
          lazySandbox({ configuration, keptOutput: outputs.folderOf(sessionId), clock })
      : undefined,

    mcpFor(opening) {
      const { limits, userHome = home } = opening.configuration;
      const folder = opening.isLocal ? opening.cwd : userHome;

      return new SdkMcp({
        clock,
        limits,
        version: VERSION,
        programs: new LocalPrograms(folder, { variables: variablesFor(opening), clock, limits }),
        ...remoteMcp(home, opening.environment, redactor),
      });
    },

    learnTokens: async () => redactor.add(await signInSecrets(home)),

    webFor: (opening) =>
      new HttpWeb({
        environment: opening.environment,
        limits: opening.configuration.limits,
        clock,
      }),

    doctorFor: async (opening) =>
      (await import('./setup-services.js')).setupServices(opening.environment, keys),
  };
}
