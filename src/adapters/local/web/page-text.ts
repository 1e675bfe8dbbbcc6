import { Failure } from '../../../domain/failure.js';
import type { Limits } from '../../../domain/limits/index.js';
import type { WebPage } from '../../../ports/web.js';

export type PageText = Pick<WebPage, 'text' | 'truncated'>;

const SNIFFED_BYTES = 2048;
const BINARY_TYPE = /^(?:image\/(?!svg)|audio\/|video\/|font\/|application\/(?:pdf|zip|gzip|wasm))/;
const HTML_TYPE = /^(?:text\/html|application\/xhtml)/;
const HTML_START = /^\s*<(?:!doctype html|html)/i;
const CHARSET_PARAMETER = /charset\s*=\s*["']?([\w-]+)/i;
const CHARSET_IN_MARKUP = /<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)/i;

const MARKS = [
  ['\xef\xbb\xbf', 'utf-8'],
  ['\xff\xfe', 'utf-16le'],
  ['\xfe\xff', 'utf-16be'],
] as const;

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

/** The web's own name for a label, by which `latin1` means Windows-1252. */
function encodingNamed(label: string | undefined): string | undefined {
  try {
    return label && new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}

function guessEncoding(bytes: Buffer): string {
  try {
    // As a stream, since a body that was cut off may end within a character.
    new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: true });

    return 'utf-8';
  } catch {
    return 'windows-1252';
  }
}

async function decode(bytes: Buffer, contentType: string): Promise<string> {
  const start = bytes.toString('latin1', 0, SNIFFED_BYTES);
  const isMarkup = contentType === '' || /html|xml/.test(contentType);

  const encoding =
    MARKS.find(([mark]) => start.startsWith(mark))?.[1] ??
    encodingNamed(CHARSET_PARAMETER.exec(contentType)?.[1]) ??
    encodingNamed(isMarkup ? CHARSET_IN_MARKUP.exec(start)?.[1] : undefined) ??
    guessEncoding(bytes);

  if (encoding !== 'windows-1252') return new TextDecoder(encoding).decode(bytes);

  // Node 20's own decoder garbles this one.
  const { default: iconv } = await import('iconv-lite');

  return iconv.decode(bytes, encoding);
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
