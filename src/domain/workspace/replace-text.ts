import { fileTooLarge } from './file-failures.js';
import { findMatches, indentStart, keepSpelling, type Match } from './find-text.js';
import { hasText, indentOf, reindent, stepOf, type Texts } from './indentation.js';
import { keepEndings, toLf } from './line-endings.js';
import { noMatch, severalMatches } from './missed-edit.js';

interface Replacement extends Texts {
  readonly all: boolean;
  /** Many matches of a long `newText` are refused before the result is built. */
  readonly maxLength: number;
  /** For what an error quotes of the file. */
  readonly mask: (text: string) => string;
}

/** What takes the place of a span, with LF endings. */
interface Patch extends Match {
  readonly text: string;
  readonly isReindented?: boolean;
}

/** How far round a match the file's manner of indenting is looked for. */
const NEARBY_CHARACTERS = 4000;

/** Fits the new text to each match of one edit. Its texts have LF endings. */
class Fitter {
  private readonly oldLines: readonly string[];
  private readonly newLines: readonly string[];
  private readonly fileStep: string | undefined;

  /** Most matches of one edit are spelled alike. */
  private readonly spelled = new Map<string, string>();

  constructor(
    private readonly text: string,
    private readonly texts: Texts,
    at: number,
  ) {
    const nearby = text.slice(Math.max(0, at - NEARBY_CHARACTERS), at + NEARBY_CHARACTERS);

    this.oldLines = texts.oldText.split('\n');
    this.newLines = texts.newText.split('\n');
    this.fileStep = stepOf(toLf(nearby).split('\n'));
  }

  /** For a match whose later lines, if it has any, are indented as in the file. */
  close(match: Match): Patch {
    const hasBreaks = this.oldLines.length > 1 || this.newLines.length > 1;
    const start = hasBreaks ? this.lineStart(match) : undefined;
    if (start === undefined || start === match.start) return this.patch(match);

    const line = { start, end: match.end };

    // What is left of the indentation would push the next line in.
    if (this.texts.newText === '' && this.oldLines.at(-1) === '') return { ...line, text: '' };

    const moved = this.isTooShallow(line) && this.reindent(line, 0);

    return moved ? this.patch(line, moved) : this.patch(match);
  }

  /** For a match with any indentation. Undefined unless that differs uniformly. */
  loose(match: Match): Patch | undefined {
    const start = this.lineStart(match);

    if (start === undefined) {
      const moved = this.reindent(match, 1);

      return moved && this.patch(match, moved);
    }

    const line = { start, end: match.end };

    // An edit of the indentation itself, sent twice, must not indent twice.
    if (this.spanOf(line) === this.texts.newText) return { ...line, text: this.texts.newText };

    const whole = this.reindent(line, 0);
    if (whole?.isEven) return this.patch(line, whole);

    // Models often leave out the indentation of the first line alone.
    const isBare = start < match.start && indentOf(this.texts.oldText) === '';
    const later = isBare ? this.reindent(match, 1) : undefined;

    return later?.shift === 0 ? this.patch(match, later) : whole && this.patch(line, whole);
  }

  private lineStart({ start }: Match): number | undefined {
    return hasText(this.oldLines[0] ?? '') ? indentStart(this.text, start) : undefined;
  }

  /** Whether the first line was quoted with too little indentation, and the new lines written to suit. */
  private isTooShallow({ start, end }: Match): boolean {
    const [first = '', second = ''] = this.newLines;
    if (!this.newLines.slice(1).some(hasText)) return false;
    if (indentOf(this.texts.oldText) !== '') return true;
    if (this.oldLines.slice(1).some(hasText) || !/^\S/.test(first) || !hasText(second))
      return false;

    // With none at all, the new lines may well be meant as they are. They move only if they would
    // leave a block without its body, or stand at the margin in the middle of one.
    const depth = indentOf(this.text.slice(start, end)).length;
    if (/[:{]$/.test(first) && indentOf(second) !== '') return indentOf(second).length <= depth;

    const isAtMargin = /^\w/.test(second) && /^\S/.test(this.newLines.findLast(hasText) ?? '');
    const following = this.text.slice(end - 1, end + NEARBY_CHARACTERS);

    return isAtMargin && /^.?[\r\n]+[ \t]+\S/.test(following);
  }

  private spanOf({ start, end }: Match): string {
    return toLf(this.text.slice(start, end));
  }

  private reindent(span: Match, from: 0 | 1): ReturnType<typeof reindent> {
    return reindent(this.spanOf(span), this.texts, from, this.fileStep);
  }

  private patch(span: Match, texts = this.texts): Patch {
    const found = this.spanOf(span);
    const { oldText, newText } = texts;
    const text = found === oldText ? newText : this.spell(found, texts);

    return { start: span.start, end: span.end, text, isReindented: texts !== this.texts };
  }

  private spell(found: string, { oldText, newText }: Texts): string {
    const text = this.spelled.get(found) ?? keepSpelling(found, oldText, newText);
    this.spelled.set(found, text);

    return text;
  }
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

function patched(text: string, patches: readonly Patch[]): string {
  const endingAt = endingFinder(text);
  const pieces: string[] = [];
  let done = 0;

  for (const { start, end, text: fresh } of patches) {
    pieces.push(
      text.slice(done, start),
      fresh.includes('\n') ? keepEndings(text.slice(start, end), fresh, endingAt(start)) : fresh,
    );
    done = end;
  }

  return pieces.join('') + text.slice(done);
}

const REINDENTED = " old_text was indented differently, so new_text got the file's indentation.";
const RESPELLED = " old_text differed in blanks, quotes, dashes or accents; the file's were kept.";

/**
 * Replaces what matches and nothing else. `name` is for the errors, which help to try again.
 * `remark` is empty, or a space and a sentence on what was forgiven.
 */
export function replaceText(
  name: string,
  text: string,
  replacement: Replacement,
): { readonly text: string; readonly count: number; readonly remark: string } {
  const { all, maxLength, mask } = replacement;
  const texts = { oldText: toLf(replacement.oldText), newText: toLf(replacement.newText) };
  const { matches, overlaps, leniency } = findMatches(text, texts.oldText);

  if (!all && (matches.length > 1 || overlaps)) {
    throw severalMatches(name, text, mask(text), matches);
  }

  if (matches.length * texts.newText.length > maxLength) throw fileTooLarge(name, maxLength);

  const fitter = new Fitter(text, texts, matches[0]?.start ?? 0);

  const patches = matches
    .map((match) => (leniency === 'indentation' ? fitter.loose(match) : fitter.close(match)))
    .filter((patch) => patch !== undefined);

  if (patches.length === 0) throw noMatch(name, mask(text), texts);
  if (patches.reduce((sum, patch) => sum + patch.text.length, 0) > maxLength) {
    throw fileTooLarge(name, maxLength);
  }

  const forgiven = leniency === 'characters' ? RESPELLED : '';
  const remark = patches.some(({ isReindented }) => isReindented) ? REINDENTED : forgiven;

  return { text: patched(text, patches), count: patches.length, remark };
}
