import type { StructuredPatch } from 'diff';
import type { Display } from '../events/cards.js';
import { KIB } from '../limits/units.js';
import { head, tail } from '../text/cut.js';
import { toLf } from './line-endings.js';
import { changedSpan } from './span.js';

const CONTEXT_LINES = 3;
const CONTEXT_CHARACTERS = 1000;
const GAP = '⋯\n';

/** Comparing lines costs the square of the number that differ, so it is given up beyond this. */
const MOST_CHANGED_LINES = 1000;

/** Merely splitting megabytes into lines is dear, so this much of their start is compared first. */
const TRIAL_CHARACTERS = 256 * KIB;

interface Sides {
  readonly oldText: string;
  readonly newText: string;
}

function sizeOf({ oldText, newText }: Sides): number {
  return oldText.length + newText.length;
}

/** The changed span with a few lines on either side. */
function windowOf({ oldText, newText }: Sides): Sides {
  const { start, removed, inserted } = changedSpan(oldText, newText);

  const linesBefore = tail(oldText.slice(0, start), CONTEXT_CHARACTERS).split('\n');
  const linesAfter = head(oldText.slice(start + removed.length), CONTEXT_CHARACTERS).split('\n');
  const lead = linesBefore.slice(-CONTEXT_LINES - 1).join('\n');
  const trail = linesAfter.slice(0, CONTEXT_LINES + 1).join('\n');

  return { oldText: lead + removed + trail, newText: lead + inserted + trail };
}

/** The changed lines with their surroundings, and a mark for each stretch left out between. */
async function hunksOf(sides: Sides): Promise<Sides> {
  const { structuredPatch } = await import('diff');
  const options = { context: CONTEXT_LINES, maxEditLength: MOST_CHANGED_LINES };

  const compare = (length: number): StructuredPatch | undefined => {
    const [oldText, newText] = [head(sides.oldText, length), head(sides.newText, length)];

    return structuredPatch('', '', oldText, newText, '', '', options);
  };

  const longest = Math.max(sides.oldText.length, sides.newText.length);
  const isWorthIt = longest <= TRIAL_CHARACTERS || compare(TRIAL_CHARACTERS) !== undefined;
  const patch = isWorthIt ? compare(longest) : undefined;
  if (!patch) return sides;

  const side = (sign: string): string =>
    patch.hunks
      .map(({ lines }) => lines.filter((line) => line.startsWith(' ') || line.startsWith(sign)))
      .map((lines) => lines.map((line) => `${line.slice(1)}\n`).join(''))
      .join(GAP);

  return { oldText: side('-'), newText: side('+') };
}

/** An edit as the user sees it: the whole file if that fits the budget, else the changed parts. */
export async function showChange(
  path: string,
  before: string | undefined,
  after: string,
  budget: number,
): Promise<readonly Display[]> {
  let sides: Sides = { oldText: before ?? '', newText: after };

  if (sizeOf(sides) > budget) sides = windowOf(sides);
  if (sizeOf(sides) > budget && sides.oldText !== '') sides = await hunksOf(sides);

  const cut = (text: string, other: string): string =>
    toLf(head(text, Math.max(Math.floor(budget / 2), budget - other.length))).toWellFormed();

  const diff: Display = {
    type: 'diff',
    path,
    oldText: before === undefined ? null : cut(sides.oldText, sides.newText),
    newText: cut(sides.newText, sides.oldText),
  };

  if (sizeOf(sides) <= budget) return [diff];

  const text = `Only the start of this change is shown. The file goes from ${before?.length ?? 0} to ${after.length} characters.`;

  return [diff, { type: 'markdown', text }];
}
