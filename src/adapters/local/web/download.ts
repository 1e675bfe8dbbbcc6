import { isUtf8 } from 'node:buffer';
import { unescape } from 'node:querystring';
import type { Readable, Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import type { Dispatcher } from 'undici';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import type { Environment } from '../../../ports/configuration.js';
import type { PageText, WebResponse } from '../../../ports/web.js';
import { dispatcherFor } from './dispatcher.js';

const SNIFFED_BYTES = 2048;
const BINARY_TYPE = /^(?:image\/(?!svg)|audio\/|video\/|font\/|application\/(?:pdf|zip|gzip|wasm))/;
const HTML_TYPE = /^(?:text\/html|application\/xhtml)/;
const HTML_START = /^\s*<(?:!doctype html|html)/i;
const CHARSET_PARAMETER = /charset\s*=\s*["']?([\w-]+)/i;

function notText(url: URL, contentType: string): Failure {
  return new Failure(
    'fetch_failed',
    `${url.href} is not text (${contentType || 'no type given'}). Download it with a command instead.`,
  );
}

/** Refuses by its type what is plainly not worth downloading. */
function checkIsText(url: URL, contentType: string): void {
  if (BINARY_TYPE.test(contentType)) throw notText(url, contentType);
}

async function decode(bytes: Buffer, contentType: string): Promise<string> {
  const { getEncoding } = await import('encoding-sniffer/sniffer');
  const isMarkup = contentType === '' || /html|xml/.test(contentType);

  const encoding = getEncoding(bytes, {
    transportLayerEncodingLabel: CHARSET_PARAMETER.exec(contentType)?.[1],
    defaultEncoding: 'utf-8',
    // Other text may quote markup. Of that, only a byte-order mark is looked at.
    maxBytes: isMarkup ? SNIFFED_BYTES : 0,
  });

  return legacyHookDecode(bytes, encoding);
}

/** A body as text for a model. Throws if it is binary. */
export async function pageText(
  bytes: Buffer,
  contentType: string,
  url: URL,
  limits: Limits,
): Promise<PageText> {
  const text = await decode(bytes, contentType);
  if (text.slice(0, SNIFFED_BYTES).includes('\0')) throw notText(url, contentType);

  const isHtml = contentType === '' ? HTML_START.test(text) : HTML_TYPE.test(contentType);
  if (!isHtml) return { text, truncated: false };

  const { htmlToMarkdown } = await import('./html-to-markdown.js');

  return htmlToMarkdown(text, url, limits);
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

const HEADERS = {
  accept: 'text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5',
  'accept-encoding': 'gzip, br',
  'user-agent': 'Berth (coding agent)',
};

interface Body {
  readonly bytes: Buffer;
  readonly truncated: boolean;
}

/** Stops reading at the limit, so that neither an endless body nor a bomb costs more. */
async function readUpTo(stream: AsyncIterable<Buffer>, limit: number): Promise<Body> {
  const chunks: Buffer[] = [];
  let size = 0;

  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) break;
  }

  return { bytes: Buffer.concat(chunks, Math.min(size, limit)), truncated: size > limit };
}

/** These give what they can of input that was cut off. */
function decompressorFor(encoding: string): Transform | undefined {
  // Some servers take the header for a place to name the character set.
  if (['', 'identity', 'none', 'utf-8'].includes(encoding)) return undefined;

  if (/^(?:x-)?gzip$|^deflate$/.test(encoding)) {
    return createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
  }
  if (encoding === 'br') {
    return createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH });
  }

  throw new Error(`the server used the unknown compression ${JSON.stringify(encoding)}`);
}

/** The start of a body, at most `limit` bytes both as sent and as decompressed. */
export async function readBody(stream: Readable, encoding: string, limit: number): Promise<Body> {
  const decompressor = decompressorFor(encoding.trim().toLowerCase());
  const sent = await readUpTo(stream, limit);
  if (!decompressor) return sent;

  const { bytes, truncated } = await readUpTo(decompressor.end(sent.bytes), limit);

  return { bytes, truncated: truncated || sent.truncated };
}

function headersFor({ username, password }: URL): Record<string, string> {
  if (!username && !password) return HEADERS;

  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`);

  return { ...HEADERS, authorization: `Basic ${credentials.toString('base64')}` };
}

/** Headers arrive as Latin-1, but servers that leave an address unescaped send it as UTF-8. */
function asUtf8(header: string): string {
  const bytes = Buffer.from(header, 'latin1');

  return isUtf8(bytes) ? bytes.toString() : header;
}

async function readResponse(
  { statusCode, headers, body }: Dispatcher.ResponseData,
  url: URL,
  limits: Limits,
): Promise<WebResponse> {
  const header = (name: string): string => [headers[name] ?? ''].flat()[0] ?? '';

  // A body that is left unread reports its abort as an error.
  body.on('error', () => undefined);

  if (REDIRECTS.has(statusCode) && header('location')) {
    return { type: 'redirect', location: asUtf8(header('location')) };
  }

  const contentType = header('content-type').toLowerCase();
  checkIsText(url, contentType);

  const read = await readBody(body, header('content-encoding'), limits.fetchBytes);
  const page = await pageText(read.bytes, contentType, url, limits);

  return {
    type: 'page',
    status: statusCode,
    text: page.text,
    truncated: read.truncated || page.truncated,
  };
}

function explain(url: URL, error: unknown): Failure {
  if (error instanceof Failure) return error;

  // Trying several addresses of one host fails with a list of errors and no message.
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  const advice = /certificate/i.test(reason)
    ? 'If a private authority signed it, name that in NODE_EXTRA_CA_CERTS.'
    : 'Check the address, the network and any proxy variables.';

  return new Failure('fetch_failed', `Could not fetch ${url.href}: ${reason}. ${advice}`, {
    cause: error,
  });
}

/** One GET request, on a connection that ends with it. */
export async function download(
  url: URL,
  environment: Environment,
  limits: Limits,
  signal: AbortSignal,
): Promise<WebResponse> {
  let dispatcher: Dispatcher | undefined;

  try {
    signal.throwIfAborted();
    dispatcher = await dispatcherFor(url, environment);

    const response = await dispatcher.request({
      method: 'GET',
      origin: url.origin,
      path: url.pathname + url.search,
      headers: headersFor(url),
      signal,
    });

    return await readResponse(response, url, limits);
  } catch (error) {
    throw explain(url, error);
  } finally {
    await dispatcher?.destroy();
  }
}
