// What the traffic to a server and to its authorization server share.
import type { FetchLike } from '@modelcontextprotocol/client';
import { cancelled, reasonOf } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { MIB } from '../../domain/base/limits.js';
import type { McpServer } from '../../ports/configuration.js';
import { unreachable } from './explain.js';

export type RemoteServer = Extract<McpServer, { url: string }>;

/** A way to one host, with connections of its own. */
export interface HttpAccess {
  readonly fetch: FetchLike;

  close(): Promise<void>;
}

export type Http = (url: URL) => Promise<HttpAccess>;

const EVENT_END = /\r?\n\r?\n|\r\r/;

/** Metadata and tokens take a few kilobytes. */
const LARGEST_DOCUMENT = MIB;

/** Passes a body on until one message in it, which in an event stream is one event, is too large. */
export function bounded(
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
export function checkedUrl({ url: address, headers }: RemoteServer): URL {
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

/**
 * Gives the work a `fetch` for OAuth's documents and tokens. Those may be on any host, so each
 * request picks its own proxy, and only the server itself gets the headers of its entry.
 */
export async function withOAuthFetch<T>(
  server: RemoteServer,
  http: Http,
  signal: AbortSignal,
  work: (fetch: FetchLike) => Promise<T>,
): Promise<T> {
  const { origin } = checkedUrl(server);
  const accesses: HttpAccess[] = [];

  const fetch: FetchLike = async (target, init = {}) => {
    const url = new URL(target);
    const headers = new Headers(url.origin === origin ? server.headers : {});
    const body = init.body instanceof URLSearchParams ? init.body.toString() : init.body;
    const access = await http(url);

    accesses.push(access);
    new Headers(init.headers).forEach((value, name) => headers.set(name, value));

    const response = await access
      .fetch(url, { ...init, headers, body, signal, redirect: 'manual' })
      .catch((error: unknown) => {
        throw signal.aborted ? reasonOf(signal) : unreachable(url, error);
      });

    const limiter = bounded(false, LARGEST_DOCUMENT, () => {
      throw new Failure('mcp_failed', `${url.origin} sent more than ${LARGEST_DOCUMENT} bytes`);
    });

    return new Response(response.body?.pipeThrough(limiter), response);
  };

  try {
    return await work(fetch);
  } finally {
    await Promise.all(accesses.map((access) => access.close()));
  }
}
