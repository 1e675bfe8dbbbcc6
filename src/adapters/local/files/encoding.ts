// Berth guesses no encoding: text is what its byte-order mark says, else what is named, else UTF-8.
import { isAscii, isUtf8 } from 'node:buffer';
import {
  getBOMEncoding,
  legacyHookDecode,
  normalizeEncoding,
  TextDecoder,
} from '@exodus/bytes/encoding.js';
import { createMultibyteEncoder } from '@exodus/bytes/multi-byte.js';
import { createSinglebyteEncoder } from '@exodus/bytes/single-byte.js';
import { Failure } from '../../../domain/base/failure.js';
import { wouldGarble } from '../../../domain/workspace/file-failures.js';
import { BYTE_ORDER_MARK, REPLACEMENT_CHARACTER } from '../../../domain/workspace/line-endings.js';
import type { SavedText } from '../../../ports/local-disk.js';

/** Names that models know from other languages, and that the web's standard lacks or reads otherwise. */
const ALIASES = new Map([
  ['ascii', 'utf-8'],
  ['us-ascii', 'utf-8'],
  ['utf-8-sig', 'utf-8'],
  ['utf-16-le', 'utf-16le'],
  ['utf-16-be', 'utf-16be'],
  ['latin-1', 'latin1'],
  ['cp932', 'shift_jis'],
  ['cp936', 'gbk'],
  ['cp949', 'euc-kr'],
  ['cp950', 'big5'],
]);

const MULTI_BYTE = /^(?:big5|euc-|gb|iso-2022|shift_jis)/;

/** In an unknown encoding, the byte after others that are not ASCII may be part of a character. */
const RUN_AND_NEXT = /(\P{ASCII}+.?)/su;
const LINE = /([^\n]+)/;

function encodingOf(bytes: Uint8Array, named = 'utf-8'): string {
  const label = named.toLowerCase().replaceAll('_', '-');
  const encoding =
    getBOMEncoding(bytes) ??
    normalizeEncoding(ALIASES.get(label) ?? label) ??
    normalizeEncoding(named);
  if (encoding && encoding !== 'replacement') return encoding;

  throw new Failure(
    'invalid_input',
    `The encoding ${JSON.stringify(named)} is unknown. Name one of the web's, such as windows-1252, shift_jis or utf-16le, or convert the file with iconv.`,
  );
}

/** Undefined if the encoding lacks one of the characters. */
function bytesOf(text: string, encoding: string): Buffer | undefined {
  if (encoding === 'utf-8') return Buffer.from(text);
  if (encoding === 'utf-16le') return Buffer.from(text, 'utf16le');
  if (encoding === 'utf-16be') return Buffer.from(text, 'utf16le').swap16();

  const create = MULTI_BYTE.test(encoding) ? createMultibyteEncoder : createSinglebyteEncoder;

  try {
    return Buffer.from(create(encoding)(text));
  } catch {
    return undefined;
  }
}

function marked({ text, hasMark }: SavedText): string {
  return hasMark ? BYTE_ORDER_MARK + text : text;
}

export function decode(bytes: Buffer, named?: string): SavedText {
  const encoding = encodingOf(bytes, named);
  const text = legacyHookDecode(bytes, encoding);
  const saved = { text, encoding, hasMark: getBOMEncoding(bytes) !== null };
  const isLossy =
    text.includes(REPLACEMENT_CHARACTER) && !bytesOf(marked(saved), encoding)?.equals(bytes);

  return isLossy ? { ...saved, isLossy } : saved;
}

/** Decodes a file piece by piece, for showing only. A piece may end within a character. */
export function pieceDecoder(first: Buffer, named?: string): (piece: Buffer) => string {
  const decoder = new TextDecoder(encodingOf(first, named));

  return (piece) => decoder.decode(piece, { stream: true });
}

function encode(path: string, text: string, encoding: string): Buffer {
  const bytes = bytesOf(text, encoding);
  if (bytes) return bytes;

  const missing = [...new Set(text)].find((character) => !bytesOf(character, encoding));

  throw new Failure(
    'unencodable_text',
    `${path} was not changed: ${encoding} has no ${JSON.stringify(missing)}. Use another character or an escape, or convert the file first.`,
  );
}

/**
 * For bytes that encoding their own text would not give back: those that do not fit, and characters
 * that an encoding has twice. The pieces that hold them are copied, and so must be left as they are.
 */
function keepingPieces(path: string, old: Buffer, saved: SavedText, text: string): Buffer {
  const { encoding } = saved;
  const piece = encoding === 'utf-8' ? RUN_AND_NEXT : LINE;
  const raw = old.toString('latin1').split(piece);
  const originals = new Map<string, Buffer[]>();

  // Backwards, so that popping gives pieces that read alike in their order.
  for (const [index, shown] of [...marked(saved).split(piece).entries()].reverse()) {
    const alike = originals.get(shown) ?? [];

    originals.set(shown, alike);
    alike.push(Buffer.from(raw[index] ?? '', 'latin1'));
  }

  const wanted = marked({ ...saved, text }).split(piece);
  const bytes = Buffer.concat(
    wanted.map((shown) => originals.get(shown)?.pop() ?? bytesOf(shown, encoding) ?? Buffer.of()),
  );

  const losesBytes = [...originals].some(([shown, left]) =>
    left.some((original) => !bytesOf(shown, encoding)?.equals(original)),
  );
  if (losesBytes || legacyHookDecode(bytes, encoding) !== text) throw wouldGarble(path);

  return bytes;
}

/** `text` as bytes to take the place of `old`: in its form, and the same wherever the text is. */
export function encodeOver(path: string, old: Buffer, text: string, named?: string): Buffer {
  const saved = decode(old, named);

  // The name is wrong, or the file has been converted since. Two encodings must not be mixed in it.
  if (!saved.encoding.startsWith('utf-') && !isAscii(old) && isUtf8(old)) {
    throw new Failure(
      'lossy_text',
      `${path} was not changed: it was read as ${saved.encoding}, but is valid UTF-8. Call read_file on it with the encoding utf-8, then try again.`,
    );
  }

  return bytesOf(marked(saved), saved.encoding)?.equals(old)
    ? encode(path, marked({ ...saved, text }), saved.encoding)
    : keepingPieces(path, old, saved, text);
}
