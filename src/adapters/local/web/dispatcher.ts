import { type Agent, type Dispatcher, EnvHttpProxyAgent } from 'undici';
import { Failure } from '../../../domain/failure.js';
import type { Environment } from '../../../ports/configuration.js';

/** Connections to an address, through the proxy that the environment names for it. */
export function dispatcherFor(
  url: URL,
  environment: Environment,
  timeouts: Pick<Agent.Options, 'headersTimeout' | 'bodyTimeout'> = {},
): Dispatcher {
  const variable = (name: string): string =>
    (environment[name] || environment[name.toUpperCase()] || '').trim();

  const named = variable(`${url.protocol.slice(0, -1)}_proxy`) || variable('all_proxy');
  const proxy = named === '' || named.includes('://') ? named : `http://${named}`;

  if (proxy !== '' && !URL.canParse(proxy)) {
    throw new Failure(
      'configuration',
      'HTTP_PROXY, HTTPS_PROXY or ALL_PROXY does not name a proxy. Set it to http://host:port.',
    );
  }

  // All three are always given, or the library would read this process's own variables.
  return new EnvHttpProxyAgent({
    ...timeouts,
    httpProxy: proxy,
    httpsProxy: '',
    noProxy: variable('no_proxy'),
    proxyTunnel: false,
  });
}
