import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { proxyFor } from '../../../domain/network/proxy.js';
import type { Environment } from '../../../ports/configuration.js';

/** Connections to an address, through the proxy that the environment names for it. */
export function dispatcherFor(
  url: URL,
  environment: Environment,
  timeouts: Pick<Agent.Options, 'headersTimeout' | 'bodyTimeout'> = {},
): Dispatcher {
  const proxy = proxyFor(url, environment);

  return proxy
    ? new ProxyAgent({ ...timeouts, uri: proxy.href, proxyTunnel: false })
    : new Agent(timeouts);
}
