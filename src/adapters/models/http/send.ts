import { Agent, type IncomingMessage, request, type RequestOptions } from 'node:http';
import { urlToHttpOptions } from 'node:url';
import { abortable, onAbort, reasonOf } from '../../../domain/base/async.js';
import { objectOf } from '../../../domain/base/text/json.js';
import { proxyFor } from '../../../domain/setup/proxy.js';
import type { Environment } from '../../../ports/configuration.js';
import { addressOf, POOL_OPTIONS, proxyHeaders } from './proxy.js';

export interface Network {
  /** For its proxy variables. */
  readonly environment: Environment;
  /** Reads the authorities to trust besides Node's own. */
  readonly certificates: () => Promise<readonly string[]>;
}

interface HttpRequest {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** JSON. With it the request is a POST. */
  readonly body?: string;
}

/** Shared by all sessions. Its idle sockets do not keep the process alive. */
let plainAgent: Agent | undefined;

/** Resolves with the response's head. An abort closes the connection, then or later. */
export async function send(
  network: Network,
  message: HttpRequest,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const options = await abortable(route(network, message, signal), signal);

  return attempt(options, message.body, signal, true);
}

async function route(
  network: Network,
  { url, headers, body }: HttpRequest,
  signal: AbortSignal,
): Promise<RequestOptions> {
  const proxy = proxyFor(url, network.environment);
  const direct = {
    ...urlToHttpOptions(url),
    method: body === undefined ? 'GET' : 'POST',
    headers: body === undefined ? headers : { ...headers, 'content-type': 'application/json' },
  };

  if (url.protocol === 'https:') {
    const tunnelling = { tunnelSignal: signal };

    return { ...direct, ...tunnelling, agent: await agentFor(network, proxy) };
  }

  plainAgent ??= new Agent(POOL_OPTIONS);
  if (!proxy) return { ...direct, agent: plainAgent };

  const isSecure = proxy.protocol === 'https:';

  return {
    ...direct,
    ...addressOf(proxy),
    path: url.origin + url.pathname + url.search,
    headers: { ...direct.headers, host: url.host, ...proxyHeaders(proxy) },
    agent: isSecure ? await agentFor(network) : plainAgent,
  };
}

async function agentFor(network: Network, proxy?: URL): Promise<Agent> {
  const { secureAgent } = await import('./secure-agent.js');

  return secureAgent(await network.certificates(), proxy);
}

function attempt(
  options: RequestOptions,
  body: string | undefined,
  signal: AbortSignal,
  mayRepeat: boolean,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw reasonOf(signal);

    const outgoing = request(options);
    let isAnswered = false;

    const unlisten = onAbort(signal, () => {
      outgoing.destroy();
      reject(reasonOf(signal));
    });

    outgoing.on('close', unlisten);

    outgoing.on('response', (response) => {
      isAnswered = true;
      resolve(response);
    });

    outgoing.on('error', (error) => {
      const { code } = objectOf(error);
      const isReset = code === 'ECONNRESET' || code === 'EPIPE';
      // The server closed a kept connection just as it was used again. An abort looks the same.
      const isStale = outgoing.reusedSocket && isReset && !signal.aborted;

      if (isStale && mayRepeat && !isAnswered) resolve(attempt(options, body, signal, false));
      else reject(error);
    });

    outgoing.end(body);
  });
}

/** The body as far as it came, ended early by the bound or by a broken connection. */
export function readAtMost(response: IncomingMessage, maxBytes: number): Promise<string> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let bytes = 0;

    response.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) response.destroy();
    });
    response.on('close', () => resolve(Buffer.concat(chunks).toString()));

    if (response.destroyed) resolve('');
  });
}
