// What a model is told when old_text matches nowhere or more than once. It should need no read.
import { Failure } from '../base/failure.js';
import { head } from '../base/text/cut.js';
import { fence } from '../base/text/format.js';
import { findExactly, type Match } from './find-text.js';
import { hasText, indentOf, type Texts } from './indentation.js';
import { lineAt, toLf } from './line-endings.js';

const PASSAGE_CHARACTERS = 2000;
const LINE_CHARACTERS = 160;
const PLACES_SHOWN = 6;
const CHARACTERS_NAMED = 3;

/** A passage with less of old_text than this is not worth showing. */
const LEAST_LIKENESS = 0.25;

/** Shorter text is in most files by chance. */
const TELLING_LENGTH = 5;

const TRIGRAM_KINDS = 2 ** 18;

/** A hash for each run of three characters, and the offset of its last. Blanks and case do not count. */
function trigramsOf(text: string): { kinds: Uint32Array; offsets: Uint32Array } {
  const [kinds, offsets] = [new Uint32Array(text.length), new Uint32Array(text.length)];
  let [length, first, second] = [0, 0, 0];

  for (let offset = 0; offset < text.length; offset += 1) {
    const unit = text.charCodeAt(offset);
    if (unit <= 32) continue;

    const third = unit >= 65 && unit <= 90 ? unit + 32 : unit;

    kinds[length] = (first * 9973 + second * 101 + third) % TRIGRAM_KINDS;
    offsets[length] = offset;
    length += 1;
    first = second;
    second = third;
  }

  return { kinds: kinds.subarray(2, length), offsets: offsets.subarray(2, length) };
}

/** The stretch of `text` that has most of the trigrams of `wanted`, by one sliding window. */
function likeliest(text: string, wanted: string): Match | undefined {
  const [missing, weights] = [new Int32Array(TRIGRAM_KINDS), new Int32Array(TRIGRAM_KINDS)];
  const sought = trigramsOf(wanted);
  let [lineEnd, weight] = [-1, 0];

  for (const [index, kind] of sought.kinds.entries()) {
    const offset = sought.offsets[index] ?? 0;

    // A long line counts for more than a short one, but cannot outweigh all the others.
    if (offset > lineEnd) {
      const next = wanted.indexOf('\n', offset);

      lineEnd = next === -1 ? wanted.length : next;
      weight = Math.ceil(100 / Math.sqrt(lineEnd - offset + 8));
    }

    missing[kind] = (missing[kind] ?? 0) + 1;
    weights[kind] = weight;
  }

  const { kinds, offsets } = trigramsOf(text);
  const width = Math.ceil(sought.kinds.length * 1.25);
  const whole = sought.kinds.reduce((sum, kind) => sum + (weights[kind] ?? 0), 0);
  let best = { score: whole * LEAST_LIKENESS, first: -1, last: -1 };

  for (let first = 0, last = 0, score = 0; last < kinds.length; last += 1) {
    const entering = kinds[last] ?? 0;
    const lack = missing[entering] ?? 0;

    missing[entering] = lack - 1;
    if (lack > 0) score += weights[entering] ?? 0;

    // The window also lets go of a start that adds nothing.
    for (; first <= last; first += 1) {
      const leaving = kinds[first] ?? 0;
      const isNeeded = (missing[leaving] ?? 0) >= 0;
      if (isNeeded && last - first < width) break;

      missing[leaving] = (missing[leaving] ?? 0) + 1;
      if (isNeeded) score -= weights[leaving] ?? 0;
    }

    const isTighter = score === best.score && last - first < best.last - best.first;
    if (score > best.score || isTighter) best = { score, first, last };
  }

  const [start, end] = [offsets[best.first], offsets[best.last]];

  return start === undefined || end === undefined ? undefined : { start, end: end + 1 };
}

/** The stretch with the rest of its first and last lines, or with some of it if they are long. */
function widened(text: string, { start, end }: Match): Match {
  const lineEnd = text.indexOf('\n', end);

  return {
    start: Math.max(text.lastIndexOf('\n', start) + 1, start - LINE_CHARACTERS),
    end: Math.min(lineEnd === -1 ? text.length : lineEnd, end + LINE_CHARACTERS),
  };
}

/** Tabs, what is not ASCII and no letter or symbol, and foreign letters within a word. */
const HARD_TO_SEE = /(?![\n -~])(?:[\p{C}\p{Z}\p{M}\p{P}]|(?<=[a-z])\p{L}|\p{L}(?=[a-z]))/giu;

const CHARACTER_NAMES: Readonly<Record<string, string>> = {
  '\t': 'tabs',
  '\u00a0': 'a no-break space (U+00A0)',
  '\u200b': 'a zero-width space (U+200B)',
};

function characterName(character: string): string {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
  const shown = /[\p{L}\p{P}]/u.test(character) ? character : 'an invisible character';

  return CHARACTER_NAMES[character] ?? `${shown} (U+${code})`;
}

