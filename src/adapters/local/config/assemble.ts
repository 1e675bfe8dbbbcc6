import { Failure } from '../../../domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../../domain/base/limits.js';
import { accountStatusOf, hasCredential, setupDigest } from '../../../domain/setup/account.js';
import {
  modelIdOf,
  modelProblem,
  OFFLINE_MODEL,
  providerIdOf,
} from '../../../domain/setup/model-name.js';
import { HOSTED_PRESETS, type Preset, presetOf, PRESETS } from '../../../domain/setup/presets.js';
import type { Configuration, Environment, Provider } from '../../../ports/configuration.js';
import { baseUrlFor, httpUrl, isLoopback, URL_ADVICE } from './base-url.js';
import { credentialsFileOf, homeOf, userHomeOf, variable } from './home.js';
import { ollamaUrl } from './ollama-host.js';
import type { ParsedFile, UserSettings } from './parse-files.js';
import { providerHeaders } from './provider-headers.js';
import type { ProjectRules, ProviderEntry } from './schema.js';
import { separateSecrets } from './secrets.js';

interface ProviderSources {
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

/** Parsed once, since each session holds every provider against every preset. */
const ORIGINS = new Map(PRESETS.map((preset) => [preset, new URL(preset.baseUrl).origin]));

function isAt(url: string, preset: Preset): boolean {
  return `${url}/`.startsWith(`${ORIGINS.get(preset)}/`);
}

/** The variable is Ollama's own: it sets no provider up, and troubles only those who use Ollama. */
function ollamaHost(id: string, { environment, model }: ProviderSources): string | undefined {
  const text = id === 'ollama' ? variable(environment, 'OLLAMA_HOST') : undefined;
  if (text === undefined) return undefined;

  const url = ollamaUrl(text);
  if (url !== undefined || providerIdOf(model ?? '') !== id) return url;

  throw new Failure('configuration', 'OLLAMA_HOST must be an address such as 127.0.0.1:11434.');
}

function isVendor(url: string): boolean {
  return HOSTED_PRESETS.some((preset) => isAt(url, preset));
}

function keyOf(
  id: string,
  [keyVariable, lastVariable]: readonly (string | undefined)[],
  { home, environment, storedKeys, entries }: ProviderSources,
): Pick<Provider, 'apiKey' | 'apiKeyCommand' | 'keySource'> {
  const apiKeyCommand = entries.get(id)?.apiKeyCommand;
  if (apiKeyCommand !== undefined)
    return { apiKeyCommand, keySource: `providers.${id}.apiKeyCommand` };

  const keyIn = (name = ''): Pick<Provider, 'apiKey' | 'keySource'> => ({
    apiKey: variable(environment, name),
    keySource: name,
  });
  const stored = { apiKey: storedKeys.get(id), keySource: credentialsFileOf(home) };
  const found = [keyIn(keyVariable), stored, keyIn(lastVariable)].find(
    ({ apiKey }) => apiKey !== undefined,
  );

  return found ?? { keySource: keyVariable ?? `the variable named by providers.${id}.apiKeyEnv` };
}

function resolveProvider(id: string, sources: ProviderSources): Provider | undefined {
  const preset = presetOf(id);
  const entry = sources.entries.get(id);
  const isChosen = sources.model !== undefined && providerIdOf(sources.model) === id;
  const isPinned = preset?.isSecondary && entry?.baseUrl !== undefined;
  const address = isPinned ? undefined : variable(sources.environment, preset?.baseUrlVariable);
  // Another program's variable troubles only those who use this provider.
  if (preset?.isSecondary && !isChosen && !entry && address && !httpUrl(address)) return undefined;

  const movedTo = isPinned ? undefined : urlFromEnvironment(sources.environment, preset);
  const url = movedTo ?? entry?.baseUrl ?? ollamaHost(id, sources) ?? preset?.baseUrl;
  if (url === undefined) return undefined;

  const presetApi = (movedTo === undefined ? undefined : preset?.apiElsewhere) ?? preset?.api;
  const api = entry?.api ?? presetApi ?? 'openai-chat';
  const isElsewhere = preset !== undefined && movedTo === undefined && !isAt(url, preset);
  // What other programs read too is meant for the address that they would use.
  const shared = isElsewhere ? undefined : preset;
  const { keyVariable, defaultModel } = (preset?.isSecondary ? shared : preset) ?? {};
  const variables = entry?.apiKeyEnv ? [entry.apiKeyEnv] : [keyVariable, shared?.lastKeyVariable];
  const credentials = {
    ...keyOf(id, variables, sources),
    ...providerHeaders(id, entry ?? {}, shared, sources.environment),
    keyHeader: entry?.keyHeader?.toLowerCase(),
  };
  const models = entry?.models ?? {};

  const isSelfHosted = !isVendor(url);
  const needsKey = !isSelfHosted || (entry?.apiKeyEnv !== undefined && !isLoopback(url));
  const isNamed = isChosen || entry !== undefined || movedTo !== undefined;
  const chosenModel = isChosen ? modelIdOf(sources.model) : undefined;

  return {
    id,
    api,
    baseUrl: baseUrlFor(api, url, preset),
    ...credentials,
    needsKey,
    isSetUp: hasCredential(credentials) || (isNamed && !needsKey),
    isSelfHosted,
    defaultModel: chosenModel ?? Object.keys(models)[0] ?? defaultModel,
    models,
  };
}

/** The file's providers, then the remaining presets. */
function resolveProviders(sources: ProviderSources): readonly Provider[] {
  const ids = new Set([...sources.entries.keys(), ...PRESETS.map((preset) => preset.id)]);

  return [...ids].flatMap((id) => resolveProvider(id, sources) ?? []);
}

/** `incidental` is set up by no more than a variable that may be meant for another program. */
function rankOf(
  { id, needsKey, models, apiKeyCommand, headerKeySource }: Provider,
  { environment, entries, storedKeys }: ProviderSources,
): 'meant' | 'address' | 'incidental' {
  const preset = presetOf(id);
  const entry = entries.get(id);
  const hasKey =
    storedKeys.has(id) || variable(environment, entry?.apiKeyEnv ?? preset?.keyVariable);

  if (apiKeyCommand !== undefined || (headerKeySource && entry?.headers)) return 'meant';
  if (Object.keys(models).length > 0 && (hasKey || !needsKey)) {
    return 'meant';
  }
  if (preset?.isSecondary) return 'incidental';
  if (hasKey) return 'meant';

  return needsKey ? 'incidental' : 'address';
}

/** A provider with a key or listed models goes before one that has only an address. */
function defaultModelOf(
  providers: readonly Provider[],
  sources: ProviderSources,
): string | undefined {
  const usable = providers.filter(({ isSetUp, defaultModel }) => isSetUp && defaultModel);
  const best =
    usable.find((provider) => rankOf(provider, sources) === 'meant') ??
    usable.find((provider) => rankOf(provider, sources) === 'address') ??
    usable[0];

  return best?.defaultModel === undefined ? undefined : `${best.id}/${best.defaultModel}`;
}

/** The model of new sessions. The fallback stands in only while no real one can be used. */
function modelOf(providers: readonly Provider[], sources: ProviderSources): string | undefined {
  const model = sources.model ?? defaultModelOf(providers, sources);
  const setup = { model, providers };

  const fallsBack =
    accountStatusOf(setup).state === 'unauthenticated' &&
    variable(sources.environment, 'BERTH_FALLBACK') === setupDigest(setup);

  return fallsBack ? OFFLINE_MODEL : model;
}

interface Sources {
  readonly environment: Environment;
  readonly storedKeys: ReadonlyMap<string, string>;
  readonly user?: ParsedFile<UserSettings>;
  /** The project's rules. */
  readonly project?: readonly ParsedFile<ProjectRules>[];
}

/** Variables beat the file, which beats the presets. */
export function assemble({ environment, storedKeys, user, project = [] }: Sources): Configuration {
  const home = homeOf(environment);
  const file = user?.value ?? {};

  const override = variable(environment, 'BERTH_MODEL');
  const model = override ?? file.model;
  const entries = new Map(Object.entries(file.providers ?? {}));
  const sources = { home, environment, entries, model, storedKeys };
  const providers = resolveProviders(sources);

  const problem = model === undefined ? undefined : modelProblem(model, providers);

  if (problem !== undefined) {
    throw user && override === undefined
      ? user.document.failure({ path: ['model'], problem })
      : new Failure('configuration', `BERTH_MODEL (or --model) ${problem}.`);
  }

  return {
    home,
    file: user?.document.file,
    userHome: userHomeOf(environment),
    model: modelOf(providers, sources),
    mode: file.mode,
    providers,
    permissions: {
      allow: file.permissions?.allow ?? [],
      ask: [...(file.permissions?.ask ?? []), ...project.flatMap(({ value }) => value.ask)],
      deny: [...(file.permissions?.deny ?? []), ...project.flatMap(({ value }) => value.deny)],
    },
    mcpServers: file.mcpServers ?? [],
    commandEnv: file.commandEnv,
    hooks: file.hooks ?? [],
    limits: { ...DEFAULT_LIMITS, ...file.limits },
    ...separateSecrets(environment, storedKeys, file),
    warnings: [...(user?.warnings ?? []), ...project.flatMap(({ warnings }) => warnings)],
  };
}
