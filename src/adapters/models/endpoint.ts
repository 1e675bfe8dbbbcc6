import { Failure } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Provider } from '../../ports/configuration.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { Network } from './http/send.js';
import { APIS } from './wires/apis.js';

/** A provider, and all that it takes to talk to it. */
export interface Endpoint extends Network {
  readonly provider: Provider;
  readonly clock: ClockPort;
  readonly logger: LoggerPort;
  readonly limits: Limits;
  readonly secrets: readonly string[];
}

/** A provider is asked at the same address step after step. */
const latestUrls = new WeakMap<Provider, { readonly path: string; readonly url: URL }>();

/** A path below the provider's base URL, whose own query is kept. */
export function urlOf(provider: Provider, path: string): Readonly<URL> {
  const latest = latestUrls.get(provider);
  const url = latest?.path === path ? latest.url : parseUrl(provider, path);

  latestUrls.set(provider, { path, url });

  return url;
}

function parseUrl({ id, api, baseUrl }: Provider, path: string): URL {
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new Failure(
      'configuration',
      `The base URL of ${id} is not a web address. Write it in full, starting with http:// or https://.`,
    );
  }

  const url = new URL(baseUrl);
  const [pathname = '', query] = path.split('?');
  const base = url.pathname.replace(/(?<!\/)\/+$/, '');
  const { versionPath = '' } = APIS[api];

  url.pathname = base + (base.endsWith(versionPath) ? '' : versionPath) + pathname;
  if (query) url.search += (url.search ? '&' : '') + query;

  return url;
}

export function headersOf({ id, api, apiKey, keySource }: Provider): Record<string, string> {
  const key = apiKey?.trim();
  const { keyHeader, headers: own } = APIS[api];
  const headers = { 'user-agent': 'berth', 'accept-encoding': 'identity', ...own };

  if (!key) return headers;

  if (/[^ -~]/.test(key)) {
    throw new Failure(
      'auth_required',
      `The key for ${id} (from ${keySource}) holds a line break or another character that no key has. Copy it again, or run \`berth login\`.`,
    );
  }

  if (keyHeader) return { ...headers, [keyHeader]: key };

  return { ...headers, authorization: `Bearer ${key}` };
}

/** The provider's name and address for a message, without any credentials in the address. */
export function labelOf({ id, baseUrl }: Provider): string {
  const { origin, pathname } = new URL(baseUrl);

  return `${id} (${origin}${pathname.replace(/\/$/, '')})`;
}
