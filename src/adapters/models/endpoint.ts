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
  /** The same with a new key, if a refused one can be replaced. */
  readonly renewed?: () => Promise<Endpoint>;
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
  const { versionPath = '', ignoredPath = '' } = APIS[api];
  const base = url.pathname.replace(/(?<!\/)\/+$/, '').replace(ignoredPath, '');

  url.pathname = base + (base.endsWith(versionPath) ? '' : versionPath) + pathname;
  if (query) url.search += (url.search ? '&' : '') + query;

  return url;
}

/** These describe the connection or the body, which only the sender knows. */
const FRAMING =
  /^(?:host|connection|keep-alive|upgrade|te|trailer|expect|(?:accept|transfer|content)-encoding|content-(?:length|type))$/;

function keyHeaderOf({ id, api, apiKey, keySource, keyHeader }: Provider): Record<string, string> {
  const key = apiKey?.trim();
  if (!key) return {};

  if (/[^ -~]/.test(key)) {
    throw new Failure(
      'auth_required',
      `The key for ${id} (from ${keySource}) holds a line break or another character that no key has. Copy it again, or run \`berth login\`.`,
    );
  }

  const name = keyHeader ?? APIS[api].keyHeader ?? 'authorization';

  return { [name]: name === 'authorization' ? `Bearer ${key}` : key };
}

/** `own` is what this request adds, named in lower case. The user's headers beat all others. */
export function headersOf(
  provider: Provider,
  own: Readonly<Record<string, string>> = {},
): Record<string, string> {
  if (provider.headerProblem) throw new Failure('configuration', provider.headerProblem);

  const headers: Record<string, string> = {
    'user-agent': 'berth',
    'accept-encoding': 'identity',
    ...APIS[provider.api].headers,
    ...own,
    ...keyHeaderOf(provider),
  };

  for (const [name, value] of Object.entries(provider.headers ?? {})) {
    if (name === 'anthropic-beta') headers[name] = joinLists(headers[name] ?? '', value);
    else if (!FRAMING.test(name)) headers[name] = value;
  }

  return headers;
}

function joinLists(...lists: readonly string[]): string {
  const items = lists.flatMap((list) => list.split(',')).map((item) => item.trim());

  return [...new Set(items)].filter(Boolean).join(',');
}

/** The provider's name and address for a message, without any credentials in the address. */
export function labelOf({ id, api, baseUrl }: Provider): string {
  const { origin, pathname } = new URL(baseUrl);

  return `${id} (${origin}${pathname.replace(/\/$/, '').replace(APIS[api].ignoredPath ?? '', '')})`;
}
