// What self-hosted servers have said about their models. All sessions of a process share it, so
// that opening a session costs no request.
import { abortable, withDeadline } from '../../domain/base/async.js';
import { Failure, isFailure, messageOf } from '../../domain/base/failure.js';
import type { Provider } from '../../ports/configuration.js';
import type { Endpoint } from './endpoint.js';
import { listModels, type ModelList, overChat, servedModel } from './server-models.js';

/** A server that did not answer in time is left alone for this long. */
const PAUSE_MS = 60_000;

interface Entry {
  list?: ModelList;
  asking?: Promise<void>;
  pausedUntil?: number;
  isStale?: boolean;
}

const entries = new Map<string, Entry>();

/** Ollama is asked in another way on its own API. */
function keyOf({ api, baseUrl }: Provider): string {
  return api === 'ollama' ? `ollama ${baseUrl}` : baseUrl;
}

export function knownModelList(provider: Provider): ModelList | undefined {
  return entries.get(keyOf(provider))?.list;
}

/** The `ollama` preset may lead to a proxy that passes on only Chat Completions. */
export function asServed(provider: Provider): Provider {
  const isProxied = provider.id === 'ollama' && knownModelList(provider)?.isNative === false;

  return isProxied ? overChat(provider) : provider;
}

/** Has the next `refreshModelList` ask again. Until then the old answer stands. */
export function expireModelList(provider: Provider): void {
  const entry = entries.get(keyOf(provider));
  if (entry) entry.isStale = true;
}

/** Asks the server unless it has said all that it can about the model. Rejects only on abort. */
export async function refreshModelList(
  endpoint: Endpoint,
  name: string,
  signal: AbortSignal,
): Promise<void> {
  const entry = entries.get(keyOf(endpoint.provider)) ?? {};
  entries.set(keyOf(endpoint.provider), entry);

  if (isSettled(entry, name) || endpoint.clock.now() < (entry.pausedUntil ?? 0)) return;

  entry.asking ??= ask(endpoint, entry).finally(() => (entry.asking = undefined));
  await abortable(entry.asking, signal);
}

function isSettled({ list, isStale }: Entry, name: string): boolean {
  if (!list || isStale) return false;

  return !list.loadsOnDemand || servedModel(list, name)?.contextWindow !== undefined;
}

async function ask(endpoint: Endpoint, entry: Entry): Promise<void> {
  const { clock, limits, logger, provider } = endpoint;
  const deadline = {
    clock,
    ms: limits.modelListSeconds * 1000,
    // Other sessions may be waiting for the same answer, so no one of them can cancel it.
    signal: new AbortController().signal,
    failure: () => new Failure('timeout', 'It did not answer in time.'),
  };

  try {
    entry.list = await withDeadline(deadline, (signal) => listModels(endpoint, signal));
    entry.isStale = false;
  } catch (error) {
    if (isFailure(error, 'timeout')) entry.pausedUntil = clock.now() + PAUSE_MS;

    logger.log('debug', `${provider.id} did not list its models`, { cause: messageOf(error) });
  }
}
