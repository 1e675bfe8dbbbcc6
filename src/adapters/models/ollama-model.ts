import { withDeadline } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { countOf, listOf, objectOf, stringOf } from '../../domain/base/text/json.js';
import { AGENT_WINDOW, SMALL_WINDOW } from '../../domain/setup/small-window.js';
import type { ModelSettings } from '../../ports/configuration.js';
import type { ModelFacts } from './catalogue/catalogue.js';
import { type Endpoint, urlOf } from './endpoint.js';
import { getPage, loadedModels, type Page, servedModel } from './server-models.js';

/** Ollama reads the model's file for its answer, and the first request depends on it. */
const SHOW_MS = 15_000;

export interface OllamaModel extends ModelFacts {
  /** What it was trained for. Ollama gives no more, whatever it is asked for. */
  readonly largestWindow?: number;
}

/** What Ollama says a model can do, and the window to ask for. Undefined if it does not say. */
export async function showModel(
  endpoint: Endpoint,
  name: string,
  signal: AbortSignal,
): Promise<OllamaModel | undefined> {
  const { provider, clock } = endpoint;
  const failure = (): Failure => new Failure('timeout', 'It did not answer in time.');
  const deadline = { clock, signal, ms: SHOW_MS, failure };

  try {
    return await withDeadline(deadline, async (inner) => {
      const shown = await getPage(endpoint, urlOf(provider, '/api/show'), inner, { model: name });
      if (Object.keys(shown).length === 0) return undefined;

      const running = await getPage(endpoint, urlOf(provider, '/api/ps'), inner);
      const loaded = servedModel(loadedModels(new Map(), running), name)?.contextWindow;

      return { ...windowsOf(endpoint, shown, loaded), ...abilitiesOf(shown) };
    });
  } catch (error) {
    // The request that follows meets the same trouble, and explains it.
    if (signal.aborted) throw error;

    return undefined;
  }
}

function windowsOf({ provider, environment }: Endpoint, shown: Page, loaded = 0): OllamaModel {
  const facts = objectOf(shown.model_info);
  const trained = facts[`${stringOf(facts['general.architecture'])}.context_length`];
  const largestWindow = countOf(trained) || undefined;

  // A cloud model takes none of the user's memory.
  if (shown.remote_host || new URL(provider.baseUrl).hostname === 'ollama.com') {
    return { contextWindow: largestWindow, largestWindow };
  }

  const inModelfile = /^num_ctx +(\d+)/m.exec(stringOf(shown.parameters))?.[1];
  const chosen = [inModelfile, environment.OLLAMA_CONTEXT_LENGTH]
    .map(Number)
    .find((tokens) => Number.isSafeInteger(tokens) && tokens >= SMALL_WINDOW);

  // To ask for less than it is loaded with would only have it loaded again.
  return { contextWindow: Math.max(chosen ?? AGENT_WINDOW, loaded), largestWindow };
}

/** Older versions state none. */
function abilitiesOf({ capabilities }: Page): ModelSettings {
  const stated = listOf(capabilities);
  if (stated.length === 0) return {};

  return { images: stated.includes('vision'), reasoning: stated.includes('thinking') };
}
