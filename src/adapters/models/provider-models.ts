import { waitAtMost } from '../../domain/base/async.js';
import { Failure, isFailure } from '../../domain/base/failure.js';
import { hasCredential } from '../../domain/setup/account.js';
import { MODEL_NAME, modelIdOf, providerIdOf, providerOf } from '../../domain/setup/model-name.js';
import { presetOf } from '../../domain/setup/presets.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Configuration, ModelSettings, Provider } from '../../ports/configuration.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { ModelEvent, ModelInfo, ModelPort, ModelRequest } from '../../ports/model.js';
import { featuredModels, hostOf } from './catalogue/catalogue.js';
import type { Endpoint } from './endpoint.js';
import type { Network } from './http/send.js';
import type { KeyCommands } from './key-commands.js';
import { asServed, expireModelList, knownModelList, refreshModelList } from './known-lists.js';
import { modelInfo } from './model-info.js';
import type { OllamaModel } from './ollama-model.js';
import { servedModel } from './server-models.js';
import { streamReply } from './stream-reply.js';
import type { ListCache, VendorList } from './vendor-list.js';

const OFFLINE_MODEL: ModelInfo = {
  id: 'builtin/offline',
  name: 'Offline (no language model)',
  contextWindow: 1_000_000,
  images: false,
  reasoningEfforts: [],
  serviceTiers: [],
  verbosities: [],
};

/** How long the opening of a session waits for a server's list of models. */
const DISCOVERY_MS = 300;

/** The vendors whose lists of models give windows. */
const LISTING_VENDORS = ['openrouter', 'anthropic', 'google', 'mistral', 'groq', 'moonshot'];

interface ProviderModelsOptions extends Network {
  readonly configuration: Configuration;
  readonly clock: ClockPort;
  readonly logger: LoggerPort;
  readonly keys: KeyCommands;
  readonly lists?: ListCache;
}

/** Every model of the configured providers, and the built-in offline one. */
export class ProviderModels implements ModelPort {
  /** For each model, the ways in which its server has asked for requests to differ. */
  private readonly quirks = new Map<string, Set<string>>();
  /** Every request needs its model's description, which changes only with what the server says. */
  private readonly described = new Map<
    string,
    { served?: ModelSettings; list?: object; info: ModelInfo }
  >();

  /** What Ollama said of each model. It stands, since another window has the model loaded again. */
  private readonly shown = new Map<string, OllamaModel>();

  /** The models that servers had named when the session opened. Its picker never changes. */
  private readonly discovered = new Map<Provider, readonly string[]>();

  /** The lists of the vendors that have been used. */
  private readonly vendorLists = new Map<string, VendorList>();

  constructor(private readonly options: ProviderModelsOptions) {}

  async discover(): Promise<void> {
    const { configuration, clock } = this.options;
    // Opening a session runs no command for a key.
    const servers = configuration.providers
      .filter(namesItsOwnModels)
      .filter(({ apiKeyCommand }) => apiKeyCommand === undefined);
    if (servers.length === 0) return;

    const { signal } = new AbortController();
    const lists = servers.map((provider) =>
      refreshModelList(this.endpointOf(provider), provider.defaultModel ?? '', signal),
    );

    await waitAtMost(clock, DISCOVERY_MS, Promise.all(lists));

    for (const provider of servers) {
      this.discovered.set(provider, [...(knownModelList(provider)?.models.keys() ?? [])]);
    }
  }

  choices(): readonly ModelInfo[] {
    const { providers, model } = this.options.configuration;
    const models = providers
      .filter((provider) => provider.isSetUp && hasCredentials(provider))
      .flatMap((provider) => this.namesOf(provider).map((name) => this.infoOf(provider, name)));

    return models.length === 0 || model === OFFLINE_MODEL.id ? [...models, OFFLINE_MODEL] : models;
  }

  describe(model: string): ModelInfo {
    if (model === OFFLINE_MODEL.id) return OFFLINE_MODEL;

    const { provider, name } = this.resolve(model);

    return this.infoOf(provider, name);
  }

  async inspect(model: string, signal: AbortSignal): Promise<ModelInfo> {
    if (model === OFFLINE_MODEL.id) return OFFLINE_MODEL;

    const { provider, name } = this.resolve(model);
    await this.askAbout(provider, name, signal);
    await (await this.vendorListOf(provider))?.settle(this.options.clock, signal);

    return this.infoOf(provider, name);
  }

  async *stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<ModelEvent> {
    if (request.model === OFFLINE_MODEL.id) {
      const { offlineReply } = await import('./offline-reply.js');

      yield* offlineReply(request, signal);
      return;
    }

    const { provider, name } = this.resolve(request.model);
    if (provider.api === 'ollama') await this.askAbout(provider, name, signal);

    const quirks = this.quirks.get(request.model) ?? new Set();
    const info = this.infoOf(provider, name);
    const served = this.servedOf(provider, name);
    const call = { request, provider: asServed(provider), name, info, served, quirks };
    this.quirks.set(request.model, quirks);

    try {
      const endpoint = this.renewable(await this.keyedEndpoint(call.provider, signal), signal);
      (await this.vendorListOf(provider))?.refresh(endpoint);

      yield* streamReply(endpoint, call, signal);
    } catch (error) {
      // The server may be restarted with another model or window before the next request.
      if (isFailure(error, 'model_unavailable') || isFailure(error, 'context_overflow')) {
        expireModelList(provider);
      }

      throw error;
    }
  }

