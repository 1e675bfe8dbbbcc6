import { MIB } from '../../domain/base/limits.js';
import {
  countOf,
  type JsonObject,
  listOf,
  objectOf,
  parseShallowJson,
  stringOf,
} from '../../domain/base/text/json.js';
import type { Provider } from '../../ports/configuration.js';
import type { ModelFacts } from './catalogue/catalogue.js';
import { listedFacts } from './catalogue/listed-facts.js';
import { type Endpoint, headersOf, urlOf } from './endpoint.js';
import { readAtMost, send } from './http/send.js';

/** What a self-hosted server says about its models. */
export interface ModelList {
  readonly models: ReadonlyMap<string, ModelFacts>;
  /** For a server that answers to any name with its one model. */
  readonly anyModel?: ModelFacts;
  /** Whether a model's real window is known only once the model has been used. */
  readonly loadsOnDemand?: boolean;
  /** The program that it was recognised as. */
  readonly server?: 'ollama' | 'lmstudio' | 'llamacpp' | 'vllm';
  /** Whether it serves Ollama's own API, if the provider speaks that. */
  readonly isNative?: boolean;
}

export type Page = Readonly<JsonObject>;
type Models = Map<string, ModelFacts>;

const MAX_PAGE_BYTES = 8 * MIB;

/** Ollama's default tag, which people write or leave out as they like. */
const DEFAULT_TAG = /:latest$/;

export function servedModel(list: ModelList | undefined, name: string): ModelFacts | undefined {
  const models = list?.models;

  return models?.get(name) ?? models?.get(name.replace(DEFAULT_TAG, '')) ?? list?.anyModel;
}

export async function listModels(endpoint: Endpoint, signal: AbortSignal): Promise<ModelList> {
  const { provider } = endpoint;
  if (provider.api !== 'ollama') return standardList(endpoint, signal);

  const native = (path: string): Promise<Page> =>
    getPage(endpoint, urlOf(provider, path), signal).catch(() => ({}));
  const pulled = await native('/api/tags');
  const running = await native('/api/ps');

  if (!Array.isArray(pulled.models ?? running.models)) {
    const list = await standardList({ ...endpoint, provider: overChat(provider) }, signal);

    return { ...list, isNative: false };
  }

  const names = listOf(pulled.models).map((entry) => stringOf(objectOf(entry).name));
  const models: Models = new Map(names.filter(isChatModel).map((name) => [name, {}]));

  return { ...loadedModels(models, running), loadsOnDemand: false, isNative: true };
}

export function overChat(provider: Provider): Provider {
  return { ...provider, api: 'openai-chat' };
}

function isChatModel(name: string): boolean {
  return name !== '' && !/embed/i.test(name);
}

/** Reads the standard list of models, then the native API of a server that it recognises. */
async function standardList(endpoint: Endpoint, signal: AbortSignal): Promise<ModelList> {
  const { provider } = endpoint;
  const listUrl = urlOf(provider, '/models');
  const list = await getPage(endpoint, listUrl, signal);
  const entries = entriesOf(list);
  const models = modelsOn(list);

  const isOwnedBy = (owner: string): boolean => entries.some((entry) => entry.owned_by === owner);
  const native = (path: string): Promise<Page> =>
    getPage(endpoint, new URL(`../${path}`, listUrl), signal).catch(() => ({}));

  if (isOwnedBy('llamacpp') && models.size === 1) return llamaCpp(models, await native('props'));
  if (provider.id === 'ollama' || isOwnedBy('library')) {
    return loadedModels(models, await native('api/ps'));
  }
  if (provider.id === 'lmstudio' || isOwnedBy('organization_owner')) {
    return lmStudio(models, await native('api/v0/models'));
  }

  return { models, server: (['llamacpp', 'vllm'] as const).find(isOwnedBy) };
}

function entriesOf(list: Page): Page[] {
  return listOf(list.data ?? list.models).map(objectOf);
}

export function modelsOn(list: Page): Models {
  const models: Models = new Map();

  for (const entry of entriesOf(list)) {
    const name = stringOf(entry.id) || stringOf(entry.name).replace(/^models\//, '');
    if (isChatModel(name)) models.set(name, listedFacts(entry, windowOf(entry)));
  }

  return models;
}

/** A server without the page gives an empty one. It throws if asking later may go better. */
export async function getPage(
  endpoint: Endpoint,
  url: URL,
  signal: AbortSignal,
  question?: object,
): Promise<Page> {
  const body = question && JSON.stringify(question);
  const response = await send(
    endpoint,
    { url, body, headers: headersOf(endpoint.provider) },
    signal,
  );
  const text = await readAtMost(response, MAX_PAGE_BYTES);
  const status = response.statusCode ?? 0;

  if (status === 401 || status === 503) throw new Error(`It answered with status ${status}.`);

  return objectOf(status === 200 && parseShallowJson(text));
}

function windowOf(entry: Page): number | undefined {
  const stated = [
    objectOf(entry.meta).n_ctx,
    entry.max_model_len,
    entry.context_length,
    entry.context_window,
    entry.max_input_tokens,
    // Mistral's. Other servers mean by it the most that could be loaded.
    objectOf(entry.capabilities).completion_chat && entry.max_context_length,
    entry.inputTokenLimit,
  ];

  return stated.map(countOf).find(Boolean);
}

function llamaCpp(models: Models, props: Page): ModelList {
  const [[name, listed] = ['', {}]] = models;
  const { vision } = objectOf(props.modalities);
  const model = {
    contextWindow:
      countOf(objectOf(props.default_generation_settings).n_ctx) || listed.contextWindow,
    images: typeof vision === 'boolean' ? vision : undefined,
  };

  return { models: models.set(name, model), anyModel: model, server: 'llamacpp' };
}

/** Ollama's models, with the windows of those that are running. */
export function loadedModels(listed: Models, running: Page): ModelList {
  for (const entry of listOf(running.models).map(objectOf)) {
    listed.set(stringOf(entry.name), { contextWindow: windowOf(entry) });
  }

  const untagged = [...listed].map(
    ([name, model]) => [name.replace(DEFAULT_TAG, ''), model] as const,
  );

  return { models: new Map(untagged), loadsOnDemand: true, server: 'ollama' };
}

function lmStudio(models: Models, page: Page): ModelList {
  for (const entry of listOf(page.data).map(objectOf)) {
    if (entry.type === 'embeddings') continue;

    models.set(stringOf(entry.id), {
      contextWindow: countOf(entry.loaded_context_length) || undefined,
      images: entry.type === 'vlm',
    });
  }

  return { models, loadsOnDemand: true, server: 'lmstudio' };
}
