import type { Provider } from '../../ports/configuration.js';
import { nearestName } from '../base/text/nearest-name.js';

export const OFFLINE_MODEL = 'builtin/offline';

/** Only the first slash splits, since a model's own id may hold more. */
export const MODEL_NAME = /^[^/\s]+\/\S/;

export const PROVIDER_ID = /^(?!builtin$)[A-Za-z0-9][\w.-]*$/;

export function providerIdOf(model: string): string {
  return model.split('/', 1)[0] ?? '';
}

export function modelIdOf(model: string): string {
  return model.slice(model.indexOf('/') + 1);
}

export function providerOf(model: string, providers: readonly Provider[]): Provider | undefined {
  return providers.find(({ id }) => id === providerIdOf(model));
}

/** Why the name cannot be used, to follow the name of the setting that holds it. */
export function modelProblem(model: string, providers: readonly Provider[]): string | undefined {
  if (!MODEL_NAME.test(model)) return 'must be "provider/model", such as "ollama/qwen3"';
  if (model === OFFLINE_MODEL || providerOf(model, providers)) return undefined;

  const id = providerIdOf(model);
  if (id === providerIdOf(OFFLINE_MODEL)) {
    return `must be "${OFFLINE_MODEL}", the one built-in model`;
  }

  const nearest = nearestName(
    id,
    providers.map((provider) => provider.id),
  );

  return `names the unknown provider "${id}". Use a known one, such as "${nearest}", or add it under "providers" in config.json`;
}
