// Every decoding here can be reversed byte for byte, so an edit cannot harm what it does not touch.
import { isUtf8 } from 'node:buffer';
import { Failure } from '../../../domain/failure.js';
import { BYTE_ORDER_MARK, withoutMark } from '../../../domain/files/line-endings.js';
import type { SavedText } from '../../../ports/local-disk.js';

/** The bytes 0x80 to 0x9f. Libraries drop the five unassigned ones; here they stand for themselves. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';
const WINDOWS_1252_START = 0x80;

/** In bytes read as Latin-1: one character of UTF-8 beyond ASCII, or else one stray byte. */
const SEQUENCE_OR_STRAY =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}|[\x80-\xff]/g;

/** A stray byte in UTF-8 is held as a lone surrogate, this far above its value. */
const STRAY_OFFSET = 0xdc00;

const UTF16_SAMPLE_BYTES = 1024;

/** Without a mark, UTF-16 shows by a zero in one half of most units and hardly any in the other. */
function utf16Of(bytes: Buffer): string | undefined {
  if (bytes.length % 2 === 1) return undefined;
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';

  const sample = bytes.subarray(0, UTF16_SAMPLE_BYTES);
  if (sample.length < 8 || !sample.includes(0)) return undefined;

  const isAscii = (unit: number): boolean => unit >= 0x09 && unit < 0x7f;
  const offsets = Array.from({ length: sample.length / 2 }, (_, index) => index * 2);
  const enough = offsets.length * 0.8;

  if (offsets.filter((at) => isAscii(sample.readUInt16LE(at))).length >= enough) return 'utf-16le';
  if (offsets.filter((at) => isAscii(sample.readUInt16BE(at))).length >= enough) return 'utf-16be';

  return undefined;
}

/** `isPart`: the bytes are only the start of a file, and may end within a character. */
function detectEncoding(bytes: Buffer, isPart = false): string {
  const utf16 = utf16Of(isPart ? bytes.subarray(0, bytes.length & ~1) : bytes);
  if (utf16) return utf16;
  if (isUtf8(bytes)) return 'utf-8';

  const latin1 = bytes.toString('latin1');
  if (latin1.startsWith('\xef\xbb\xbf')) return 'utf-8';

  const whole = isPart
    ? latin1.slice(0, -3) + latin1.slice(-3).replace(/[\xc2-\xf4].*$/, '')
    : latin1;
  let balance = 0;
  for (const [found] of whole.matchAll(SEQUENCE_OR_STRAY)) balance += found.length > 1 ? 1 : -1;

  return balance >= 0 ? 'utf-8' : 'windows-1252';
}

function decodeAs(bytes: Buffer, encoding: string): string {
  if (encoding === 'utf-16le') return bytes.toString('utf16le');
  if (encoding === 'utf-16be') return Buffer.from(bytes).swap16().toString('utf16le');

  if (encoding === 'windows-1252') {
    return bytes
      .toString('latin1')
      .replace(/[\x80-\x9f]/g, (byte) =>
        WINDOWS_1252.charAt(byte.charCodeAt(0) - WINDOWS_1252_START),
      );
  }

  if (isUtf8(bytes)) return bytes.toString('utf8');

  return bytes
    .toString('latin1')
    .replace(SEQUENCE_OR_STRAY, (found) =>
      found.length > 1
        ? Buffer.from(found, 'latin1').toString('utf8')
        : String.fromCharCode(STRAY_OFFSET + found.charCodeAt(0)),
    );
}

export function decode(bytes: Buffer): SavedText {
  const encoding = detectEncoding(bytes);
  const text = decodeAs(bytes, encoding);

  return { text: withoutMark(text), encoding, hasMark: text.startsWith(BYTE_ORDER_MARK) };
}

/** Decodes a file piece by piece, for showing only. The first piece settles the encoding. */
export function pieceDecoder(first: Buffer): (piece: Buffer) => string {
  const encoding = detectEncoding(first, true);
  if (encoding === 'windows-1252') return (piece) => decodeAs(piece, encoding);

  const decoder = new TextDecoder(encoding);

  return (piece) => decoder.decode(piece, { stream: true });
}

function encodeUtf8(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);

  // Splitting on a group puts the stray bytes at the odd places.
  const pieces = text
    .split(/([\udc80-\udcff])/u)
    .map((piece, index) =>
      index % 2 === 1 ? Buffer.of(piece.charCodeAt(0) - STRAY_OFFSET) : Buffer.from(piece),
    );

  return Buffer.concat(pieces);
}

function encodeWindows1252(path: string, text: string): Buffer {
  const latin1 = text.replace(/[\x80-\x9f\u0100-\u{10ffff}]/gu, (character) => {
    const index = WINDOWS_1252.indexOf(character);
    if (index !== -1) return String.fromCharCode(WINDOWS_1252_START + index);

    throw new Failure(
      'unencodable_text',
      `${path} was not changed: it is not UTF-8, and Windows-1252 has no ${JSON.stringify(character)}. Use another character or an escape, or convert the file first.`,
    );
  });

  return Buffer.from(latin1, 'latin1');
}

export function encode(path: string, { text, encoding, hasMark }: SavedText): Buffer {
  if (encoding === 'windows-1252') return encodeWindows1252(path, text);

  const marked = hasMark ? BYTE_ORDER_MARK + text : text;

  if (encoding === 'utf-16le') return Buffer.from(marked, 'utf16le');
  if (encoding === 'utf-16be') return Buffer.from(marked, 'utf16le').swap16();

  return encodeUtf8(marked);
}
