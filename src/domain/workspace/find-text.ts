// Finds what a model quotes of a file, overlooking what it cannot see or type.
import { diffArrays } from 'diff';
import { toLf } from './line-endings.js';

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

export interface Match {
  readonly start: number;
  readonly end: number;
}

/** A way of overlooking differences. `fold` changes lengths only within `pieces`. */
interface Leniency {
  readonly name: 'endings' | 'characters' | 'indentation';
  readonly pieces: RegExp;
  fold(text: string): string;
}

const SPACES = '\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000';
const BLANK = `[ \t${SPACES}]`;
const UNSEEN = '[\u00ad\u200b\u2060\ufeff]';

// The lookbehind keeps a long run of blanks from being tried at each of its positions, and
// the bound keeps it from overflowing the engine's stack.
const BLANKS = `(?<!${BLANK})${BLANK}{1,9999}`;
const BREAK = `(?:${BLANKS})?(?:\r\n?|\n)`;
const TRAILING_BLANKS = new RegExp(`${BLANKS}$`);

const LOOKALIKES: readonly (readonly [characters: string, plain: string])[] = [
  ['[\u2018-\u201b]', "'"],
  ['[\u201c-\u201f]', '"'],
  ['[\u2010-\u2015\u2212]', '-'],
  [`[${SPACES}]`, ' '],
  [UNSEEN, ''],
];

const PLAIN_FORMS = LOOKALIKES.map(([characters, plain]) => ({
  pattern: new RegExp(characters),
  plain,
}));

/** A letter with its accents, a Korean syllable in parts, or a character with another spelling. */
const SPELLING = [
  String.raw`[^\p{M}\r\n]?\p{M}{1,30}`,
  '[\u1100-\u115f\uac00-\ud7a3][\u1160-\u11ff]{1,2}',
  String.raw`(?![A-Z])\p{Changes_When_NFKC_Casefolded}`,
  ...LOOKALIKES.map(([characters]) => characters),
].join('|');

function plainForm(piece: string): string {
  if (/[\r\n]/.test(piece)) return '\n';

  const form = piece.length === 1 && PLAIN_FORMS.find(({ pattern }) => pattern.test(piece));

  return form ? form.plain : piece.normalize();
}

function forgiving(name: Leniency['name'], breaks: string): Leniency {
  const pieces = new RegExp(`${breaks}|${SPELLING}`, 'gu');

  return { name, pieces, fold: (text) => text.replace(pieces, plainForm) };
}

const ENDINGS: Leniency = { name: 'endings', pieces: /\r\n/g, fold: toLf };
const CHARACTERS = forgiving('characters', `${BLANKS}(?:\r\n?|\n)|\r\n?`);
const INDENTATION = forgiving('indentation', `${BREAK}${BLANK}{0,9999}`);

/** Translates rising offsets in the folded text to offsets in the original. */
function unfolder(text: string, leniency: Leniency): (offset: number) => number {
  const found = text.matchAll(leniency.pieces);
  let next = found.next();
  let shift = 0;

  return (offset) => {
    while (!next.done && next.value.index - shift < offset) {
      const [piece] = next.value;

      shift += piece.length - leniency.fold(piece).length;
      next = found.next();
    }

    return offset + shift;
  };
}

const IS_BLANK = new RegExp(BLANK);
const IS_UNSEEN = new RegExp(UNSEEN);

/** Where the blanks begin that lead up to an offset. */
function blanksBefore(text: string, offset: number): number {
  let start = offset;
  while (IS_BLANK.test(text.charAt(start - 1))) start -= 1;

  return start;
}

/** The start of the offset's line, if only indentation lies between the two. */
export function indentStart(text: string, offset: number): number | undefined {
  const start = blanksBefore(text, offset);

  return start === 0 || /[\r\n]/.test(text.charAt(start - 1)) ? start : undefined;
}

export interface Found {
  /** In order, and without overlaps. */
  readonly matches: readonly Match[];
  /** A further match starts inside one of them, as `aa` does in `aaa`. */
  readonly overlaps: boolean;
  readonly leniency: Leniency['name'];
}

