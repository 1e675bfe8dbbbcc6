// A model copies from a notebook's cells as it was shown them, while the file holds them as JSON.
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import { Failure, isFailure } from '../base/failure.js';
import { toLf } from './line-endings.js';
import { noMatch } from './missed-edit.js';
import { type Cell, cellsOf, NO_CELLS } from './notebook.js';
import { replaceText } from './replace-text.js';

type Replacement = Parameters<typeof replaceText>[2];
type Replaced = ReturnType<typeof replaceText>;

// Unassigned code points stand in for headings and lines of output. So those match nothing by
// accident, and a line has the number that read_file gave it. Icon fonts use the private ones.
const OUTPUT_LINE = '\u{50000}\n';
const FIRST_HEADING = 0x50001;
const MOST_CELLS = 65_000;
const HEADING_MARK = /([\u{50001}-\u{5ffff}])\n?/u;
const ANY_MARK = /[\u{50000}-\u{5ffff}]/gu;
const HEADING = /^\[Cell (\d+): \w*\]$/gm;
const OUTPUT_HEADING = /^\[(?:Output|Error)\]$/m;

const RAW_ROUTE = 'edit its JSON, which read_file shows with encoding "raw"';

function markOf(index: number): string {
  return String.fromCodePoint(FIRST_HEADING + index);
}

function markedText(cells: readonly Cell[]): string {
  const blank = (output: string): string => OUTPUT_LINE.repeat(output.split('\n').length - 1);

  return cells
    .map(({ source, output }, index) => `${markOf(index)}\n${source}\n${blank(output)}`)
    .join('');
}

function unmarked(text: string, cells: readonly Cell[]): string {
  return text.replace(
    ANY_MARK,
    (mark) => cells[(mark.codePointAt(0) ?? 0) - FIRST_HEADING]?.heading ?? '[Output]',
  );
}

/** The cells' new sources. Undefined if the edit has added or removed a cell. */
function sourcesIn(marked: string, count: number): string[] | undefined {
  const [before, ...pieces] = marked.replaceAll(OUTPUT_LINE, '').split(HEADING_MARK);
  const marks = pieces.filter((_, index) => index % 2 === 0);
  const isSame = marks.length === count && marks.every((mark, index) => mark === markOf(index));
  if (before !== '' || !isSame) return undefined;

  return pieces.filter((_, index) => index % 2 === 1).map((text) => text.replace(/\n$/, ''));
}

/** A source in the layout of the one that it replaces. Lines that stay keep their spelling. */
function sourceJson(source: string, old: Node, json: string): string {
  if (old.type !== 'array') return JSON.stringify(source);

  const endOf = (node: Node): number => node.offset + node.length;
  const nodes = old.children ?? [];
  const [first, second] = nodes;
  const spellings = new Map<unknown, string>(
    nodes.map((node) => [node.value, json.slice(node.offset, endOf(node))]),
  );

  const opening = first ? json.slice(old.offset, first.offset) : '[';
  const closing = first ? json.slice(endOf(nodes.at(-1) ?? first), endOf(old)) : ']';
  const comma = first && second ? json.slice(endOf(first), second.offset) : `,${opening.slice(1)}`;
  const lines = source.split(/(?<=\n)/).map((line) => spellings.get(line) ?? JSON.stringify(line));

  return source === '' ? '[]' : opening + lines.join(comma) + closing;
}

function withSources(json: string, cells: readonly Cell[], sources: readonly string[]): string {
  const root = parseTree(json);
  const pieces: string[] = [];
  let done = 0;

  for (const [index, source] of sources.entries()) {
    if (source === cells[index]?.source) continue;

    const old = root && findNodeAtLocation(root, ['cells', index, 'source']);
    if (!old)
      throw new Failure('invalid_input', `Cell ${index + 1} has no source, so ${RAW_ROUTE}.`);

    pieces.push(json.slice(done, old.offset), sourceJson(source, old, json));
    done = old.offset + old.length;
  }

  return pieces.join('') + json.slice(done);
}

function replaceInCells(
  name: string,
  json: string,
  cells: readonly Cell[],
  replacement: Replacement,
): Replaced {
  const marked = markedText(cells);

  // A heading may be copied along to tell two cells apart. One that is made up asks for a new cell.
  const withMarks = (text: string): string =>
    text.replace(HEADING, (heading, number: string) => {
      const index = Number(number) - 1;

      return markOf(cells[index]?.heading === heading ? index : cells.length);
    });

  const replaced = replaceText(name, marked, {
    ...replacement,
    oldText: withMarks(replacement.oldText),
    newText: withMarks(replacement.newText),
  });

  const sources = sourcesIn(replaced.text, cells.length);
  if (sources) return { ...replaced, text: withSources(json, cells, sources) };

  throw new Failure(
    'invalid_input',
    `${name} was not changed: the [Cell] headings must stay as they are. To add, remove or move a cell, ${RAW_ROUTE}.`,
  );
}

/** The matcher has compared marks, of which the model knows nothing. */
function missedInCells(name: string, cells: readonly Cell[], replacement: Replacement): Failure {
  const [oldText, newText] = [toLf(replacement.oldText), toLf(replacement.newText)];

  const hasOutput =
    OUTPUT_HEADING.test(oldText) || cells.some(({ output }) => output.includes(oldText));

  if (!hasOutput) {
    const text = unmarked(markedText(cells), cells) || NO_CELLS;

    return noMatch(name, replacement.mask(text), { oldText, newText });
  }

  return new Failure(
    'no_match',
    `old_text was not found in the sources of ${name}: it holds a cell's output, which only running the cell changes. Take old_text from one cell's source.`,
  );
}

function cellsIfAny(json: string, outputCharacters: number): Cell[] | undefined {
  try {
    return cellsOf(json, outputCharacters);
  } catch (error) {
    if (isFailure(error, 'undecodable')) return undefined;

    throw error;
  }
}

/**
 * Like `replaceText`, in the cells' sources. What is only found in the JSON is replaced there, if
 * that leaves a notebook. A broken one is plain text, so that it can be mended.
 */
export function replaceInNotebook(
  name: string,
  json: string,
  replacement: Replacement,
  outputCharacters: number,
): Replaced {
  const cells = cellsIfAny(json, outputCharacters);
  if (!cells || cells.length > MOST_CELLS) return replaceText(name, json, replacement);

  try {
    return replaceInCells(name, json, cells, replacement);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;

    // Without a quote it is no piece of JSON, but at most the words of an old output.
    const { oldText } = replacement;
    const isJson = oldText.includes('"') && toLf(json).includes(toLf(oldText));
    const isInCells = cells.some(({ source }) => source.includes(oldText));

    if (!isJson || isInCells) {
      throw error.code === 'no_match'
        ? missedInCells(name, cells, replacement)
        : new Failure(error.code, unmarked(error.message, cells));
    }
  }

  const replaced = replaceText(name, json, replacement);
  if (cellsIfAny(replaced.text, 0)) return replaced;

  throw new Failure(
    'invalid_input',
    `${name} was not changed: it would no longer be a valid notebook. Check the commas, quotes and brackets of new_text.`,
  );
}
