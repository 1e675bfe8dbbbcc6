// Models shorten a long file by writing a comment such as "rest of the file unchanged" in it.
import { Failure } from '../base/failure.js';
import { toLf } from './line-endings.js';

/** A comment, or a line that an ellipsis or a bracket opens. A spread such as `[...rest]` is code. */
const COMMENT =
  /(?:^(?:--|;|%|"""|[[(](?!\.\.\.\w)|(?=\.\.\. |…))|(?:^|[\s{])(?:\/\/|\/\*|#|<!--))(.*)/;

const ELLIPSIS = /\.\.\.|…/;
const LONGEST_LINE = 200;

/** With this many lines gone, even a comment that might be a real one is taken for an elision. */
const TELLING_LOSS = 3;

// These are held against a comment's words, without its punctuation.
const LEAD = '^(?:(?:the|all|your|keep|keeping|leave) )*';
const OTHERS = '(?:rest|remainder|remaining|existing|previous|original|unchanged|other|same)';
const CODE = '(?:file|code|class|function|method|module|component|implementation|content)(?:e?s)?';
const KEPT = '(?:unchanged|unmodified|untouched|the same|as (?:before|is|it is|it was)|omitted)';

const CERTAIN = new RegExp(
  `${LEAD}(?:(?:rest|remainder) of(?: \\w+){0,2} ${CODE}|${OTHERS} ${CODE}|everything else)(?:(?: \\w+){0,2} (?:${KEPT}|here))?$`,
);
const CERTAIN_BY_ELLIPSIS = new RegExp(`${LEAD}${OTHERS}\\b`);
const LIKELY = new RegExp(
  `\\b(?:${KEPT}|truncated|elided|snip|for brevity|no changes)\\b|${LEAD}(?:existing|remaining|same as)\\b`,
);

function wordsOf(comment: string): string {
  return (comment.toLowerCase().match(/\w+/g) ?? []).join(' ');
}

/** How sure it is that a line stands for text that was left out. */
function rate(line: string): 'certain' | 'likely' | undefined {
  const comment = line.length <= LONGEST_LINE ? COMMENT.exec(line)?.[1] : undefined;
  if (comment === undefined) return undefined;

  const words = wordsOf(comment);
  const hasEllipsis = ELLIPSIS.test(comment);

  if (CERTAIN.test(words) || (hasEllipsis && CERTAIN_BY_ELLIPSIS.test(words))) return 'certain';

  // An ellipsis that only trails a sentence, as in "Loading...", is no mark of a gap.
  const marksGap = /^\W*(?:\.\.\.|…)/.test(comment);

  return marksGap || LIKELY.test(words) ? 'likely' : undefined;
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
  const added = newLines.filter((line) => !old.has(line) && rate(line));
  if (added.length === 0) return;

  // A comment that is merely added or reworded takes the place of nothing.
  const lost = oldLines.filter((line) => !kept.has(line) && !rate(line)).length;
  const shrinkage = oldLines.length - newLines.length;
  const mayHide = lost >= TELLING_LOSS || (lost > 0 && shrinkage >= 0);
  const isTelling = Math.min(lost, shrinkage) >= TELLING_LOSS;

  const elision = added.find((line) => isTelling || (mayHide && rate(line) === 'certain'));
  if (!elision) return;

  throw new Failure(
    'elided_text',
    `${name} was not changed: ${JSON.stringify(elision)} would take the place of real text. Write that text out or use edit_file on just what changes, and add such a comment only in an edit that removes nothing.`,
  );
}
