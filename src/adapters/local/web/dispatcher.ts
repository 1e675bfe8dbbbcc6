import { rootCertificates } from 'node:tls';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { proxyFor } from '../../../domain/setup/proxy.js';
import type { Environment } from '../../../ports/configuration.js';
import { privateCertificates } from '../certificates.js';

/** Connections to an address, through the proxy that the environment names for it. */
export async function dispatcherFor(
  url: URL,
  environment: Environment,
  timeouts: Pick<Agent.Options, 'headersTimeout' | 'bodyTimeout'> = {},
): Promise<Dispatcher> {
  const proxy = proxyFor(url, environment);
  const added = await privateCertificates(environment);
  const trust = added.length > 0 ? { ca: [...rootCertificates, ...added] } : {};

  if (!proxy) return new Agent({ ...timeouts, connect: trust });

  return new ProxyAgent({
    ...timeouts,
    uri: proxy.href,
    proxyTunnel: false,
    proxyTls: trust,
    requestTls: trust,
  });
}
