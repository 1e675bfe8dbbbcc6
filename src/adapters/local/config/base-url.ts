import type { ProviderApi } from '../../../ports/configuration.js';

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])$/i;

/** People often paste the whole endpoint. */
const ENDPOINT = /\/(?:chat\/completions|responses|messages)$/;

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

/** The form that `Provider.baseUrl` promises. */
export function baseUrlFor(api: ProviderApi, url: string): string {
  const base = url.replace(/(?<!\/)\/+$/, '').replace(ENDPOINT, '');

  return api === 'anthropic' ? base.replace(/\/v1$/, '') : base;
}
