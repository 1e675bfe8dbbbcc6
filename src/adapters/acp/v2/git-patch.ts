import type { StructuredPatchHunk as Hunk } from 'diff';
import type { CardContent } from '../../../ports/update-sink.js';

export type Diff = Extract<CardContent, { type: 'diff' }>;

/** Comparing lines costs the square of the number that differ. Past this, all are replaced. */
const MOST_CHANGED_LINES = 1000;

const NO_NEWLINE = '\\ No newline at end of file';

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

/** One side's text with the line endings that the file has. */
function asInFile(text: string, side: 'old' | 'new', { isCrlf, endings }: Diff): string {
  let line = 0;

  return text.replaceAll('\n', () => endings?.[side][line++] ?? (isCrlf ? '\r\n' : '\n'));
}

async function hunksOf(excerpt: Diff): Promise<readonly Hunk[]> {
  const oldText = asInFile(excerpt.oldText ?? '', 'old', excerpt);
  const newText = asInFile(excerpt.newText, 'new', excerpt);
  if (excerpt.oldText === null) return newText === '' ? [] : [replacement('', newText)];

  const { structuredPatch } = await import('diff');
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES };
  const patch = structuredPatch('', '', oldText, newText, '', '', options);

  return patch?.hunks ?? [replacement(oldText, newText)];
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

/** With the file's line numbers. */
function placed(hunk: Hunk, { oldLine = 1, newLine = 1 }: Diff): Hunk {
  return { ...hunk, oldStart: hunk.oldStart + oldLine - 1, newStart: hunk.newStart + newLine - 1 };
}

/** The excerpts of one file's change as one patch, with absolute paths. Empty if nothing differs. */
export async function gitPatch(excerpts: readonly Diff[]): Promise<string> {
  const [first] = excerpts;
  if (!first) return '';

  const { formatPatch } = await import('diff');
  const { path, oldText, isDeleted: isDelete, movedFrom } = first;
  const [isCreate, isRename] = [oldText === null, movedFrom !== undefined];
  const hunks: Hunk[] = [];

  for (const excerpt of excerpts) {
    for (const hunk of await hunksOf(excerpt)) hunks.push(placed(withoutOpenEnd(hunk), excerpt));
  }

  if (hunks.length === 0 && !isCreate && !isDelete && !isRename) return '';

  return formatPatch({
    isGit: true,
    isCreate,
    isDelete,
    isRename,
    oldFileName: isCreate ? '/dev/null' : (movedFrom ?? path),
    newFileName: isDelete ? '/dev/null' : path,
    oldHeader: undefined,
    newHeader: undefined,
    hunks,
  });
}
