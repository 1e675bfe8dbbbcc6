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

async function linesOf(diff: Diff): Promise<string[]> {
  const { oldText, newText, oldLine, newLine } = diff;

  // An excerpt may stop before the end of its last line, though the file goes on.
  const isCut = oldLine !== undefined && !oldText?.endsWith('\n') && !newText.endsWith('\n');

  return (await hunksOf(diff)).flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines, oldLine)} +${range(newStart, newLines, newLine)} @@`,
    ...lines.filter((line) => !isCut || line !== NO_NEWLINE),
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
