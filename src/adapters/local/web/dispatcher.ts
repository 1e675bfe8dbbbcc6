import { readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { proxyFor } from '../../../domain/setup/proxy.js';
import type { Environment } from '../../../ports/configuration.js';

function certificatesIn(path: string | undefined): string[] {
  try {
    return path ? [readFileSync(path, 'utf8')] : [];
  } catch {
    // A request that needed them fails, and names the variable.
    return [];
  }
}

/** Node itself reads only the process's variable, and a shared host has each client's own. */
function trustOf({ NODE_EXTRA_CA_CERTS, SSL_CERT_FILE }: Environment): { ca?: string[] } {
  const added = [NODE_EXTRA_CA_CERTS, SSL_CERT_FILE].flatMap(certificatesIn);

  return added.length > 0 ? { ca: [...rootCertificates, ...added] } : {};
}

/** Connections to an address, through the proxy that the environment names for it. */
export function dispatcherFor(
  url: URL,
  environment: Environment,
  timeouts: Pick<Agent.Options, 'headersTimeout' | 'bodyTimeout'> = {},
): Dispatcher {
  const proxy = proxyFor(url, environment);
  const trust = trustOf(environment);

  if (!proxy) return new Agent({ ...timeouts, connect: trust });

  return new ProxyAgent({
    ...timeouts,
    uri: proxy.href,
    proxyTunnel: false,
    proxyTls: trust,
    requestTls: trust,
  });
}
