import { readFileSync } from 'node:fs';
import { request as plainRequest } from 'node:http';
import { Agent, type RequestOptions, request as secureRequest } from 'node:https';
import { isIP, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect, createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { onAbort } from '../../../domain/base/async.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { type Network, POOL_OPTIONS } from './pool.js';
import { addressOf, proxyHeaders } from './proxy.js';

/** Shared by all sessions: one for each proxy and set of trusted certificates. */
const agents = new Map<string, Agent>();

export function secureAgent(network: Network, proxy?: URL): Agent {
  const certificates = privateCertificates(network);
  const key = [proxy?.href, ...certificates].join('\n');
  let agent = agents.get(key);

  if (!agent) {
    const secureContext =
      certificates.length > 0
        ? createSecureContext({ ca: [...rootCertificates, ...certificates] })
        : undefined;

    agent = proxy
      ? new TunnelAgent(proxy, secureContext)
      : new Agent({ ...POOL_OPTIONS, secureContext });
    agents.set(key, agent);
  }

  return agent;
}

/** Read for each request, so that a file that has been mended counts at once. */
function privateCertificates({ environment, logger }: Network): string[] {
  return [environment.NODE_EXTRA_CA_CERTS, environment.SSL_CERT_FILE].flatMap((path) => {
    try {
      return path ? [readFileSync(path, 'utf8')] : [];
    } catch (error) {
      logger.log('warn', 'A certificate file could not be read', { cause: messageOf(error) });

      return [];
    }
  });
}

/** Reaches each server through a proxy's CONNECT, and keeps the tunnel open for reuse. */
class TunnelAgent extends Agent {
  constructor(
    private readonly proxy: URL,
    private readonly secureContext: SecureContext | undefined,
  ) {
    super(POOL_OPTIONS);
  }

  override createConnection(
    options: RequestOptions & { readonly tunnelSignal?: AbortSignal },
    connected: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const { proxy, secureContext } = this;
    const host = options.host ?? '';
    const authority = `${isIP(host) === 6 ? `[${host}]` : host}:${options.port ?? 443}`;

    const tunnel = (proxy.protocol === 'https:' ? secureRequest : plainRequest)({
      ...addressOf(proxy),
      method: 'CONNECT',
      path: authority,
      headers: { host: authority, ...proxyHeaders(proxy) },
      agent: proxy.protocol === 'https:' ? new Agent({ secureContext }) : false,
    });

    if (options.tunnelSignal) {
      const unlisten = onAbort(options.tunnelSignal, () => tunnel.destroy());
      tunnel.on('close', unlisten);
    }

    tunnel.on('error', (error) => connected(error, new Socket()));

    tunnel.on('connect', ({ statusCode = 0 }, socket) => {
      if (statusCode !== 200) {
        connected(refusal(proxy, authority, statusCode), socket.destroy());
        return;
      }

      socket.setNoDelay();
      connected(null, connect({ socket, host, servername: options.servername, secureContext }));
    });

    tunnel.end();
  }
}

function refusal(proxy: URL, authority: string, status: number): Failure {
  const retryable = status >= 500;
  const remedy =
    status === 407
      ? 'Give it a user and password, as in HTTPS_PROXY=http://user:password@host:port.'
      : 'Check HTTPS_PROXY, or add the host to NO_PROXY.';

  return new Failure(
    retryable ? 'model_unavailable' : 'model_rejected',
    `The proxy ${proxy.host} refused to connect to ${authority} (status ${status}). ${remedy}`,
    { retryable },
  );
}
