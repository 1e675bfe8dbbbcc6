import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { oneLine } from '../../domain/base/text/cut.js';
import { count } from '../../domain/base/text/format.js';
import type { Paint } from './palette.js';
import { sanitize } from './sanitizer.js';

/** How text is laid out. The width is infinite where there is no terminal. */
export interface Look {
  readonly width: number;
  readonly paint: Paint;
}

const NARROWEST = 4;

export function expandTabs(text: string): string {
  return text.replaceAll('\t', '    ');
}

export function narrowed({ width, paint }: Look, columns: number): Look {
  return { width: Math.max(NARROWEST, width - columns), paint };
}

/** Rows no wider than `width`. Prose breaks between words; code keeps every space. */
export function wrap(line: string, width: number, kind: 'prose' | 'code' = 'prose'): string[] {
  if (width === Infinity) return [line];

  const text = expandTabs(line);
  if (stringWidth(text) <= width) return [text];

  const isProse = kind === 'prose';
  const options = { hard: true, trim: isProse, wordWrap: isProse };

  return wrapAnsi(text, Math.max(NARROWEST, width), options).split('\n');
}

/** Wraps text after a marker, with the further rows aligned below the first. */
export function hang(marker: string, text: string, width: number): string[] {
  const margin = ' '.repeat(stringWidth(marker));

  return text
    .split('\n')
    .flatMap((line) => wrap(line, width - margin.length))
    .map((row, index) => (index === 0 ? marker : margin) + row);
}

/** One row of at most `width` columns. */
export function clip(line: string, width: number): string {
  if (stringWidth(line) <= width) return line;

  return `${wrap(line, width - 1, 'code')[0] ?? ''}…`;
}

/** Someone else's text as one safe line. */
export function label(text: string, length = 200): string {
  return oneLine(sanitize(text), length);
}

/** The first rows, and how many were left out. */
export function firstRows(rows: readonly string[], most: number, paint: Paint): string[] {
  if (rows.length <= most + 1) return [...rows];

  return [...rows.slice(0, most), paint('dim', `… ${count(rows.length - most, 'more line')}`)];
}