function matchesOf(text: string, wanted: string, leniency: Leniency): Found {
  const [isExact, isLoose] = [leniency === ENDINGS, leniency === INDENTATION];
  const whole = leniency.fold(isLoose ? wanted.replace(/^[ \t]+/, '') : wanted);
  const needle = isExact ? whole : whole.replace(TRAILING_BLANKS, '');
  const padding = whole.slice(needle.length);
  const folded = leniency.fold(text);
  const isIndented = isLoose && /^[ \t]+\S/.test(wanted);
  const endsInWord = isLoose && /\w/.test(whole.slice(-1));
  const endsInBreak = isLoose && /[\r\n]/.test(wanted.slice(-1));
  const outside = needle.startsWith('\n') ? IS_BLANK : IS_UNSEEN;

  /** Blanks that end what is wanted may be missing at the end of a line. */
  const stopOf = (at: number): number | undefined => {
    const stop = at + needle.length;
    if (isExact) return stop;

    const next = folded.charAt(stop);
    if (/\p{M}/u.test(next) || (endsInWord && /\w/.test(next))) return undefined;
    if (isIndented && indentStart(folded, at) === undefined) return undefined;
    if (folded.startsWith(padding, stop)) return stop + padding.length;

    return next === '' || next === '\n' ? stop : undefined;
  };

  const unfold = unfolder(text, leniency);
  const matches: Match[] = [];
  let overlaps = false;
  let taken = 0;

  for (const at of needle === '' ? [] : occurrences(folded, needle)) {
    const stop = stopOf(at);
    if (stop === undefined) continue;

    overlaps ||= at < taken;
    if (at < taken) continue;

    // What folding dropped on either side is not part of what was asked for.
    let start = unfold(at);
    while (!isExact && outside.test(text.charAt(start))) start += 1;

    const end = unfold(stop);

    matches.push({ start, end: endsInBreak ? blanksBefore(text, end) : end });
    taken = stop;
  }

  return { matches, overlaps, leniency: leniency.name };
}

/** Where `wanted` occurs but for its line endings. */
export function findExactly(text: string, wanted: string): Found {
  return matchesOf(text, wanted, ENDINGS);
}

/**
 * Where `wanted` occurs, at the strictest leniency that finds it at all. The loosest takes any
 * indentation, and its matches start after that of their first line.
 */
export function findMatches(text: string, wanted: string): Found {
  let found = findExactly(text, wanted);

  for (const leniency of [CHARACTERS, INDENTATION]) {
    if (found.matches.length === 0) found = matchesOf(text, wanted, leniency);
  }

  return found;
}

/** Lines, then words with their punctuation, then the parts of those. A break has its blanks. */
const GRAINS = [
  /[^\n]*\n|[^\n]+/g,
  new RegExp(`${BREAK}|\\S+|[^]`, 'g'),
  new RegExp(String.raw`${BREAK}|[\p{L}\p{N}\p{M}]{1,99}|[^]\p{M}{0,30}`, 'gu'),
];

/** Comparing costs the square of the number of tokens that differ. */
const MOST_DIFFERENCES = 300;

/** `found` cut into the file's own spellings of the tokens, which together match it. */
function spellingsOf(tokens: readonly string[], found: string): string[] {
  const unfold = unfolder(found, CHARACTERS);
  let offset = 0;

  return tokens.map((token, index) => {
    const start = unfold(offset);
    offset += CHARACTERS.fold(token).length;

    return found.slice(start, index === tokens.length - 1 ? undefined : unfold(offset));
  });
}

function respell(found: string, oldText: string, newText: string, depth: number): string {
  const grain = GRAINS[depth];
  if (!grain || found === oldText || newText === '') return newText;

  const before: string[] = oldText.match(grain) ?? [];
  const after: string[] = newText.match(grain) ?? [];
  const spellings = spellingsOf(before, found);
  const moved = new Map(depth > 0 ? [] : before.map((line, index) => [line, spellings[index]]));
  const changes = diffArrays(before, after, { maxEditLength: MOST_DIFFERENCES });

  let result = '';
  let [start, end] = [0, changes ? 0 : before.length];
  let added = changes ? [] : after;

  const settle = (): void => {
    const [own, typed] = [spellings.slice(start, end), before.slice(start, end)];
    const known = added.map((token) => moved.get(token) ?? token);

    result += respell(own.join(''), typed.join(''), known.join(''), depth + 1);
  };

  for (const change of changes ?? []) {
    if (change.added) added = change.value;
    else if (change.removed) end += change.count;
    else {
      settle();
      result += spellings.slice(end, end + change.count).join('');
      start = end += change.count;
      added = [];
    }
  }

  settle();

  return result;
}

/**
 * `newText`, in which what it shares with `oldText` is spelled as in `found`, the text that
 * `oldText` matched. All three have LF endings.
 */
export function keepSpelling(found: string, oldText: string, newText: string): string {
  const [padding = ''] = TRAILING_BLANKS.exec(oldText) ?? [];
  if (padding === '' || TRAILING_BLANKS.test(found)) return respell(found, oldText, newText, 0);

  const trimmed = (text: string): string =>
    text.endsWith(padding) ? text.slice(0, -padding.length) : text;

  return respell(found, trimmed(oldText), trimmed(newText), 0);
}
