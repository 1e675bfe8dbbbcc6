/* eslint-disable no-control-regex -- control characters are this file's subject */
import { head, splitText } from '../../base/text/cut.js';

const CONTROL = new RegExp(
  [
    /(?:\x1b\[|\x9b)([0-?]*)[ -/]*([@-~]?)/, // cursor movement and erasing
    /\x1b[\]PX^_][^\x07\x1b\n]*\x07?/, // titles, links and other strings
    /\x1b[ -/]*[0-~]?/,
    /[\x00-\x08\x0b-\x1f\x7f-\x9f]/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'g',
);
const ANY_CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/;
const UNFINISHED = /^(?:(?:\x1b\[|\x9b)[0-?]*[ -/]*|\x1b[\]PX^_][^\x07]*|\x1b[ -/]*)$/;

/** Most of the controls in a flood change no text: colours, the CR of CRLF, binary noise. */
const WITHOUT_EFFECT = /\x1b\[[\d;]*m|\r(?=\n)|[\x00-\x06\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]+/g;

/** How far back, in characters, a program can still redraw. */
const REACH = 16_384;
const FEW_PIECES = 8;
const MOST_ROWS = 500;
const MOST_COLUMNS = 500;

/** A progress bar redraws its line after a carriage return. Only the last drawing matters. */
export function lastDrawing(line: string): string {
  return line.split('\r').findLast((drawing) => drawing !== '') ?? '';
}

/**
 * Folds a stream of terminal output to the text that it leaves, and passes that on once the cursor
 * cannot reach it any more. Unlike on a terminal, writing replaces the rest of the line, and
 * clearing the screen loses nothing.
 */
export class PlainText {
  /** What is above the cursor, as pieces of whole lines. */
  private older: string[] = [];
  private newer: string[] = [];
  private newerLength = 0;
  /** The characters before the cursor's line, those passed on included. */
  private lineStart = 0;
  private line = '';
  private column = 0;
  /** The lines below the cursor, the nearest last. */
  private below: string[] = [];
  private saved?: { readonly lineStart: number; readonly column: number };
  private unfinished = '';

  constructor(private readonly onSettled: (text: string) => void) {}

  /** What has not been passed on yet. */
  get text(): string {
    const rows = [this.line, ...this.below.toReversed()];

    return [...this.older, ...this.newer, rows.join('\n')].join('');
  }

  push(output: string): void {
    for (const piece of splitText(output, REACH)) this.take(this.unfinished + piece);
  }

  /** Passes on all that it holds, and starts empty. */
  flush(): void {
    this.line = [this.line, ...this.below.splice(0).reverse()].join('\n');
    this.settle();
  }

  private take(output: string): void {
    this.unfinished = '';

    if (!ANY_CONTROL.test(output)) {
      this.write(output);

      return;
    }

    const text = output.replace(WITHOUT_EFFECT, '');
    let done = 0;

    for (const { 0: control, 1: argument = '', 2: command, index } of text.matchAll(CONTROL)) {
      this.write(text.slice(done, index));
      done = index + control.length;

      if (done === text.length && UNFINISHED.test(control)) this.unfinished = head(control, 64);
      else if (!argument.startsWith('?')) this.obey(command ? `[${command}` : control, argument);
    }

    this.write(text.slice(done));
  }

  private obey(control: string, argument: string): void {
    const number = Number.parseInt(argument, 10) || 0;
    const steps = Math.max(1, number);

    if (control === '\r' || control === '[E' || control === '[F') this.column = 0;

    switch (control) {
      case '[A':
      case '[F':
      case '\x1bM':
        for (let step = 0; step < steps && this.canGoUp; step += 1) this.up();
        break;
      case '[B':
      case '[E':
        for (let step = 0; step < steps && this.below.length > 0; step += 1) this.down();
        break;
      case '[C':
        this.column += Math.min(steps, MOST_COLUMNS);
        break;
      case '[D':
      case '\b':
        this.column = head(this.line, Math.max(0, this.column - steps)).length;
        break;
      case '[G':
        this.column = Math.min(steps - 1, MOST_COLUMNS);
        break;
      case '[K':
        if (number > 0) this.column = 0;
        this.line = head(this.line, this.column);
        break;
      case '[J':
        if (number > 0) this.startPage();
        this.line = head(this.line, this.column);
        this.below = [];
        break;
      case '[H':
      case '[f':
      case '\x1bc':
        this.startPage();
        break;
      case '[s':
      case '\x1b7':
        this.saved = { lineStart: this.lineStart, column: this.column };
        break;
      case '[u':
      case '\x1b8':
        this.restoreCursor();
        break;
      default:
    }
  }

  private write(text: string): void {
    let start = 0;

    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
      const isAtBottom = this.below.length === 0;

      this.put(text.slice(start, end));
      this.down();
      this.column = 0;

      // With nothing to overwrite, whole lines need no look.
      start = (isAtBottom ? text.lastIndexOf('\n') : end) + 1;
      if (start > end + 1) this.addAbove(text.slice(end + 1, start));
    }

    this.put(text.slice(start));
  }

  private put(text: string): void {
    if (text === '') return;

    const { line, column } = this;
    const before =
      column < line.length ? head(line, column) : line.padEnd(Math.min(column, MOST_COLUMNS));

    this.line = before + text;
    this.column = this.line.length;
    if (this.line.length > REACH) this.settle();
  }

  private get canGoUp(): boolean {
    return this.below.length < MOST_ROWS && this.older.length + this.newer.length > 0;
  }

  private up(): void {
    const pieces = this.newer.length > 0 ? this.newer : this.older;
    const piece = pieces.pop() ?? '';
    const start = piece.length > 1 ? piece.lastIndexOf('\n', piece.length - 2) + 1 : 0;

    if (start > 0) pieces.push(piece.slice(0, start));
    if (pieces === this.newer) this.newerLength -= piece.length - start;

    this.lineStart -= piece.length - start;
    this.below.push(this.line);
    this.line = piece.slice(start, -1);
  }

  private down(): void {
    this.addAbove(`${this.line}\n`);
    this.line = this.below.pop() ?? '';
  }

  private startPage(): void {
    while (this.below.length > 0 || this.line !== '') this.down();
    this.column = 0;
  }

  private restoreCursor(): void {
    const { saved } = this;
    if (!saved) return;

    while (this.lineStart > saved.lineStart && this.canGoUp) this.up();
    this.column = saved.column;
  }

  private addAbove(lines: string): void {
    this.newer.push(lines);
    this.newerLength += lines.length;
    this.lineStart += lines.length;
    if (this.newerLength >= REACH) this.age();
  }

  private age(): void {
    const { older } = this;

    // Joining copies, which pays for many small pieces but not for the few large ones of a flood.
    for (const piece of older.length > FEW_PIECES ? [older.join('')] : older) this.onSettled(piece);

    this.older = this.newer;
    this.newer = [];
    this.newerLength = 0;
  }

  /** Passes on all down to the end of the cursor's line. */
  private settle(): void {
    this.newer.push(this.line);
    this.age();
    this.age();
    this.line = '';
    this.column = 0;
    this.saved = undefined;
  }
}

/** Text from elsewhere than a terminal, without controls. A carriage return there ends a line. */
export function plainLines(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(CONTROL, '');
}
