import { privateCertificates } from '../adapters/local/certificates.js';
import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { FileSetup } from '../adapters/local/config/file-setup.js';
import { homeOf } from '../adapters/local/config/home.js';
import { LocalMachine } from '../adapters/local/config/local-machine.js';
import { FileLogger } from '../adapters/local/file-logger.js';
import { HAS_SANDBOX, lazySandbox } from '../adapters/local/sandbox/lazy-sandbox.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { LocalTerminal } from '../adapters/local/terminal/local-terminal.js';
import type { KeyCommands } from '../adapters/models/key-commands.js';
import { ProviderModels } from '../adapters/models/provider-models.js';
import { servedModel, listModels } from '../adapters/models/server-models.js';
import { DEFAULT_LIMITS } from '../domain/base/limits.js';
import { Redactor } from '../domain/base/text/redactor.js';
import type { DoctorServices } from '../domain/setup/diagnose.js';
import { OFFLINE_MODEL } from '../domain/setup/model-name.js';
import { sandboxObstacle } from '../domain/workspace/workspace.js';
import type { ClockPort } from '../ports/clock.js';
import type { Configuration, ConfigurationPort, Environment } from '../ports/configuration.js';
import type { LoggerPort } from '../ports/logger.js';
import type { ModelPort } from '../ports/model.js';
import type { Obstacle } from '../ports/sandbox.js';
import type { SetupPort } from '../ports/setup.js';
import { localKeyCommands } from './key-commands.js';
import { storedSessions } from './stored-sessions.js';

export interface SetupServices extends DoctorServices {
  readonly configuration: ConfigurationPort;
  readonly setup: SetupPort;
  readonly modelsOf: (configuration: Configuration) => ModelPort;
}

/** What `login`, `logout` and `doctor` work with. They open no session, so need no container. */
export function setupServices(environment: Environment, sharedKeys?: KeyCommands): SetupServices {
  const clock = new SystemClock();
  const redactor = new Redactor();
  const keys = sharedKeys ?? localKeyCommands(clock, redactor);

  const certificates = (): Promise<string[]> => privateCertificates(environment);

  const loggerFor = (secrets: readonly string[]): LoggerPort => {
    redactor.add(secrets);

    return new FileLogger(homeOf(environment), environment.BERTH_LOG, redactor);
  };

  // The default model may be the very thing that is being mended.
  const settings = (): Promise<Configuration> =>
    new FileConfiguration().load({ ...environment, BERTH_MODEL: OFFLINE_MODEL });

  return {
    configuration: new FileConfiguration(),
    setup: new FileSetup(environment),
    machine: new LocalMachine(environment, clock),
    tryStore: () => storedSessions(environment).tryDatabase(),
    clock,

    modelsOf: (configuration) =>
      new ProviderModels({
        configuration,
        environment,
        certificates,
        clock,
        logger: loggerFor(configuration.secrets),
        keys,
      }),

    askServer: async (asked, signal) => {
      const provider =
        asked.apiKeyCommand === undefined
          ? asked
          : await keys.keyed(asked, await settings(), signal);
      const secrets = provider.apiKey === undefined ? [] : [provider.apiKey];
      const limits = DEFAULT_LIMITS;
      const endpoint = {
        provider,
        environment,
        certificates,
        clock,
        logger: loggerFor(secrets),
        limits,
        secrets,
      };
      const list = await listModels(endpoint, signal);

      return {
        names: [...list.models.keys()],
        takesWindow: list.isNative,
        windowOf: (name) => servedModel(list, name)?.contextWindow,
      };
    },
  };
}

/** Confines one local command, outside any session or project. */
export async function trySandbox(
  configuration: Configuration,
  clock: ClockPort,
  signal: AbortSignal,
): Promise<Obstacle | undefined> {
  const { childEnvironment, limits } = configuration;
  const variables = { forCommands: () => Promise.resolve(childEnvironment) };
  const terminal = new LocalTerminal({ variables, clock, limits });
  const sandbox = HAS_SANDBOX ? lazySandbox({ configuration, clock }) : undefined;

  try {
    return await sandboxObstacle({ sandbox, terminal, roots: [] }, signal);
  } finally {
    await Promise.all([terminal.dispose(), sandbox?.dispose()]);
  }
}
