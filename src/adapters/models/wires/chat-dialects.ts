import type { Provider } from '../../../ports/configuration.js';
import type { WireCall } from './wire.js';

/** How one server's Chat Completions are known to differ from the common form. */
export interface Dialect {
  /** The id of its preset, which also holds at another address. */
  readonly preset?: string;
  /** Where it is found under any id. */
  readonly address: RegExp;
  readonly takesCompletionTokens?: boolean;
  /** Whether it reads earlier thinking from a message's `reasoning`. */
  readonly readsReasoning?: boolean;

  /** Fields of the request that add to the common ones, or replace them. */
  fields?(call: WireCall): object;
}

const DIALECTS: readonly Dialect[] = [
  {
    address: /^https:\/\/api\.openai\.com\//,
    takesCompletionTokens: true,
    fields: ({ request }) => ({ prompt_cache_key: request.cacheKey }),
  },
  {
    preset: 'openrouter',
    address: /^https:\/\/openrouter\.ai\//,
    fields: ({ request: { reasoningEffort: effort, cacheKey }, name }) => ({
      reasoning_effort: undefined,
      reasoning: effort && { effort },
      // Keeps a session with the one upstream provider that has it cached.
      session_id: cacheKey,
      // Claude caches only when asked to. Asking here leaves the messages untouched.
      cache_control: name.includes('claude') ? { type: 'ephemeral' } : undefined,
    }),
  },
  { preset: 'ollama', address: /^https:\/\/ollama\.com\/|:11434\//, readsReasoning: true },
];

export function dialectOf({ id, baseUrl }: Provider): Dialect | undefined {
  return DIALECTS.find(({ preset, address }) => preset === id || address.test(baseUrl));
}
