import type { ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { checkServerIdentity, type SecureContext } from 'node:tls';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { withChildAbort } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import { POOL_OPTIONS, proxyHeaders } from './proxy.js';

type Target = Parameters<HttpsProxyAgent<string>['connect']>[1];

/** Reaches each server through a proxy's CONNECT, and keeps the tunnel open for reuse. */
export class TunnelAgent extends HttpsProxyAgent<string> {
  constructor(
    proxy: URL,
    private readonly secureContext: SecureContext | undefined,
  ) {
    // The library would throw on a password with a bare "%".
    super(proxy.origin, { ...POOL_OPTIONS, secureContext, headers: proxyHeaders(proxy) });

    this.protocol = 'https:';
    this.options.timeout = POOL_OPTIONS.timeout;
  }

  override connect(
    request: ClientRequest,
    target: Target & { readonly tunnelSignal: AbortSignal },
  ): Promise<Socket> {
    const { host = '', port, tunnelSignal } = target;
    let status = 0;

    request.once('proxyConnect', ({ statusCode }: { statusCode: number }) => (status = statusCode));

    // An open tunnel serves other requests too, so the signal counts only until then.
    return withChildAbort(tunnelSignal, async ({ signal }) => {
      this.connectOpts = { ...this.connectOpts, signal };

      const connecting = super.connect(request, {
        ...target,
        secureEndpoint: true,
        secureContext: this.secureContext,
        // For a server without a name, the library would check that of the proxy.
        checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
      });

      // The library's own error, for a proxy that hangs up, has no code to be known by.
      const socket = await connecting.catch((error: unknown) => {
        throw error instanceof Error && !('code' in error) ? coded(error, 'ECONNRESET') : error;
      });

      if (Number.isNaN(status)) throw coded(new Error('No HTTP came back.'), 'EPROTO');

      // The library would pass a refusal on as the server's own answer.
      if (status !== 200) throw refusal(this.proxy, `${host}:${port}`, status);

      return socket;
    });
  }
}

function coded(error: Error, code: string): Error {
  return Object.assign(error, { code });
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
