import { head } from '../text/cut.js';

/** Whether the text stops in the middle of a code point. */
export function endsInHalfPair(text: string): boolean {
  const last = text.charCodeAt(text.length - 1);

  return last >= 0xd800 && last <= 0xdbff;
}

/** The text in pieces of at most `length` (2 or more) code units, never half a code point. */
export function splitText(text: string, length: number): string[] {
  const pieces: string[] = [];

  for (let start = 0; start < text.length;) {
    const piece = head(text.slice(start, start + length + 1), length);

    pieces.push(piece);
    start += piece.length;
  }

  return pieces;
}