  /** A command's key that is refused is replaced once. */
  private renewable(first: Endpoint, signal: AbortSignal): Endpoint {
    const { provider } = first;
    if (provider.apiKeyCommand === undefined) return first;

    const renewed = async (): Promise<Endpoint> => {
      this.options.keys.forget(provider, this.options.configuration);
      const second = await this.keyedEndpoint(provider, signal);

      return { ...second, secrets: [...second.secrets, provider.apiKey ?? ''] };
    };

    return { ...first, renewed };
  }

  private async keyedEndpoint(provider: Provider, signal: AbortSignal): Promise<Endpoint> {
    const { keys, configuration } = this.options;

    return this.endpointOf(await keys.keyed(provider, configuration, signal));
  }

  private async vendorListOf(provider: Provider): Promise<VendorList | undefined> {
    if (provider.isSelfHosted || !LISTING_VENDORS.includes(hostOf(provider))) return undefined;

    if (!this.vendorLists.has(provider.id)) {
      const { vendorList } = await import('./vendor-list.js');

      this.vendorLists.set(provider.id, vendorList(provider, this.options.lists));
    }

    return this.vendorLists.get(provider.id);
  }

  private async askAbout(provider: Provider, name: string, signal: AbortSignal): Promise<void> {
    const id = `${provider.id}/${name}`;
    if (!provider.isSelfHosted || this.shown.has(id)) return;

    const endpoint = await this.keyedEndpoint(provider, signal);
    await refreshModelList(endpoint, name, signal);
    if (asServed(provider).api !== 'ollama') return;

    const { showModel } = await import('./ollama-model.js');
    const shown = await showModel(endpoint, name, signal);

    if (shown && !this.shown.has(id)) this.shown.set(id, shown);
  }

  private servedOf(provider: Provider, name: string): OllamaModel | undefined {
    return asServed(provider).api === 'ollama'
      ? this.shown.get(`${provider.id}/${name}`)
      : servedModel(knownModelList(provider), name);
  }

  private resolve(model: string): { provider: Provider; name: string } {
    const { providers } = this.options.configuration;
    const provider = providerOf(model, providers);

    if (!provider || !MODEL_NAME.test(model)) {
      const known = providers.map(({ id }) => id).join(', ');

      throw new Failure(
        'configuration',
        `The model ${JSON.stringify(model)} is not of the form provider/model with a known provider (${known}). Correct it, or add the provider to config.json.`,
      );
    }

    if (!hasCredentials(provider)) {
      throw new Failure(
        'auth_required',
        `${provider.id} needs an API key: set ${provider.keySource}, or run \`berth login\`.`,
      );
    }

    return { provider, name: modelIdOf(model) };
  }

  private namesOf(provider: Provider): string[] {
    const { model = '' } = this.options.configuration;
    const names = [
      providerIdOf(model) === provider.id ? modelIdOf(model) : '',
      provider.defaultModel ?? '',
      ...Object.keys(provider.models),
      ...(provider.isSelfHosted
        ? (this.discovered.get(provider) ?? [])
        : featuredModels(provider.id)),
    ];

    return [...new Set(names)].filter(Boolean);
  }

  private infoOf(provider: Provider, name: string): ModelInfo {
    const id = `${provider.id}/${name}`;
    const list = knownModelList(provider);
    const served =
      this.vendorLists.get(provider.id)?.factsOf(name) ?? this.servedOf(provider, name);
    const known = this.described.get(id);
    if (known && known.served === served && known.list === list) return known.info;

    const info = modelInfo(asServed(provider), name, served, list?.server);
    this.described.set(id, { served, list, info });

    return info;
  }

  private endpointOf(provider: Provider): Endpoint {
    const { configuration, environment, certificates, clock, logger } = this.options;
    const { limits, secrets } = configuration;

    return { provider, environment, certificates, clock, logger, limits, secrets };
  }
}

/** Whether it is a server in use that keeps a library of models, or whose models nothing lists. */
function namesItsOwnModels({ id, api, isSetUp, isSelfHosted, models }: Provider): boolean {
  if (!isSetUp || !isSelfHosted) return false;
  if (api === 'ollama' || id === 'ollama' || id === 'lmstudio') return true;

  const isVendors = featuredModels(id).length > 0 && !presetOf(id)?.isSecondary;

  return Object.keys(models).length === 0 && !isVendors;
}

function hasCredentials(provider: Provider): boolean {
  return !provider.needsKey || hasCredential(provider);
}
