import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import type { PageText } from '../../../ports/web.js';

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
export function checkIsText(url: URL, contentType: string): void {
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
