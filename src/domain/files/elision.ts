// Models shorten a long file by writing a comment such as "rest of the file unchanged" in it.
import { Failure } from '../failure.js';
import { toLf } from './line-endings.js';

/** A comment, or a line that an ellipsis or a bracket opens. A spread such as `[...rest]` is code. */
const COMMENT =
  /(?:^(?:--|;|%|"""|[[(](?!\.\.\.\w)|(?=\.\.\. |…))|(?:^|[\s{])(?:\/\/|\/\*|#|<!--))(.*)/;

const ELLIPSIS = /\.\.\.|…/;
const LONGEST_LINE = 200;

/** Real comments can read like the doubtful ones, which count only if this many lines go. */
const TELLING_LOSS = 3;

const OTHERS = '(?:rest|remainder|remaining|existing|previous|original|unchanged|other)';
const CODE = '(?:file|code|class|function|method|module|component|implementation|content)(?:e?s)?';
const UNCHANGED = '(?:unchanged|unmodified|untouched|the same|as (?:before|is|it was)|omitted)';

/** Each is held against the whole of a comment, without its punctuation. */
function wordings(...patterns: readonly string[]): RegExp {
  return new RegExp(`^(?:(?:the|all|your|keep|keeping|leave) )*(?:${patterns.join('|')})$`);
}

const CERTAIN = wordings(
  `${OTHERS}(?: \\w+){0,6} ${UNCHANGED}(?: as before)?`,
  `${OTHERS}(?: \\w+){0,3} ${CODE}(?: goes)? here`,
  `(?:rest|remainder) of(?: \\w+){0,2} ${CODE}`,
  '(?:existing|remaining|unchanged) (?:code|content|implementation)',
  `(?:everything else|${CODE})(?: \\w+){0,2} (?:unchanged|the same|omitted)`,
  '(?:\\w+ ){0,4}(?:omitted|truncated|elided) for brevity',
);
const CERTAIN_BY_ELLIPSIS = wordings(`(?:${OTHERS}|same)(?: \\w+){0,7}`);
const DOUBTFUL = wordings('unchanged', 'same as (?:before|above)', 'no changes?(?: \\w+){0,3}');

function isElision(line: string, shrinkage: number): boolean {
  const comment = line.length <= LONGEST_LINE ? COMMENT.exec(line)?.[1] : undefined;
  if (comment === undefined) return false;

  const words = (comment.toLowerCase().match(/\w+/g) ?? []).join(' ');
  const hasEllipsis = ELLIPSIS.test(comment);

  if (CERTAIN.test(words) || (hasEllipsis && CERTAIN_BY_ELLIPSIS.test(words))) return true;

  return shrinkage >= TELLING_LOSS && (words === '' ? hasEllipsis : DOUBTFUL.test(words));
}

function linesOf(text: string): string[] {
  return toLf(text)
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '');
}

/** Throws if `after` has such a comment in place of some of the lines of `before`. */
export function checkNothingElided(name: string, before: string, after: string): void {
  const [oldLines, newLines] = [linesOf(before), linesOf(after)];
  const [old, kept] = [new Set(oldLines), new Set(newLines)];
  const shrinkage = oldLines.length - newLines.length;
  const elision = newLines.find((line) => !old.has(line) && isElision(line, shrinkage));

  // A comment that is merely added or reworded takes the place of no code.
  if (!elision || oldLines.every((line) => kept.has(line) || isElision(line, 0))) return;

  throw new Failure(
    'elided_text',
    `${name} was not changed: ${JSON.stringify(elision)} would take the place of real text. Write that text out or use edit_file on just what changes, and add such a comment only in an edit that removes nothing.`,
  );
}
