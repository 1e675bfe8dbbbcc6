import {
  INTERNAL_ERROR,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type RequestId,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { cancelled, waitAtMost } from '../../domain/base/async.js';
import { isFailure, messageOf } from '../../domain/base/failure.js';
import { Authorizer, type AuthorizerOptions, hasOwnAuthorization } from './authorizer.js';
import { oversized, SIGN_IN_FAILURE, unreachable } from './explain.js';
import { bounded, checkedUrl, type HttpAccess, type RemoteServer } from './http.js';

export type RemoteChannelOptions = AuthorizerOptions;

/** How long a server gets to hear that its session is over. */
const END_SESSION_MS = 250;

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1];

const BROKEN_OFF =
  'Its answer broke off. The request was not repeated, and may have had its effect';

/** Streamable HTTP that fails a request whose stream ends unanswered. The client would wait on. */
class HttpTransport extends StreamableHTTPClientTransport {
  private readonly unanswered = new Set<RequestId | undefined>();

  // The client keeps this handler when it adds its own.
  override onmessage = (message: JSONRPCMessage): void => {
    if (!('method' in message)) this.unanswered.delete(message.id);
  };

  override async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);

    const { id } = message;
    this.unanswered.add(id);

    try {
      await super.send(message, { ...options, onRequestStreamEnd: () => this.endStreamOf(id) });
    } catch (error) {
      this.unanswered.delete(id);
      throw error;
    }
  }

  private endStreamOf(id: RequestId): void {
    if (!this.unanswered.has(id)) return;

    this.onerror?.(new Error(BROKEN_OFF));
    this.onmessage({ jsonrpc: '2.0', id, error: { code: INTERNAL_ERROR, message: BROKEN_OFF } });
  }
}

/** The way to a server over Streamable HTTP or SSE. */
export class RemoteChannel {
  private access: HttpAccess | undefined;
  private opened: Transport | undefined;
  private authorizer: Authorizer | undefined;
  private isClosed = false;

  constructor(
    private readonly server: RemoteServer,
    private readonly onLost: (cause: string) => void,
    private readonly options: RemoteChannelOptions,
  ) {}

  async transport(): Promise<Transport> {
    const { transport, headers } = this.server;
    const url = checkedUrl(this.server);
    const access = (this.access = await this.options.http(url));

    if (this.isClosed) {
      await access.close();
      throw cancelled();
    }

    if (!hasOwnAuthorization(this.server)) {
      this.authorizer = new Authorizer(this.server, this.options);
    }

    const settings = {
      requestInit: { headers: { ...headers } },
      fetch: (target: string | URL, init?: RequestInit) =>
        this.fetchAuthorized(access, new URL(target), init),
    };

    return (this.opened =
      transport === 'http'
        ? new HttpTransport(url, settings)
        : // oxlint-disable-next-line typescript/no-deprecated -- many servers speak nothing newer
          new SSEClientTransport(url, settings));
  }

  async close(): Promise<void> {
    const { opened, options } = this;

    this.isClosed = true;

    if (opened instanceof HttpTransport) {
      await waitAtMost(options.clock, END_SESSION_MS, opened.terminateSession());
    }

    await opened?.close();
    await this.access?.close();
    await this.authorizer?.close();
  }

  private async fetchAuthorized(
    access: HttpAccess,
    url: URL,
    init?: RequestInit,
  ): Promise<Response> {
    if (!this.authorizer) return this.fetch(access, url, init);

    try {
      return await this.authorizer.send(url, init, (signed) => this.fetch(access, url, signed));
    } catch (error) {
      // An event source would hide the cause, and try again for ever.
      const isStream = this.server.transport === 'sse' && init?.method !== 'POST';

      if (isStream && isFailure(error, SIGN_IN_FAILURE)) this.onLost(messageOf(error));
      throw error;
    }
  }

  private async fetch(access: HttpAccess, url: URL, init?: RequestInit): Promise<Response> {
    const { mcpMessageBytes } = this.options.limits;

    const response = await access.fetch(url, init).catch((error: unknown) => {
      throw init?.signal?.aborted ? error : unreachable(url, error);
    });

    const isEventStream =
      response.ok && /event-stream/i.test(response.headers.get('content-type') ?? '');
    const limiter = bounded(isEventStream, mcpMessageBytes, () =>
      this.onLost(oversized(mcpMessageBytes)),
    );

    return new Response(response.body?.pipeThrough(limiter), response);
  }
}
