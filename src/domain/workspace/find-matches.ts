import { toLf } from './line-endings.js';
import { occurrences } from './occurrences.js';

export interface Match {
  readonly start: number;
  readonly end: number;
}

/** A way of overlooking differences. It changes lengths only where `breaks` becomes one LF. */
interface Leniency {
  readonly breaks: RegExp;
  fold(text: string): string;
}

// The lookbehind keeps a long run of blanks from being tried at each of its positions.
const PADDED_BREAK = /(?<![ \t])[ \t]+(?:\r\n?|\n)|\r\n?/g;

const ENDINGS: Leniency = { breaks: /\r\n/g, fold: toLf };

const BLANKS_AND_QUOTES: Leniency = {
  breaks: PADDED_BREAK,
  fold: (text) =>
    text
      .replace(PADDED_BREAK, '\n')
      .replace(/[\u2018-\u201b]/g, "'")
      .replace(/[\u201c-\u201f]/g, '"'),
};

/** Translates rising offsets in the folded text to offsets in the original. */
function unfolder(text: string, { breaks }: Leniency): (offset: number) => number {
  const found = text.matchAll(breaks);
  let next = found.next();
  let shift = 0;

  return (offset) => {
    while (!next.done && next.value.index - shift < offset) {
      shift += next.value[0].length - 1;
      next = found.next();
    }

    return offset + shift;
  };
}

function isBlank(character: string | undefined): boolean {
  return character === ' ' || character === '\t';
}

function matchesOf(text: string, wanted: string, leniency: Leniency, atLineEnd = false): Match[] {
  const folded = leniency.fold(text);
  const needle = leniency.fold(wanted);
  const unfold = unfolder(text, leniency);
  const startsWithBreak = /^[\r\n]/.test(wanted);
  const matches: Match[] = [];
  let taken = 0;

  for (const at of occurrences(folded, needle)) {
    const stop = at + needle.length;
    if (at < taken || (atLineEnd && stop < folded.length && folded[stop] !== '\n')) continue;

    // Blanks that end the line before are not part of what was asked for.
    let start = unfold(at);
    while (startsWithBreak && isBlank(text[start])) start += 1;

    matches.push({ start, end: unfold(stop) });
    taken = stop;
  }

  return matches;
}

/** Where `wanted` occurs, without overlaps, at the strictest leniency that finds it at all. */
export function findMatches(text: string, wanted: string): readonly Match[] {
  for (const leniency of [ENDINGS, BLANKS_AND_QUOTES]) {
    const matches = matchesOf(text, wanted, leniency);
    if (matches.length > 0) return matches;
  }

  const trimmed = wanted.replace(/(?<![ \t])[ \t]+$/, '');

  return trimmed === wanted || trimmed === ''
    ? []
    : matchesOf(text, trimmed, BLANKS_AND_QUOTES, true);
}

/** Whether a second match starts inside this one, as `aa` does in `aaa`. */
export function overlapsAnother(text: string, { start, end }: Match): boolean {
  const matched = toLf(text.slice(start, end));
  const [, second] = occurrences(toLf(text.slice(start, end + 2 * (end - start))), matched);

  return second !== undefined;
}
