import { Failure } from '../base/failure.js';
import { head } from '../base/text/cut.js';
import { fence } from '../base/text/format.js';
import { fileTooLarge } from './file-failures.js';
import { findMatches, overlapsAnother, type Match } from './find-matches.js';
import { keepEndings, lineAt, toLf } from './line-endings.js';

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
