function splitsPair(text: string, index: number): boolean {
  return index > 0 && (text.codePointAt(index - 1) ?? 0) > 0xffff;
}

/** At most `length` code units from the start, never half a code point. */
export function head(text: string, length: number): string {
  return text.slice(0, splitsPair(text, length) ? length - 1 : length);
}

/** At most `length` code units from the end, never half a code point. */
export function tail(text: string, length: number): string {
  const start = Math.max(0, text.length - length);

  return text.slice(splitsPair(text, start) ? start + 1 : start);
}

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

/** Keeps a third of the budget from the start and two thirds from the end, and states the cut. */
export function cutMiddle(text: string, budget: number): string {
  if (text.length <= budget) return text;

  const marker = (count: number): string => `\n[… ${count} characters cut …]\n`;
  const room = Math.max(0, budget - marker(text.length).length);
  const start = head(text, Math.floor(room / 3));
  const end = tail(text, room - start.length);

  return start + marker(text.length - start.length - end.length) + end;
}

/** One line of at most `length` characters, for titles. */
export function oneLine(text: string, length: number): string {
  const line = head(text.trimStart(), length * 8)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();

  return line.length <= length ? line : `${head(line, length - 1).trimEnd()}…`;
}
