import {
  type FetchLike,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { cancelled } from '../../domain/async/abort.js';
import { waitAtMost } from '../../domain/async/time.js';
import { Failure } from '../../domain/failure.js';
import type { Limits } from '../../domain/limits/index.js';
import type { ClockPort } from '../../ports/clock.js';
import type { McpServer } from '../../ports/configuration.js';
import { oversized, unreachable } from './explain.js';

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
const FAREWELL_MS = 250;

/** Passes a body on until one message in it, which in an event stream is one event, is too large. */
function bounded(
  isEventStream: boolean,
  maxBytes: number,
  onPassed: () => void,
): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  let seam = Buffer.alloc(0);

  return new TransformStream({
    transform(chunk, stream) {
      const window = Buffer.concat([seam, chunk]);
      const endsEvent =
        isEventStream && ['\n\n', '\n\r\n', '\r\r'].some((end) => window.includes(end));

      bytes = endsEvent ? chunk.length : bytes + chunk.length;
      seam = window.subarray(-2);

      if (bytes <= maxBytes || endsEvent) {
        stream.enqueue(chunk);
      } else {
        onPassed();
        stream.error(cancelled());
      }
    },
  });
}

/** The way to a server over Streamable HTTP or SSE. */
export class RemoteChannel {
  private access: HttpAccess | undefined;
  private opened: Transport | undefined;
  private isClosed = false;

  constructor(
    private readonly server: Extract<McpServer, { url: string }>,
    private readonly onLost: (cause: string) => void,
    private readonly options: RemoteChannelOptions,
  ) {}

  async transport(): Promise<Transport> {
    const { transport, headers, url: address } = this.server;

    if (!/^https?:/i.test(address) || !URL.canParse(address)) {
      throw new Failure(
        'configuration',
        'Its URL must be a valid one that starts with http:// or https://',
      );
    }

    const url = new URL(address);

    // `fetch` would refuse it too, with an error that repeats the password.
    if (url.username || url.password) {
      throw new Failure(
        'configuration',
        'Its URL holds a user name or password. Give those in an Authorization header instead',
      );
    }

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
        ? new StreamableHTTPClientTransport(url, settings)
        : // eslint-disable-next-line @typescript-eslint/no-deprecated -- many servers speak nothing newer
          new SSEClientTransport(url, settings));
  }

  async close(): Promise<void> {
    const { opened, options } = this;

    this.isClosed = true;

    if (opened instanceof StreamableHTTPClientTransport) {
      await waitAtMost(options.clock, FAREWELL_MS, opened.terminateSession());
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
