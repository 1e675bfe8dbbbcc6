import { abortable } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { OFFLINE_MODEL } from '../../domain/setup/model-name.js';
import type { Configuration, ConfigurationPort } from '../../ports/configuration.js';
import type { ModelEvent, ModelPort } from '../../ports/model.js';
import type { BerthOptions, OpenOptions } from './api.js';
import type { Ports } from './ports.js';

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
