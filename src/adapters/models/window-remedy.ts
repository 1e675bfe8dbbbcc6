import { AGENT_WINDOW } from '../../domain/setup/small-window.js';
import type { Provider } from '../../ports/configuration.js';
import type { OllamaModel } from './ollama-model.js';

const ENOUGH = `${AGENT_WINDOW} or more`;
const ANOTHER_MODEL = 'Choose a model with a larger window.';

const BY_SERVER = new Map([
  [
    'ollama',
    `Start Ollama with OLLAMA_CONTEXT_LENGTH set to ${ENOUGH}, or give the provider "api": "ollama" in config.json, with which Berth asks for a window itself.`,
  ],
  ['lmstudio', `Load the model in LM Studio with a context length of ${ENOUGH}.`],
  ['llamacpp', `Start llama.cpp with -c ${ENOUGH}, for each slot that -np gives it.`],
  ['vllm', `Start vLLM with --max-model-len ${ENOUGH}.`],
]);

/** How the user gets a larger window. `server` is the program that was recognised, if any. */
export function windowRemedy(
  provider: Provider,
  name: string,
  served: OllamaModel,
  server = provider.id,
): string {
  const configured = provider.models[name]?.contextWindow ?? Infinity;
  const setting = `the model's "contextWindow" in config.json to ${ENOUGH}`;
  const most = provider.api === 'ollama' ? served.largestWindow : served.contextWindow;

  if (configured < Math.min(AGENT_WINDOW, most ?? Infinity)) {
    return `Raise ${setting}, if the server can hold that.`;
  }

  if (provider.api === 'ollama' || !provider.isSelfHosted) return ANOTHER_MODEL;

  const remedy = BY_SERVER.get(server) ?? `Raise the server's context length to ${ENOUGH}.`;

  return configured < AGENT_WINDOW ? `${remedy} Also raise ${setting}.` : remedy;
}
