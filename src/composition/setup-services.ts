import { privateCertificates } from '../adapters/local/certificates.js';
import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { FileSetup } from '../adapters/local/config/file-setup.js';
import { homeOf } from '../adapters/local/config/home.js';
import { LocalMachine } from '../adapters/local/config/local-machine.js';
import { FileLogger } from '../adapters/local/file-logger.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { ProviderModels } from '../adapters/models/provider-models.js';
import { servedModel, listModels } from '../adapters/models/server-models.js';
import { DEFAULT_LIMITS } from '../domain/base/limits.js';
import { Redactor } from '../domain/base/text/redactor.js';
import type { DoctorServices } from '../domain/setup/diagnose.js';
import type { Configuration, ConfigurationPort, Environment } from '../ports/configuration.js';
import type { LoggerPort } from '../ports/logger.js';
import type { ModelPort } from '../ports/model.js';
import type { SetupPort } from '../ports/setup.js';

export interface SetupServices extends DoctorServices {
  readonly configuration: ConfigurationPort;
  readonly setup: SetupPort;
  readonly modelsOf: (configuration: Configuration) => ModelPort;
}

/** What `login`, `logout` and `doctor` work with. They open no session, so need no container. */
export function setupServices(environment: Environment): SetupServices {
  const clock = new SystemClock();

  const certificates = (): Promise<string[]> => privateCertificates(environment);

  const loggerFor = (secrets: readonly string[]): LoggerPort =>
    new FileLogger(homeOf(environment), environment.BERTH_LOG, new Redactor(secrets));

  return {
    configuration: new FileConfiguration(),
    setup: new FileSetup(environment),
    machine: new LocalMachine(environment, clock),
    clock,

    modelsOf: (configuration) =>
      new ProviderModels({
        configuration,
        environment,
        certificates,
        clock,
        logger: loggerFor(configuration.secrets),
      }),

    askServer: async (provider, signal) => {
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
        windowOf: (name) => servedModel(list, name)?.contextWindow,
      };
    },
  };
}
