import { Failure } from '../../../domain/base/failure.js';
import { modelIdOf, providerIdOf } from '../../../domain/setup/model-name.js';
import { HOSTED_PRESETS, type Preset, presetOf, PRESETS } from '../../../domain/setup/presets.js';
import type { Environment, Provider } from '../../../ports/configuration.js';
import { baseUrlFor, httpUrl, isLoopback, URL_ADVICE } from './base-url.js';
import { credentialsFileOf, variable } from './home.js';
import type { ProviderEntry } from './schema.js';

export interface ProviderSources {
  readonly home: string;
  readonly environment: Environment;
  readonly entries: ReadonlyMap<string, ProviderEntry>;
  readonly storedKeys: ReadonlyMap<string, string>;
  /** The `provider/model` that the user chose, if any. */
  readonly model: string | undefined;
}

function urlFromEnvironment(environment: Environment, preset?: Preset): string | undefined {
  const text = variable(environment, preset?.baseUrlVariable);
  if (!preset || text === undefined) return undefined;

  const url = httpUrl(text);
  if (url !== undefined) return url;

  throw new Failure('configuration', `${preset.baseUrlVariable} must be ${URL_ADVICE}.`);
}

function isVendor(url: string): boolean {
  const root = `${url}/`;

  return HOSTED_PRESETS.some(({ baseUrl }) => root.startsWith(new URL('/', baseUrl).href));
}

function keyOf(
  id: string,
  keyVariable: string | undefined,
  { home, environment, storedKeys }: ProviderSources,
): Pick<Provider, 'apiKey' | 'keySource'> {
  const fromEnvironment = variable(environment, keyVariable);
  const stored = storedKeys.get(id);

  if (keyVariable !== undefined && fromEnvironment !== undefined) {
    return { apiKey: fromEnvironment, keySource: keyVariable };
  }

  if (stored !== undefined) return { apiKey: stored, keySource: credentialsFileOf(home) };

  return { keySource: keyVariable ?? `the variable named by providers.${id}.apiKeyEnv` };
}

function resolveProvider(id: string, sources: ProviderSources): Provider | undefined {
  const preset = presetOf(id);
  const entry = sources.entries.get(id);
  const movedTo = urlFromEnvironment(sources.environment, preset);
  const url = movedTo ?? entry?.baseUrl ?? preset?.baseUrl;
  if (url === undefined) return undefined;

  const presetApi = (movedTo === undefined ? undefined : preset?.apiElsewhere) ?? preset?.api;
  const api = entry?.api ?? presetApi ?? 'openai-chat';
  const key = keyOf(id, entry?.apiKeyEnv ?? preset?.keyVariable, sources);
  const models = entry?.models ?? {};

  const isSelfHosted = !isVendor(url);
  const needsKey = !isSelfHosted || (entry?.apiKeyEnv !== undefined && !isLoopback(url));
  const isChosen = sources.model !== undefined && providerIdOf(sources.model) === id;
  const isNamed = isChosen || entry !== undefined || movedTo !== undefined;
  const chosenModel = isChosen ? modelIdOf(sources.model) : undefined;

  return {
    id,
    api,
    baseUrl: baseUrlFor(api, url, preset),
    ...key,
    needsKey,
    isSetUp: key.apiKey !== undefined || (isNamed && !needsKey),
    isSelfHosted,
    defaultModel: chosenModel ?? Object.keys(models)[0] ?? preset?.defaultModel,
    models,
  };
}

/** The file's providers, then the remaining presets. */
export function resolveProviders(sources: ProviderSources): readonly Provider[] {
  const ids = new Set([...sources.entries.keys(), ...PRESETS.map((preset) => preset.id)]);

  return [...ids].flatMap((id) => resolveProvider(id, sources) ?? []);
}

/** A provider with a key or listed models goes before one that has only an address. */
export function defaultModelOf(providers: readonly Provider[]): string | undefined {
  const usable = providers.filter(({ isSetUp, defaultModel }) => isSetUp && defaultModel);
  const best =
    usable.find(({ apiKey, models }) => apiKey !== undefined || Object.keys(models).length > 0) ??
    usable[0];

  return best?.defaultModel === undefined ? undefined : `${best.id}/${best.defaultModel}`;
}
