import { fetch } from 'undici';
import type { Environment } from '../../../ports/configuration.js';
import { dispatcherFor } from './dispatcher.js';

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
