import { Failure } from '../base/failure.js';
import { head } from '../base/text/cut.js';
import { fence } from '../base/text/format.js';
import { fileTooLarge } from './file-failures.js';
import { keepEndings, lineAt, toLf } from './line-endings.js';

/** `indexOf` is the quickest way to a start this short, and cannot be slow with one. */
const START_LENGTH = 8;

/**
 * Every offset at which `needle` occurs, overlaps included, in linear time (Knuth-Morris-Pratt).
 * `indexOf` can take minutes over a long needle in a large, repetitive file.
 */
export function* occurrences(text: string, needle: string): Generator<number> {
  // For each length matched so far, the length that still stands after a mismatch.
  const fallbacks = new Uint32Array(needle.length + 1);

  const extend = (matched: number, unit: number): number => {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== unit) length = fallbacks[length] ?? 0;

    return needle.charCodeAt(length) === unit ? length + 1 : 0;
  };

  for (let index = 1, matched = 0; index < needle.length; index += 1) {
    matched = extend(matched, needle.charCodeAt(index));
    fallbacks[index + 1] = matched;
  }

  const start = needle.slice(0, START_LENGTH);

  for (let index = 0, matched = 0; index < text.length; index += 1) {
    if (matched === 0) index = text.indexOf(start, index);
    if (index === -1) return;

    matched = extend(matched, text.charCodeAt(index));
    if (matched < needle.length) continue;

    yield index + 1 - matched;
    matched = fallbacks[matched] ?? 0;
  }
}

interface Match {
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
function overlapsAnother(text: string, { start, end }: Match): boolean {
  const matched = toLf(text.slice(start, end));
  const [, second] = occurrences(toLf(text.slice(start, end + 2 * (end - start))), matched);

  return second !== undefined;
}

interface Replacement {
  readonly oldText: string;
  readonly newText: string;
  readonly all: boolean;
  /** Many matches of a long `newText` are refused before the result is built. */
  readonly maxLength: number;
  /** For what an error quotes of the file. */
  readonly mask: (text: string) => string;
}

const LINES_NAMED = 5;
const ANCHOR_CHARACTERS = 80;
const HINT_CHARACTERS = 2000;

/** The file's own text around the longest line of `oldText` that it does hold. */
function nearestPassage(text: string, oldText: string): string {
  const plain = toLf(text);
  const wanted = toLf(oldText).split('\n');

  const anchors = wanted
    .map((line, index) => ({ line: head(line.trim(), ANCHOR_CHARACTERS), index }))
    .filter(({ line }) => line !== '')
    .sort((a, b) => b.line.length - a.line.length)
    .slice(0, LINES_NAMED);

  const anchor = anchors.find(({ line }) => plain.includes(line));
  if (text === '') return 'The file is empty or absent; use write_file.';
  if (!anchor) return 'Read the file again and copy the text exactly.';

  const first = Math.max(1, lineAt(plain, plain.indexOf(anchor.line)) - anchor.index);
  const passage = plain.split('\n', first - 1 + wanted.length).slice(first - 1);
  const excerpt = head(passage.join('\n'), HINT_CHARACTERS).toWellFormed();

  return `Copy it exactly, indentation included. The nearest text, from line ${first}, is:\n${fence(excerpt)}`;
}

function ambiguous(name: string, text: string, matches: readonly Match[]): Failure {
  const lines = matches.slice(0, LINES_NAMED).map(({ start }) => lineAt(text, start));
  const where = [...new Set(lines)].join(', ') + (matches.length > LINES_NAMED ? ', …' : '');

  return new Failure(
    'ambiguous_match',
    `old_text matches ${Math.max(2, matches.length)} times in ${name} (line ${where}). Add surrounding lines to make it unique, or set replace_all.`,
  );
}

/** Gives the ending of the line at each of a rising series of offsets, in one pass over the text. */
function endingFinder(text: string): (offset: number) => string {
  const endings = text.matchAll(/\r\n?|\n/g);
  let ending = { index: -1, text: '\n' };

  return (offset) => {
    while (ending.index < offset) {
      const next = endings.next();

      // The last line has no ending of its own, so it takes that of the line before.
      ending = next.done
        ? { index: Infinity, text: ending.text }
        : { index: next.value.index, text: next.value[0] };
    }

    return ending.text;
  };
}

/** Replaces what matches and nothing else. `name` is for the errors, which help to try again. */
export function replaceText(
  name: string,
  text: string,
  { oldText, newText, all, maxLength, mask }: Replacement,
): { readonly text: string; readonly count: number } {
  const matches = findMatches(text, oldText);
  const [first] = matches;

  if (!first) {
    const hint = nearestPassage(mask(text), oldText);

    throw new Failure('no_match', `old_text was not found in ${name}. ${hint}`);
  }

  if (!all && (matches.length > 1 || overlapsAnother(text, first))) {
    throw ambiguous(name, text, matches);
  }

  if (matches.length * newText.length > maxLength) throw fileTooLarge(name, maxLength);

  const endingAt = endingFinder(text);
  const hasBreaks = /[\r\n]/.test(newText);
  const pieces: string[] = [];
  let done = 0;

  for (const { start, end } of matches) {
    pieces.push(
      text.slice(done, start),
      hasBreaks ? keepEndings(text.slice(start, end), newText, endingAt(start)) : newText,
    );
    done = end;
  }

  return { text: pieces.join('') + text.slice(done), count: matches.length };
}
