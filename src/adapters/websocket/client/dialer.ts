import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { WebSocket } from 'ws';
import { Deferred, onAbort, withDeadline } from '../../../domain/base/async.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { Recent } from '../../../domain/base/recent.js';
import { oneLine } from '../../../domain/base/text/cut.js';
import { objectOf, stringOf } from '../../../domain/base/text/json.js';
import type { ListenAddress } from '../addresses.js';
import { type Greeting, GREETING_HEADER, LINK_GONE, LINK_PROTOCOL } from '../greeting.js';
import type { LinkDependencies, Wire } from '../link.js';

const KEPT_COOKIES = 32;

const FAULTS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'nothing is listening there. Start "berth serve", or check the address',
  ECONNRESET: 'the connection was closed. If the server uses TLS, the address starts with wss://',
  ENOTFOUND: 'no such host is known',
  EPROTO: 'it does not speak TLS. If it is on this machine, the address starts with ws://',
};

const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(?:VERIFY|GET_ISSUER)/;

const ADVICE: Readonly<Record<number, string>> = {
  404: 'Check the path, which is usually /acp.',
  503: 'It is stopping, or has all the connections that it takes.',
};

interface DialerOptions extends LinkDependencies {
  readonly url: URL;
  /** Asked for each socket, once it is known where that leads. */
  readonly tokenFor: (peer: ListenAddress) => Promise<string | undefined>;
}

/** Opens sockets to one server. Its failures name the host only, and repeat nothing that the server says. */
export class Dialer {
  /** By name. A balancer sets them to send a client back to the same server. */
  private readonly cookies = new Recent<string>(KEPT_COOKIES);

  constructor(private readonly options: DialerOptions) {}

  /** The socket comes paused. Rejects as `link_gone`, `unauthorized` or `unreachable`. */
  dial(greeting: Greeting, signal: AbortSignal): Promise<Wire> {
    const { clock, limits } = this.options;
    const seconds = limits.serverGreetingSeconds;
    const failure = (): Failure => this.unreachable(`it did not answer in ${seconds} s`);

    return withDeadline({ clock, ms: seconds * 1000, signal, failure }, (limited) =>
      this.open(greeting, limited),
    );
  }

  private open(greeting: Greeting, signal: AbortSignal): Promise<Wire> {
    const { url, limits } = this.options;
    const opened = new Deferred<Wire>();
    const cookie = [...this.cookies.values()].join('; ');

    const socket = new WebSocket(url, LINK_PROTOCOL, {
      headers: { [GREETING_HEADER]: JSON.stringify(greeting), ...(cookie && { cookie }) },
      maxPayload: Math.max(limits.serverFrameBytes, limits.messageBytes),
      perMessageDeflate: false,
      finishRequest: (request) =>
        request.once('socket', (raw) =>
          raw.once('connect', () => void this.authorize(request, raw).catch(opened.reject)),
        ),
    });

    socket.on('error', (error) => opened.reject(this.explain(error)));

    socket.once('unexpected-response', (request, response) => {
      this.keepCookies(response);
      opened.reject(this.refusal(response.statusCode ?? 0, request.hasHeader('authorization')));
    });

    socket.once('upgrade', (response) => {
      this.keepCookies(response);

      socket.once('open', () => {
        socket.pause();
        opened.resolve({ socket, raw: response.socket });
      });
    });

    const unlisten = onAbort(signal, () => opened.reject(signal.reason));

    opened.promise.catch(() => socket.terminate());

    return opened.promise.finally(unlisten);
  }

  private async authorize(request: ClientRequest, raw: Socket): Promise<void> {
    const { remoteAddress: host = '', remotePort: port = 0 } = raw;
    const token = await this.options.tokenFor({ host, port });
    if (request.destroyed) return;

    if (token !== undefined) request.setHeader('authorization', `Bearer ${token}`);
    request.end();
  }

  private keepCookies({ headers }: IncomingMessage): void {
    for (const line of headers['set-cookie'] ?? []) {
      const [, pair, name] = /^\s*(([^=;]+)=[^;]*)/.exec(line) ?? [];
      if (!pair || !name) continue;

      const maxAge = /;\s*max-age=(-?\d+)/i.exec(line)?.[1];
      const expires = Date.parse(/;\s*expires=([^;]+)/i.exec(line)?.[1] ?? '');
      const isOver =
        maxAge === undefined ? expires <= this.options.clock.now() : Number(maxAge) <= 0;

      if (isOver) this.cookies.delete(name);
      else this.cookies.set(name, pair);
    }
  }

  private refusal(status: number, hadToken: boolean): Failure {
    const server = `The server at ${this.options.url.host}`;

    if (status === LINK_GONE)
      return new Failure('link_gone', `${server} has ended that connection.`);

    if (status === 401) {
      const problem = hadToken ? 'refused the token' : 'needs its token';

      // A server of this home that is just starting has not yet said that it is one.
      return new Failure(
        'unauthorized',
        `${server} ${problem}. Set BERTH_TOKEN to the one that "berth serve" uses.`,
        { retryable: !hadToken },
      );
    }

    const advice = ADVICE[status] ?? 'Check the address, and that any proxy passes WebSocket on.';

    return new Failure('unreachable', `${server} answered with status ${status}. ${advice}`, {
      retryable: true,
    });
  }

  private explain(error: Error): Failure {
    const code = stringOf(objectOf(error).code);

    if (UNTRUSTED.test(code)) {
      return this.unreachable(
        'its certificate is not trusted. Name its issuer in NODE_EXTRA_CA_CERTS',
      );
    }

    if (/subprotocol/.test(error.message)) return this.unreachable('it is not "berth serve"');

    const known = FAULTS[code.startsWith('ERR_SSL_WRONG') ? 'EPROTO' : code];

    return this.unreachable(known ?? oneLine(messageOf(error), 200));
  }

  private unreachable(cause: string): Failure {
    const message = `Could not reach the server at ${this.options.url.host}: ${cause}.`;

    return new Failure('unreachable', message, { retryable: true });
  }
}
