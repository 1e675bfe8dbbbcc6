import {
  type FetchLike,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type RequestId,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { cancelled, waitAtMost } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import type { ClockPort } from '../../ports/clock.js';
import type { McpServer } from '../../ports/configuration.js';
import { oversized, unreachable } from './explain.js';

type RemoteServer = Extract<McpServer, { url: string }>;

/** A way to one host, with connections of its own. */
export interface HttpAccess {
  readonly fetch: FetchLike;

  close(): Promise<void>;
}

export interface RemoteChannelOptions {
  readonly http: (url: URL) => Promise<HttpAccess>;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** How long a server gets to hear that its session is over. */
const END_SESSION_MS = 250;

const EVENT_END = /\r?\n\r?\n|\r\r/;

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

/** Passes a body on until one message in it, which in an event stream is one event, is too large. */
function bounded(
  isEventStream: boolean,
  maxBytes: number,
  onPassed: () => void,
): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  // The last two bytes of the open message, which may be the start of its end.
  let seam = '';

  return new TransformStream({
    transform(chunk, stream) {
      const text = seam + Buffer.from(chunk).toString('latin1');
      const pieces = isEventStream ? text.split(EVENT_END) : [text];
      const earlier = bytes - seam.length;
      const sizes = pieces.map(({ length }, index) => (index === 0 ? earlier + length : length));

      bytes = sizes.at(-1) ?? 0;
      seam = pieces.at(-1)?.slice(-2) ?? '';

      if (sizes.every((size) => size <= maxBytes)) {
        stream.enqueue(chunk);
      } else {
        onPassed();
        stream.error(cancelled());
      }
    },
  });
}

/** `fetch` would refuse the same mistakes, with errors that explain nothing or repeat a secret. */
function checkedUrl({ url: address, headers }: RemoteServer): URL {
  const mistake = (message: string): Failure => new Failure('configuration', message);

  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    throw mistake('Its URL must be a valid one that starts with http:// or https://');
  }

  const url = new URL(address);

  if (url.username || url.password) {
    throw mistake(
      'Its URL holds a user name or password. Give those in an Authorization header instead',
    );
  }

  for (const [name, value] of Object.entries(headers)) {
    if (/[^\t -\xff]/.test(value.trim())) {
      throw mistake(
        `Its header "${name}" holds a line break or another character that cannot be sent. Copy it again`,
      );
    }
  }

  return url;
}

/** The way to a server over Streamable HTTP or SSE. */
export class RemoteChannel {
  private access: HttpAccess | undefined;
  private opened: Transport | undefined;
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

    const settings = {
      requestInit: { headers: { ...headers } },
      fetch: (target: string | URL, init?: RequestInit) =>
        this.fetch(access, new URL(target), init),
    };

    return (this.opened =
      transport === 'http'
        ? new HttpTransport(url, settings)
        : // eslint-disable-next-line @typescript-eslint/no-deprecated -- many servers speak nothing newer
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
