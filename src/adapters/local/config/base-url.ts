import type { Preset } from '../../../domain/setup/presets.js';
import type { ProviderApi } from '../../../ports/configuration.js';

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])$/i;

/** People often paste the whole endpoint. */
const ENDPOINT = /\/(?:chat\/completions|responses|messages|(?<=\/api\/)chat)$/;

/** The root or native API of Ollama or LM Studio themselves. A proxy for them may serve any path. */
const OWN_ADDRESS = /^(\w+:\/\/(?:[^/]+:(?:11434|1234)|ollama\.com))(?:\/api)?$/;

export const URL_ADVICE = 'an http:// or https:// address, such as http://127.0.0.1:8080/v1';

export function isLoopback(url: string): boolean {
  return LOOPBACK.test(new URL(url).hostname);
}

/** The address with its scheme, which only this machine's may leave out. Undefined if it is none. */
export function httpUrl(text: string): string | undefined {
  const url = text.trim();
  if (/^https?:\/\//i.test(url)) return URL.canParse(url) ? url : undefined;

  const local = `http://${url}`;

  return URL.canParse(local) && isLoopback(local) ? local : undefined;
}

/** The form that `Provider.baseUrl` promises. A query, as Azure's addresses have, stays. */
export function baseUrlFor(api: ProviderApi, url: string, preset: Preset | undefined): string {
  const [address = ''] = url.split('?', 1);
  const query = url.slice(address.length);
  const base = address.replace(/(?<!\/)\/+$/, '').replace(ENDPOINT, '');

  if (api === 'anthropic') return base.replace(/\/v1$/, '') + query;
  if (!preset?.isBelowV1) return base + query;

  return base.replace(OWN_ADDRESS, '$1/v1') + query;
}
