import stringWidth from 'fast-string-width';
import { wrap, type Look } from './layout.js';
import { renderInline } from './markdown-inline.js';

const DIVIDER = /^[\s|:-]+$/;
const GAP = '  ';
const NARROWEST_COLUMN = 8;

export function isTableRow(line: string): boolean {
  return /^\s*\|.*\|\s*$/.test(line);
}

/** Aligns a table's columns, wrapping cells to fit. One that cannot fit is shown as written. */
export function renderTable(lines: readonly string[], { width, paint }: Look): string[] {
  const rows = lines
    .filter((_line, index) => index !== 1)
    .map((line) => cellsOf(line).map((cell) => renderInline(cell, paint)));
  const widths = DIVIDER.test(lines[1] ?? '') ? columnWidths(rows, width) : undefined;

  if (!widths) return lines.flatMap((line) => wrap(renderInline(line, paint), width));

  const [header = [], ...body] = rows.map((cells) => layOut(cells, widths));
  const rule = widths.map((columns) => '─'.repeat(columns)).join(GAP);

  return [...header.map((row) => paint('bold', row)), paint('dim', rule), ...body.flat()];
}

function cellsOf(line: string): string[] {
  return line
    .trim()
    .slice(1, -1)
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim());
}

function columnWidths(rows: readonly string[][], width: number): number[] | undefined {
  const natural: number[] = [];

  for (const cells of rows) {
    cells.forEach((cell, at) => (natural[at] = Math.max(natural[at] ?? 1, stringWidth(cell))));
  }

  for (let most = Math.min(width, Math.max(...natural)); ; most -= 1) {
    const widths = natural.map((columns) => Math.min(columns, most));
    const total = widths.reduce((sum, columns) => sum + columns + GAP.length, -GAP.length);

    if (total <= width) return widths;
    if (most <= NARROWEST_COLUMN) return undefined;
  }
}

function layOut(cells: readonly string[], widths: readonly number[]): string[] {
  const columns = widths.map((width, at) => ({ width, rows: wrap(cells[at] ?? '', width) }));
  const height = Math.max(...columns.map(({ rows }) => rows.length));

  return Array.from({ length: height }, (_, row) =>
    columns
      .map(({ width, rows }) => pad(rows[row] ?? '', width))
      .join(GAP)
      .trimEnd(),
  );
}

function pad(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - stringWidth(text)));
}
