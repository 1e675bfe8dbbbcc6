import { styleText } from 'node:util';
import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';
import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { oneLine } from '../../domain/base/text/cut.js';
import { count } from '../../domain/base/text/format.js';
import type { Environment } from '../../ports/configuration.js';
import { sanitize } from './sanitizer.js';

const NARROWEST = 4;

export type Style =
  | 'bold'
  | 'dim'
  | 'italic'
  | 'underline'
  | 'strikethrough'
  | 'red'
  | 'green'
  | 'yellow'
  | 'cyan';

export type Paint = (style: Style, text: string) => string;

export const noColour: Paint = (_style, text) => text;

export const inColour: Paint = (style, text) =>
  text === '' ? '' : styleText(style, text, { validateStream: false });

export function paintFor(stream: { isTTY?: boolean }, environment: Environment): Paint {
  const { NO_COLOR, FORCE_COLOR, TERM } = environment;

  if (NO_COLOR || FORCE_COLOR === '0') return noColour;

  return FORCE_COLOR || (stream.isTTY && TERM !== 'dumb') ? inColour : noColour;
}

/** How text is laid out. The width is infinite where there is no terminal. */
export interface Look {
  readonly width: number;
  readonly paint: Paint;
}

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

/** A block as a part of a message. */
export function streamedText(block: ContentBlock): string {
  return block.type === 'text' ? block.text : ` ${textOf(block)} `;
}

/** A block as text. What a terminal cannot show is named. */
export function textOf(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return `[${block.name}]`;
    case 'resource':
      return `[${block.resource.uri}]`;
    default:
      return `[${block.type}]`;
  }
}
