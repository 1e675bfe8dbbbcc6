import type { CardContent } from '../../../ports/update-sink.js';

export type Diff = Extract<CardContent, { type: 'diff' }>;

/** Comparing lines costs the square of the number that differ. Past this, all are replaced. */
const MOST_CHANGED_LINES = 1000;

const NO_NEWLINE = '\\ No newline at end of file';

interface Hunk {
  readonly oldStart: number;
  readonly oldLines: number;
  readonly newStart: number;
  readonly newLines: number;
  readonly lines: readonly string[];
}

/** As Git quotes a name that would otherwise break its line. */
function quoted(path: string): string {
  const escaped = path.replace(/["\\]|[^ -~\u0080-\uffff]/g, (character) =>
    /["\\]/.test(character)
      ? `\\${character}`
      : `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );

  return escaped === path ? path : `"${escaped}"`;
}

function replacement(oldText: string, newText: string): Hunk {
  const side = (text: string, sign: string): string[] => {
    const lines = text.split('\n').map((line) => sign + line);

    return lines.at(-1) === sign ? lines.slice(0, -1) : [...lines, NO_NEWLINE];
  };

  const [removed, added] = [side(oldText, '-'), side(newText, '+')];
  const count = (lines: string[]): number => lines.length - Number(lines.at(-1) === NO_NEWLINE);

  return {
    oldStart: 1,
    oldLines: count(removed),
    newStart: 1,
    newLines: count(added),
    lines: [...removed, ...added],
  };
}

async function hunksOf({ oldText, newText }: Diff): Promise<readonly Hunk[]> {
  if (oldText === null) return newText === '' ? [] : [replacement('', newText)];

  const { structuredPatch } = await import('diff');
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES };
  const patch = structuredPatch('', '', oldText, newText, '', '', options);

  return patch?.hunks ?? [replacement(oldText, newText)];
}

/** A side without lines is named by the line before it. */
function range(start: number, count: number, firstLine = 1): string {
  return `${start + firstLine - 1 - Number(count === 0)},${count}`;
}

/** An excerpt may stop short of a line's end while its file goes on, so that line is no context. */
function withoutOpenEnd(hunk: Hunk): Hunk {
  const { lines, oldLines, newLines } = hunk;
  const isOpen =
    lines.at(-1) === NO_NEWLINE && lines.slice(-3, -1).every((line) => line.startsWith(' '));

  return isOpen
    ? { ...hunk, lines: lines.slice(0, -2), oldLines: oldLines - 1, newLines: newLines - 1 }
    : hunk;
}

async function linesOf(diff: Diff): Promise<string[]> {
  const hunks = (await hunksOf(diff)).map(withoutOpenEnd);

  return hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines, diff.oldLine)} +${range(newStart, newLines, diff.newLine)} @@`,
    ...lines,
  ]);
}

/** The excerpts of one file's change as one patch, with absolute paths. Empty if nothing differs. */
export async function gitPatch(path: string, excerpts: readonly Diff[]): Promise<string> {
  const isNew = excerpts.some(({ oldText }) => oldText === null);
  const lines = (await Promise.all(excerpts.map(linesOf))).flat();
  if (lines.length === 0 && !isNew) return '';

  const name = quoted(path);
  const sides = [`--- ${isNew ? '/dev/null' : name}`, `+++ ${name}`];

  return [
    `diff --git ${name} ${name}`,
    ...(isNew ? ['new file mode 100644'] : []),
    ...(lines.length > 0 ? sides : []),
    ...lines,
    '',
  ].join('\n');
}
