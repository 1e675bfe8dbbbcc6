import type { Diff } from '@agentclientprotocol/sdk/unstable';
import { structuredPatch, type StructuredPatchHunk } from 'diff';
import * as z from 'zod';
import { markedLines } from '../../domain/base/text/format.js';
import { displayPath } from '../../domain/workspace/paths.js';
import { wrap, type Look } from './layout.js';
import type { Style } from './palette.js';
import { reveal } from './sanitizer.js';

const STYLES: Readonly<Record<string, Style>> = { '+': 'green', '-': 'red' };
const LONGEST_COMPARISON_MS = 500;

/** Where the two sides start, if they are only a part of the file. */
const Excerpt = z
  .object({ oldLine: z.int().positive(), newLine: z.int().positive() })
  .catch({ oldLine: 1, newLine: 1 });

/** A change as numbered, coloured lines under the file's name. */
export function renderDiff(
  { path, oldText, newText, _meta }: Diff,
  cwd: string,
  look: Look,
): string[] {
  const { paint } = look;
  const { oldLine, newLine } = Excerpt.parse(_meta?.['berth/excerpt']);
  const hunks = hunksOf(withLineFeeds(oldText ?? ''), withLineFeeds(newText)).map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + oldLine - 1,
    newStart: hunk.newStart + newLine - 1,
  }));
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const tally = (sign: string): string => sign + String(lines.filter((l) => l[0] === sign).length);

  const name = reveal(displayPath(cwd, path));
  const heading = `${name} ${paint('green', tally('+'))} ${paint('red', tally('-'))}`;
  const last = hunks.at(-1);
  const digits = String(
    last ? Math.max(last.oldStart, last.newStart) + last.lines.length : 0,
  ).length;

  return [
    ...wrap(heading, look.width),
    ...hunks.flatMap((hunk, index) => [
      ...(index > 0 ? [paint('dim', '⋮')] : []),
      ...renderHunk(hunk, digits, look),
    ]),
  ];
}

function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

function hunksOf(before: string, after: string): StructuredPatchHunk[] {
  const options = { context: 2, timeout: LONGEST_COMPARISON_MS };
  const isComparable = before !== '' && after !== '';
  const patch = isComparable ? structuredPatch('', '', before, after, '', '', options) : undefined;
  if (patch) return patch.hunks;

  const lines = [...markedLines('-', before), ...markedLines('+', after)];

  return [{ oldStart: 1, oldLines: 0, newStart: 1, newLines: 0, lines }];
}

function renderHunk(hunk: StructuredPatchHunk, digits: number, { width, paint }: Look): string[] {
  let oldNumber = hunk.oldStart;
  let newNumber = hunk.newStart;

  return hunk.lines.flatMap((line) => {
    const sign = line.charAt(0);
    if (sign === '\\') return [];

    const number = String(sign === '-' ? oldNumber : newNumber);
    if (sign !== '+') oldNumber += 1;
    if (sign !== '-') newNumber += 1;

    return wrap(reveal(line.slice(1)), width - digits - 3, 'code').map((row, index) => {
      const gutter = paint('dim', (index === 0 ? number : '').padStart(digits));

      return `${gutter} ${paint(STYLES[sign] ?? 'dim', `${sign} ${row}`)}`;
    });
  });
}
