import type { Environment } from '../ports/configuration.js';
import type { Adapters } from './adapters.js';

/** The adapters with the user's limits and keys, for the work that belongs to no session. */
export async function configured(adapters: Adapters, environment: Environment): Promise<Adapters> {
  // A mistake in the configuration is reported to each client that opens a session.
  const configuration = await adapters.configurations.load(environment).catch(() => undefined);
  if (!configuration) return adapters;

  adapters.redactor.add(configuration.secrets);

  return { ...adapters, limits: configuration.limits };
}
