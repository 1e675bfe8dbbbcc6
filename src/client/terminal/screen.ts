import stringWidth from 'fast-string-width';
import type { ClockPort } from '../../ports/clock.js';
import type { Display, Output, TextStream } from '../view/display.js';
import { clip, type Paint } from '../view/layout.js';
import { MarkdownStream } from '../view/markdown.js';

const FRAME_MS = 25;
const HELD_ROWS = 10_000;

const HIDE_CURSOR = '\u001b[?25l';
const SHOW_CURSOR = '\u001b[?25h';
const ERASE_ALL = '\u001b[H\u001b[2J';
// From the second column: at the window's first cell, tmux would save the frame in its scrollback.
const ERASE_BELOW = '\u001b[2K\u001b[2G\u001b[J\r';
const up = (rows: number): string => (rows > 0 ? `\u001b[${rows}A` : '');
const toColumn = (column: number): string => `\u001b[${column + 1}G`;

/** The rows at the bottom that are redrawn, and where the cursor stands in them. */
export interface Frame {
  readonly rows: readonly string[];
  readonly cursor: { readonly row: number; readonly column: number };
}

/**
 * A terminal whose scrollback holds all that is final. Only a frame below that, never taller than
 * the window, is redrawn, so a long conversation costs no more than a short one.
 */
export class Screen implements Display {
  readonly isLive = true;
  private unwritten: string[] = [];
  private drawn?: Frame;
  private gap: 'there' | 'none' | 'owed' = 'there';
  private isHeld = false;
  private unschedule?: () => void;

  constructor(
    private readonly output: Output,
    readonly paint: Paint,
    private readonly clock: ClockPort,
    private readonly frame: () => Frame,
  ) {}

  /** The last column stays free: terminals disagree on where the cursor is once it is filled. */
  get width(): number {
    return Math.max(4, (this.output.columns || 80) - 1);
  }

  get height(): number {
    return Math.max(1, (this.output.rows || 24) - 1);
  }

  /** Whether a blank row will come before the next one. */
  get owesGap(): boolean {
    return this.gap === 'owed';
  }

  print(rows: readonly string[]): void {
    if (rows.length === 0) return;

    if (this.gap === 'owed' && rows[0] !== '') this.unwritten.push('');
    for (const row of rows) this.unwritten.push(row);
    this.gap = 'none';

    if (this.isHeld && this.unwritten.length > HELD_ROWS * 2) {
      this.unwritten = ['…', ...this.unwritten.slice(-HELD_ROWS)];
    }

    this.refresh();
  }

  separate(): void {
    if (this.gap === 'none') this.gap = 'owed';
  }

  openAnswer(): TextStream {
    return new MarkdownStream(this, (rows) => this.print(rows));
  }

  refresh(): void {
    if (!this.isHeld) this.unschedule ??= this.clock.schedule(FRAME_MS, () => this.draw());
  }

  draw(): void {
    if (this.isHeld) return;

    const frame = this.fitted(this.frame());
    const { rows, cursor } = frame;
    const back = up(rows.length - 1 - cursor.row) + toColumn(cursor.column);

    this.output.write(HIDE_CURSOR + this.settle() + rows.join('\n') + back + SHOW_CURSOR);
    this.drawn = frame;
  }

  clear(): void {
    this.output.write(ERASE_ALL);
    this.drawn = undefined;
  }

  /** Takes the frame away and writes nothing more until `release`. */
  hold(): void {
    this.output.write(this.settle() + SHOW_CURSOR);
    this.isHeld = true;
  }

  release(): void {
    this.isHeld = false;
    if (this.gap === 'none') this.gap = 'owed';
    this.draw();
  }

  /** What erases the frame and writes the final rows in its place. */
  private settle(): string {
    const erase = this.drawn ? up(this.rowsAboveCursor(this.drawn)) + ERASE_BELOW : '';
    const rows = this.unwritten.splice(0).map((row) => `${row}\n`);

    this.drawn = undefined;
    this.unschedule?.();
    this.unschedule = undefined;

    return erase + rows.join('');
  }

  /** A window that has become narrower has wrapped the rows since they were drawn. */
  private rowsAboveCursor({ rows, cursor }: Frame): number {
    const columns = this.width + 1;

    return rows
      .slice(0, cursor.row)
      .map((row) => Math.max(1, Math.ceil(stringWidth(row) / columns)))
      .reduce((sum, height) => sum + height, Math.floor(cursor.column / columns));
  }

  private fitted({ rows, cursor }: Frame): Frame {
    const first = Math.min(cursor.row, Math.max(0, rows.length - this.height));

    return {
      rows: rows.slice(first, first + this.height).map((row) => clip(row, this.width)),
      cursor: { row: cursor.row - first, column: cursor.column },
    };
  }
}
