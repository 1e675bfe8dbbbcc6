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

async function hunksOf({ oldText, newText }: Diff): Promise<readonly Hunk[]> {
  if (oldText === null) return newText === '' ? [] : [replacement('', newText)];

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

/** As it stands in the file: with the file's line numbers and line endings. */
function placed(hunk: Hunk, { oldLine = 1, newLine = 1, isCrlf }: Diff): Hunk {
  const { oldStart, newStart, lines } = hunk;
  const withEnding = (line: string, index: number): string =>
    line === NO_NEWLINE || lines[index + 1] === NO_NEWLINE ? line : `${line}\r`;

  return {
    ...hunk,
    oldStart: oldStart + oldLine - 1,
    newStart: newStart + newLine - 1,
    lines: isCrlf ? lines.map(withEnding) : lines,
  };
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
