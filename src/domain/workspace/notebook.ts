import type { Page, PageRange } from '../../ports/file-system.js';
import { messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { head, tail } from '../base/text/cut.js';
import { listOf, objectOf, stringOf } from '../base/text/json.js';
import { undecodable } from './file-failures.js';
import { withoutMark } from './line-endings.js';
import { pageOf } from './page-cutter.js';

/** Follows text whose end was cut off, perhaps in the middle of a secret. */
export const OUTPUT_CUT = ' [Output cut here.]\n';

export const NO_CELLS = '[The notebook has no cells.]';

// eslint-disable-next-line no-control-regex -- tracebacks are coloured
const COLOUR = /\x1b\[[\d;?]*[A-Za-z]/g;
const INLINE_DATA = /;base64,[\w+/=]{100}[\w+/=]*/g;
const TEXT_TYPES = ['text/markdown', 'text/plain', 'text/latex', 'text/html'];

export interface Cell {
  readonly heading: string;
  readonly source: string;
  /** Whole lines, or nothing. */
  readonly output: string;
}

/** The format allows a string, or a list of lines. */
function textOf(value: unknown): string {
  return Array.isArray(value) ? value.map(stringOf).join('') : stringOf(value);
}

function outputText(output: unknown): string {
  const { text, data, traceback } = objectOf(output);
  if (traceback) return `${listOf(traceback).map(stringOf).join('\n')}\n`;
  if (text) return textOf(text);

  const forms = objectOf(data);
  const types = Object.keys(forms);
  const shown = TEXT_TYPES.find((type) => types.includes(type));
  const leftOut = shown ? types.filter((type) => type.startsWith('image/')) : types;

  return [
    ...(shown ? [textOf(forms[shown]).trimEnd()] : []),
    ...leftOut.map((type) => `[${type} left out]`),
    '',
  ].join('\n');
}

function withoutData(text: string): string {
  return text.replace(INLINE_DATA, ';base64,[left out]');
}

/** A progress bar draws its line again and again. */
function lastDrawn(text: string): string {
  if (!text.includes('\r')) return text;

  return text
    .split('\n')
    .map((line) => line.split('\r').findLast((drawn) => drawn !== '') ?? '')
    .join('\n');
}

/** The start and the last whole lines, as a terminal would show them. */
function section(title: string, raw: string, length: number): string {
  const text = lastDrawn(withoutData(raw).replace(COLOUR, '')).trimEnd();
  if (text === '') return '';
  if (text.length <= length) return `[${title}]\n${text}\n`;

  const half = Math.floor(length / 2);
  const end = `${tail(text, half)}\n`;

  return `[${title}]\n${head(text, half)}${OUTPUT_CUT}${end.slice(end.indexOf('\n') + 1)}`;
}

/** Errors have a section of their own, so that no amount of other output hides them. */
function outputOf(outputs: readonly unknown[], length: number): string {
  const isError = (output: unknown): boolean => objectOf(output).output_type === 'error';
  const printed = outputs.filter((output) => !isError(output)).map(outputText);

  const errors = outputs.filter(isError).map((error) => {
    const { ename, evalue } = objectOf(error);

    return `${stringOf(ename)}: ${stringOf(evalue)}\n${outputText(error)}`;
  });

  return section('Output', printed.join(''), length) + section('Error', errors.join(''), length);
}

function parse(json: string): unknown {
  try {
    return JSON.parse(withoutMark(json));
  } catch (error) {
    // The parser quotes a few characters, which may be part of a secret.
    throw undecodable(`it is not valid JSON (${messageOf(error).replace(/, (?:\.{3})?".*/s, '')})`);
  }
}

/** Throws `undecodable` for what is no notebook. */
export function cellsOf(json: string, outputCharacters: number): Cell[] {
  const { cells } = objectOf(parse(json));
  if (!Array.isArray(cells)) throw undecodable('it has no list of cells');

  return cells.map((cell, index) => {
    const { cell_type: type, source, outputs } = objectOf(cell);

    return {
      heading: `[Cell ${index + 1}: ${stringOf(type)}]`,
      source: textOf(source),
      output: outputOf(listOf(outputs), outputCharacters),
    };
  });
}

/** One page of a notebook as a model is shown it. */
export function notebookPage(json: string | Uint8Array, range: PageRange, limits: Limits): Page {
  const text = typeof json === 'string' ? json : new TextDecoder().decode(json);

  const cells = cellsOf(text, limits.notebookOutputCharacters).map(
    ({ heading, source, output }) => `${heading}\n${withoutData(source)}\n${output}`,
  );

  return pageOf(cells.join('') || NO_CELLS, range);
}
