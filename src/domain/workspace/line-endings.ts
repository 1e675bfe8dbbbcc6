export const BYTE_ORDER_MARK = '\ufeff';

/** What a decoder gives for bytes that do not fit their encoding. */
export const REPLACEMENT_CHARACTER = '\ufffd';

const LINE_ENDING = /\r\n?|\n/g;

export function withoutMark(text: string): string {
  return text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text;
}

export function toLf(text: string): string {
  return text.includes('\r') ? text.split(/\r\n?/).join('\n') : text;
}

export function endingsOf(text: string): string[] {
  return text.match(LINE_ENDING) ?? [];
}

/** The number of the line that holds the offset, counting from 1. */
export function lineAt(text: string, offset: number): number {
  return endingsOf(text.slice(0, offset)).length + 1;
}

function commonest(endings: readonly string[]): string | undefined {
  const counts = new Map<string, number>();
  for (const ending of endings) counts.set(ending, (counts.get(ending) ?? 0) + 1);

  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/**
 * `after` with the line endings of `before`. Lines that both start or end with keep their own, and
 * the lines between take those of the lines that they replace. `fallback` is for when it has none.
 */
export function keepEndings(before: string, after: string, fallback = '\n'): string {
  const endings = endingsOf(before);
  const lines = after.split(LINE_ENDING);
  const first = endings[0] ?? fallback;

  if (endings.every((ending) => ending === first)) return lines.join(first);

  const oldLines = before.split(LINE_ENDING);
  const shared = Math.min(oldLines.length, lines.length);
  const growth = lines.length - oldLines.length;

  let leading = 0;
  while (leading < shared - 1 && lines[leading] === oldLines[leading]) leading += 1;

  let trailing = 0;
  while (leading + trailing < shared && lines.at(-1 - trailing) === oldLines.at(-1 - trailing)) {
    trailing += 1;
  }

  const replaced = endings.slice(leading, oldLines.length - trailing);
  const fresh = commonest(replaced) ?? endings[leading - 1] ?? first;

  const endingOf = (index: number): string => {
    if (index === lines.length - 1) return '';
    if (index < leading || growth === 0) return endings[index] ?? fresh;

    return index >= lines.length - trailing ? (endings[index - growth] ?? fresh) : fresh;
  };

  return lines.map((line, index) => line + endingOf(index)).join('');
}
