import { rootCertificates } from 'node:tls';
import { Agent, type Dispatcher, fetch, ProxyAgent } from 'undici';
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

interface StreamingAccess {
  readonly fetch: (url: string | URL, init?: RequestInit) => Promise<Response>;

  close(): Promise<void>;
}

/** A `fetch` for one host that honours proxy variables, and whose responses may idle for ever. */
export async function streamingAccess(
  host: URL,
  environment: Environment,
): Promise<StreamingAccess> {
  const dispatcher = await dispatcherFor(host, environment, { headersTimeout: 0, bodyTimeout: 0 });

  return {
    async fetch(url, { method, headers, body, signal, redirect } = {}) {
      const response = await fetch(url, {
        method,
        signal,
        redirect,
        dispatcher,
        headers: [...new Headers(headers)],
        body: typeof body === 'string' ? body : undefined,
      });

      const { status, statusText } = response;

      return new Response(response.body, { status, statusText, headers: [...response.headers] });
    },

    close: () => dispatcher.destroy(),
  };
}
