import { MIB } from '../../../domain/base/limits.js';
import type { ProviderApi } from '../../../ports/configuration.js';
import type { Wire } from './wire.js';

/** What has to be known of an API without loading its wire. */
interface Api {
  readonly load: () => Promise<Wire>;
  /** What a base URL should lead to, in words for an error message. */
  readonly address: string;
  /** The version in its paths, if base URLs leave that out. */
  readonly versionPath?: string;
  /** An end of base URLs that its own paths do not start from. */
  readonly ignoredPath?: RegExp;
  readonly headers?: Readonly<Record<string, string>>;
  /** The header that holds the bare key. Without one, the key is a bearer token. */
  readonly keyHeader?: string;
  readonly maxImageBytes: number;
  readonly maxImages: number;
  /** What one request may hold, less some room for its text. */
  readonly maxTotalImageBytes: number;
}

export const APIS: Readonly<Record<ProviderApi, Api>> = {
  anthropic: {
    load: async () => (await import('./anthropic.js')).anthropic,
    address: "Anthropic's Messages API, without /v1",
    versionPath: '/v1',
    headers: { 'anthropic-version': '2023-06-01' },
    keyHeader: 'x-api-key',
    maxImageBytes: 5 * MIB,
    maxImages: 100,
    maxTotalImageBytes: 24 * MIB,
  },
  google: {
    load: async () => (await import('./google.js')).google,
    address: "Google's Gemini API, usually ending in /v1beta",
    keyHeader: 'x-goog-api-key',
    maxImageBytes: 18 * MIB,
    maxImages: 900,
    maxTotalImageBytes: 18 * MIB,
  },
  ollama: {
    load: async () => (await import('./ollama.js')).ollama,
    address: 'an Ollama server, such as http://127.0.0.1:11434',
    ignoredPath: /\/(?:v1|api)$/,
    maxImageBytes: 20 * MIB,
    maxImages: 500,
    maxTotalImageBytes: 40 * MIB,
  },
  'openai-chat': {
    load: async () => (await import('./chat.js')).chat,
    address: 'a Chat Completions API, usually ending in /v1',
    maxImageBytes: 20 * MIB,
    maxImages: 500,
    maxTotalImageBytes: 40 * MIB,
  },
  'openai-responses': {
    load: async () => (await import('./responses.js')).responses,
    address: "OpenAI's Responses API, usually ending in /v1",
    maxImageBytes: 20 * MIB,
    maxImages: 500,
    maxTotalImageBytes: 40 * MIB,
  },
};

/** Even a repeated `import()` goes through the module loader, which every request would feel. */
const loaded = new Map<ProviderApi, Wire>();

/** A wire that is not in use is never loaded. */
export async function loadWire(api: ProviderApi): Promise<Wire> {
  const wire = loaded.get(api) ?? (await APIS[api].load());
  loaded.set(api, wire);

  return wire;
}
