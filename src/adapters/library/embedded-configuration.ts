import { Failure } from '../../domain/base/failure.js';
import { OFFLINE_MODEL } from '../../domain/setup/model-name.js';
import type { Configuration, ConfigurationPort } from '../../ports/configuration.js';
import type { BerthOptions } from './api.js';
import type { Ports } from './ports.js';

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
  options: BerthOptions,
  ports: Ports,
): ConfigurationPort {
  const { allow = [], deny = [] } = options.permissions ?? {};

  return {
    async load(environment, project) {
      // The user's choice of model means nothing to another port, so it must not fail the load.
      const variables = ports.model ? { ...environment, BERTH_MODEL: OFFLINE_MODEL } : environment;
      const loaded = await source.load(ports.configuration ? environment : variables, project);

      return {
        ...loaded,
        model: modelOf(loaded, options, ports),
        limits: options.limits ? { ...loaded.limits, ...options.limits } : loaded.limits,
        permissions: {
          allow: [...loaded.permissions.allow, ...allow],
          deny: [...loaded.permissions.deny, ...deny],
        },
      };
    },
  };
}