function onlyIn(label: string, text: string, other: string): string {
  const shared = new Set(other.match(HARD_TO_SEE));
  const own = [...new Set(text.match(HARD_TO_SEE))].filter((character) => !shared.has(character));
  const names = own.slice(0, CHARACTERS_NAMED).map(characterName).join(', ');

  return names && ` Only ${label} has ${names}.`;
}

function nearestPassage(text: string, oldText: string): string {
  const stretch = likeliest(text, oldText);
  if (!stretch) return 'Read the file again and copy the text exactly.';

  const { start, end } = widened(text, stretch);
  const passage = text.slice(start, end);
  const [lines, wanted] = [passage.split('\n'), oldText.split('\n')];
  const present = new Set(lines);

  const differing = wanted.findIndex((line, index) =>
    index === 0 || index === wanted.length - 1
      ? findExactly(passage, line).matches.length === 0 && line !== ''
      : hasText(line) && !present.has(line),
  );

  // Of a long passage, the part that differs is the one to see.
  const lead = Math.max(0, Math.min(differing, lines.length) - 3);
  const skipped = passage.length > PASSAGE_CHARACTERS ? lead : 0;
  const excerpt = head(lines.slice(skipped).join('\n'), PASSAGE_CHARACTERS).toWellFormed();
  const first = lineAt(text, start) + skipped;
  const last = first + lineAt(excerpt, excerpt.length) - 1;
  const isSpacing = passage.replace(/\s+/g, '').includes(head(oldText.replace(/\s+/g, ''), 250));
  const lacksBreak = end === text.length && oldText.endsWith('\n');

  return [
    `The nearest text, ${first === last ? `line ${first}` : `lines ${first}-${last}`}, is:\n`,
    `${fence(excerpt)}\nCopy from it exactly${isSpacing ? ', spaces and indentation included' : ''}.`,
    wanted.length > 1 && differing >= 0 ? ` Line ${differing + 1} of old_text is not in it.` : '',
    lacksBreak ? ' The file ends there, without the line break that ends old_text.' : '',
    onlyIn('the file', passage, oldText),
    onlyIn('old_text', oldText, passage),
  ].join('');
}

function alreadyThere(text: string, { oldText, newText }: Texts): string {
  const fresh = newText.trim();
  if (fresh.length < TELLING_LENGTH || oldText.includes(fresh)) return '';

  const [match] = findExactly(text, fresh).matches;

  return match
    ? `new_text is already there, at line ${lineAt(text, match.start)}, so this edit may have been made. `
    : '';
}

/** `masked` is the file's text without its secrets. */
export function noMatch(name: string, masked: string, texts: Texts): Failure {
  const text = toLf(masked);

  const hint =
    text === ''
      ? 'The file is empty or absent; use write_file.'
      : alreadyThere(text, texts) + nearestPassage(text, texts.oldText);

  return new Failure('no_match', `old_text was not found in ${name}. ${hint}`);
}

/** A match's first line, the lines next to the match, and the one that opens its block. */
function placeOf(lines: readonly string[], first: number, last: number, column: number): string {
  const depth = indentOf(lines[first] ?? '').length;
  const above = lines.slice(0, first);

  const indexes = [
    above.findLastIndex((line) => hasText(line) && indentOf(line).length < depth),
    above.findLastIndex(hasText),
    first,
    lines.findIndex((line, index) => index > last && hasText(line)),
  ];

  const quote = (index: number): string => {
    const line = lines[index] ?? '';
    const isFar = index === first && line.length > LINE_CHARACTERS;
    const start = isFar ? Math.max(0, column - LINE_CHARACTERS / 2) : 0;
    const part = line.slice(start, start + LINE_CHARACTERS).toWellFormed();

    return `${index + 1}${index === first ? ':' : '-'}${start > 0 ? '…' : ''}${part}`;
  };

  return [...new Set(indexes)]
    .filter((index) => index >= 0)
    .map(quote)
    .join('\n');
}

export function severalMatches(
  name: string,
  text: string,
  masked: string,
  matches: readonly Match[],
): Failure {
  const lines = toLf(masked).split('\n');

  const places = matches.slice(0, PLACES_SHOWN).map(({ start, end }) => {
    const line = lineAt(text, start);
    const column = start - text.lastIndexOf('\n', start) - 1;

    return { line, quoted: placeOf(lines, line - 1, lineAt(text, end - 1) - 1, column) };
  });

  const numbers = [...new Set(places.map(({ line }) => line))].join(', ');
  const where = numbers + (matches.length > PLACES_SHOWN ? ', …' : '');
  const quoted = [...new Set(places.map((place) => place.quoted))].join('\n--\n');

  return new Failure(
    'ambiguous_match',
    `old_text matches ${Math.max(2, matches.length)} times in ${name} (line ${where}). Add surrounding lines to make it unique, or set replace_all.\n${fence(quoted)}`,
  );
}
