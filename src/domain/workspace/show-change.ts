import type { StructuredPatch } from 'diff';
import type { Display } from '../base/events/cards.js';
import { KIB } from '../base/limits.js';
import { head, tail } from '../base/text/cut.js';
import { changedSpan } from './file-change.js';
import { endingsOf, lineAt, toLf } from './line-endings.js';

type Diff = Extract<Display, { type: 'diff' }>;

const CONTEXT_LINES = 3;
const CONTEXT_CHARACTERS = 1000;

/** An editor shows each excerpt as a diff of its own. */
const MOST_EXCERPTS = 50;

/** Comparing lines costs the square of the number that differ, so it is given up beyond this. */
const MOST_CHANGED_LINES = 1000;

/** Merely splitting megabytes into lines is dear, so this much of their start is compared first. */
const TRIAL_CHARACTERS = 256 * KIB;

/** The same part of a file before and after a change, and the line at which each side starts. */
interface Excerpt {
  readonly oldText: string;
  readonly newText: string;
  readonly oldLine?: number;
  readonly newLine?: number;
}

function sizeOf({ oldText, newText }: Excerpt): number {
  return oldText.length + newText.length;
}

/** The changed span with a few lines on either side. */
function windowOf({ oldText, newText }: Excerpt): Excerpt {
  const { start, removed, inserted } = changedSpan(oldText, newText);

  const linesBefore = tail(oldText.slice(0, start), CONTEXT_CHARACTERS).split('\n');
  const linesAfter = head(oldText.slice(start + removed.length), CONTEXT_CHARACTERS).split('\n');
  const lead = linesBefore.slice(-CONTEXT_LINES - 1).join('\n');
  const trail = linesAfter.slice(0, CONTEXT_LINES + 1).join('\n');
  const line = lineAt(oldText, start - lead.length);

  return {
    oldText: lead + removed + trail,
    newText: lead + inserted + trail,
    ...(line > 1 && { oldLine: line, newLine: line }),
  };
}

/** Each run of changed lines with its surroundings. */
async function hunksOf(window: Excerpt, context = CONTEXT_LINES): Promise<Excerpt[]> {
  const { structuredPatch } = await import('diff');
  const options = { context, maxEditLength: MOST_CHANGED_LINES };

  const compare = (length: number): StructuredPatch | undefined => {
    const [oldText, newText] = [head(window.oldText, length), head(window.newText, length)];

    return structuredPatch('', '', oldText, newText, '', '', options);
  };

  const longest = Math.max(window.oldText.length, window.newText.length);
  const isWorthIt = longest <= TRIAL_CHARACTERS || compare(TRIAL_CHARACTERS) !== undefined;
  const patch = isWorthIt ? compare(longest) : undefined;
  const skipped = (window.oldLine ?? 1) - 1;

  const side = (lines: readonly string[], sign: string): string =>
    lines
      .map((line, index) => (lines[index + 1]?.startsWith('\\') ? line : `${line}\n`))
      .filter((line) => line.startsWith(' ') || line.startsWith(sign))
      .map((line) => line.slice(1))
      .join('');

  const hunks = patch?.hunks.map(({ lines, oldStart, newStart }) => ({
    oldText: side(lines, '-'),
    newText: side(lines, '+'),
    oldLine: skipped + oldStart,
    newLine: skipped + newStart,
  }));

  return hunks?.length ? hunks : [window];
}

async function excerptsOf(whole: Excerpt, budget: number, isSecret: boolean): Promise<Excerpt[]> {
  if (isSecret && whole.oldText !== whole.newText) return hunksOf(whole, 0);
  if (isSecret) return [{ oldText: '', newText: '' }];
  if (sizeOf(whole) <= budget) return [whole];

  const window = windowOf(whole);

  return sizeOf(window) <= budget || window.oldText === '' ? [window] : hunksOf(window);
}

function isCrlf(texts: readonly string[]): boolean {
  return (
    texts.some((text) => text.includes('\r\n')) && !texts.some((text) => /(?<!\r)\n/.test(text))
  );
}

function otherEndings(oldText: string, newText: string): Pick<Diff, 'endings'> {
  if (!oldText.includes('\r') && !newText.includes('\r')) return {};

  return { endings: { old: endingsOf(oldText), new: endingsOf(newText) } };
}

/**
 * An edit as the user sees it: the whole file if that fits `wholeBudget`, else the changed parts. It is
 * stored, even if it is refused, so of a secret file it has only the changed lines.
 */
export async function showChange(
  path: string,
  before: string | undefined,
  after: string,
  budget: number,
  isSecret: boolean,
  wholeBudget = budget,
): Promise<readonly Display[]> {
  const excerpts = await excerptsOf(
    { oldText: before ?? '', newText: after },
    wholeBudget,
    isSecret,
  );
  const diffs: Display[] = [];
  const isAllCrlf = isCrlf([before ?? '', after]);
  let room = budget;

  const cut = (text: string, other: string): string =>
    head(text, Math.max(Math.floor(room / 2), room - other.length)).toWellFormed();

  for (const excerpt of excerpts.slice(0, MOST_EXCERPTS)) {
    // A hunk that is cut short looks like another change, so only the first may be.
    if (diffs.length > 0 && sizeOf(excerpt) > room) break;

    const oldText = cut(excerpt.oldText, excerpt.newText);
    const newText = cut(excerpt.newText, excerpt.oldText);

    diffs.push({
      type: 'diff',
      path,
      ...excerpt,
      ...(isAllCrlf ? { isCrlf: true } : otherEndings(oldText, newText)),
      oldText: before === undefined ? null : toLf(oldText),
      newText: toLf(newText),
    });
    room -= sizeOf(excerpt);
  }

  if (room >= 0 && diffs.length === excerpts.length) return diffs;

  const text = `Only the start of this change is shown. The file goes from ${before?.length ?? 0} to ${after.length} characters.`;

  return [...diffs, { type: 'markdown', text }];
}
