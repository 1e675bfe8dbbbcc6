import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { FileSetup } from '../adapters/local/config/file-setup.js';
import { homeOf } from '../adapters/local/config/home.js';
import { LocalMachine } from '../adapters/local/config/local-machine.js';
import { FileLogger } from '../adapters/local/file-logger.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { ProviderModels } from '../adapters/models/provider-models.js';
import type { Machine } from '../domain/setup/check-machine.js';
import { Redactor } from '../domain/text/redactor.js';
import type { ClockPort } from '../ports/clock.js';
import type { Configuration, ConfigurationPort, Environment } from '../ports/configuration.js';
import type { ModelPort } from '../ports/model.js';
import type { SetupPort } from '../ports/setup.js';

export interface SetupServices {
  readonly configuration: ConfigurationPort;
  readonly setup: SetupPort;
  readonly machine: Machine;
  readonly clock: ClockPort;
  readonly modelsOf: (configuration: Configuration) => ModelPort;
}

/** What `login`, `logout` and `doctor` work with. They open no session, so need no container. */
export function setupServices(environment: Environment): SetupServices {
  const clock = new SystemClock();

  return {
    configuration: new FileConfiguration(),
    setup: new FileSetup(environment),
    machine: new LocalMachine(environment, clock),
    clock,

    modelsOf(configuration) {
      const redactor = new Redactor(configuration.secrets);
      const logger = new FileLogger(homeOf(environment), environment.BERTH_LOG, redactor);

      return new ProviderModels({ configuration, environment, clock, logger });
    },
  };
}
