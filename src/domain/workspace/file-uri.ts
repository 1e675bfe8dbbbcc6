import { isWindowsPath, resolvePath } from './paths.js';
import type { FileView } from './view-page.js';

const LINE_RANGE = /^#L(\d{1,15})(?:[:-]L?(\d{1,15}))?$/;

const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
const encoder = new TextEncoder();

/** Escapes that are no UTF-8 stay. `decodeURIComponent` would throw for each, which is slow. */
function decodeRun(escapes: string): string {
  const digits = escapes.slice(1).split('%');
  const bytes = Uint8Array.from(digits, (pair) => parseInt(pair, 16));
  const text = decoder.decode(bytes);
  const spelt = encoder.encode(text);
  const isSame = spelt.length === bytes.length && spelt.every((byte, at) => byte === bytes[at]);

  return isSame ? text : escapes;
}

/** Some editors leave a name such as `100%` unencoded. */
export function decodeOnce(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, decodeRun);
}

function pathOf(url: URL, cwd: string): string | undefined {
  const path = decodeOnce(url.pathname);

  if (!isWindowsPath(cwd)) return url.host === '' ? path : undefined;

  return url.host === '' ? path.replace(/^\/(?=[a-z]:)/i, '') : `\\\\${url.host}${path}`;
}

/** The file and lines that a `file:` URI names. Undefined for another scheme or machine. */
export function parseFileUri(uri: string, cwd: string): FileView | undefined {
  const url = URL.canParse(uri) ? new URL(uri) : undefined;
  const given = url?.protocol === 'file:' ? pathOf(url, cwd) : undefined;
  if (!url || given === undefined || given.includes('\0')) return undefined;

  const path = resolvePath(cwd, given);
  const [, from, to = from] = LINE_RANGE.exec(url.hash) ?? [];
  if (from === undefined) return { path };

  const ends = [from, to].map((end) => Math.max(1, Number(end)));
  const line = Math.min(...ends);

  return { path, line, lines: Math.max(...ends) - line + 1 };
}

/** A `file:` URI with the same host and lines, for another path. */
export function withPath(uri: string, path: string): string {
  const url = new URL(uri);
  const names = isWindowsPath(path) ? path.replace(/^\\\\[^\\]+/, '').split('\\') : path.split('/');

  url.pathname = names.map(encodeURIComponent).join('/').replaceAll('%3A', ':');

  return url.href;
}
