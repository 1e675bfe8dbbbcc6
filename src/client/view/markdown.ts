import stringWidth from 'fast-string-width';
import { Lexer } from 'marked';
import { head } from '../../domain/base/text/cut.js';
import type { TextStream } from './display.js';
import { hang, type Look, type Paint, wrap } from './layout.js';

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const HEADING = /^#{1,6} +(.*)$/;
const RULE = /^ {0,3}([-*_])(?: ?\1){2,}$/;
const ITEM = /^(\s*)([-*+]|\d{1,9}[.)]) +(.*)$/;
const QUOTE = /^\s*> ?(.*)$/;

/** A longer line or table is shown in parts, which bounds the cost of each redraw. */
const LONGEST_LINE = 3000;
const LONGEST_TABLE = 100;

const DIVIDER = /^[\s|:-]+$/;
const GAP = '  ';
const NARROWEST_COLUMN = 8;

/** The lexer's cost grows with the square of their number, so a line with more stays raw. */
const MOST_EMPHASIS_MARKS = 80;

/** Renders Markdown as it streams. A finished line is rendered once and never looked at again. */
export class MarkdownStream implements TextStream {
  private line = '';
  private fence?: string;
  private table: string[] = [];
  private gap: 'not-yet' | 'none' | 'owed' = 'not-yet';

  constructor(
    private readonly look: Look,
    private readonly print: (rows: readonly string[]) => void,
  ) {}

  push(text: string): void {
    text.split('\n').forEach((piece, index) => {
      if (index > 0) this.finishLine();

      this.line += piece;
      while (this.line.length > LONGEST_LINE) this.breakLine();
    });
  }

  end(): void {
    if (this.line !== '') this.finishLine();
    this.finishTable();
  }

  pending(): string[] {
    const isHidden = this.line === '' || FENCE.test(this.line);
    const rows = [
      ...(this.table.length > 0 ? renderTable(this.table, this.look) : []),
      ...(isHidden ? [] : this.render(this.line)),
    ];

    return this.gap === 'owed' && rows.length > 0 ? ['', ...rows] : rows;
  }

  private breakLine(): void {
    const start = head(this.line, LONGEST_LINE);
    const space = start.lastIndexOf(' ');
    const length = space > LONGEST_LINE / 2 ? space + 1 : start.length;

    this.finishTable();
    this.emit(this.render(this.line.slice(0, length)));
    this.line = this.line.slice(length);
  }

  private finishLine(): void {
    const { line } = this;
    this.line = '';

    if (this.fence === undefined && isTableRow(line)) {
      this.table.push(line);
      if (this.table.length >= LONGEST_TABLE) this.finishTable();
      return;
    }

    this.finishTable();
    if (this.togglesFence(line)) return;

    if (this.fence !== undefined || line.trim() !== '') this.emit(this.render(line));
    else if (this.gap === 'none') this.gap = 'owed';
  }

  private togglesFence(line: string): boolean {
    const [, marks, rest = ''] = FENCE.exec(line) ?? [];
    if (marks === undefined) return false;

    if (this.fence === undefined) this.fence = marks;
    else if (marks.startsWith(this.fence) && rest.trim() === '') this.fence = undefined;
    else return false;

    return true;
  }

  private finishTable(): void {
    if (this.table.length > 0) this.emit(renderTable(this.table.splice(0), this.look));
  }

  private emit(rows: readonly string[]): void {
    this.print(this.gap === 'owed' ? ['', ...rows] : rows);
    this.gap = 'none';
  }

  private render(line: string): string[] {
    if (this.fence === undefined) return renderProse(line, this.look);

    // No margin, so that code can be copied as it is.
    return wrap(line, this.look.width, 'code').map((row) => this.look.paint('cyan', row));
  }
}

export function renderMarkdown(text: string, look: Look): string[] {
  const rows: string[] = [];
  const stream = new MarkdownStream(look, (more) => rows.push(...more));

  stream.push(text);
  stream.end();

  return rows;
}

function renderProse(line: string, { width, paint }: Look): string[] {
  const inline = (text = ''): string => renderInline(text, paint);

  const heading = HEADING.exec(line);
  if (heading) return wrap(inline(heading[1]), width).map((row) => paint('bold', row));

  if (RULE.test(line)) return [paint('dim', '─'.repeat(Math.min(width, 40)))];

  const quote = QUOTE.exec(line);
  if (quote) return wrap(inline(quote[1]), width - 2).map((row) => paint('dim', '│ ') + row);

  const [, , bullet, item] = ITEM.exec(line) ?? [];
  const margin = ' '.repeat(Math.min(line.length - line.trimStart().length, width / 2));
  if (bullet === undefined) return hang(margin, inline(line.trimStart()), width);

  return hang(`${margin}${bullet.length === 1 ? '•' : bullet} `, inline(item), width);
}

/** What is used of the lexer's tokens. */
interface Span {
  readonly type: string;
  readonly raw: string;
  readonly text?: string;
  readonly href?: string;
  readonly title?: string | null;
  readonly tokens?: readonly Span[];
}

/** Styles the code, emphasis and links of one line. All else stays as it is, HTML included. */
function renderInline(line: string, paint: Paint): string {
  const marks = line.match(/[*_~]/g)?.length ?? 0;

  return marks > MOST_EMPHASIS_MARKS ? line : renderSpans(Lexer.lexInline(line), paint);
}

function renderSpans(spans: readonly Span[], paint: Paint): string {
  return spans.map((span) => renderSpan(span, paint)).join('');
}

function renderSpan(span: Span, paint: Paint): string {
  const { type, raw, text = '', href = '', title, tokens = [] } = span;
  const inner = renderSpans(tokens, paint);

  if (type === 'escape') return text;
  if (type === 'codespan') return paint('cyan', text);
  if (type === 'em') return paint('italic', inner);

  // In talk about code, __init__ is a name and a single tilde means "about" or "home".
  if (type === 'strong' && raw.startsWith('**')) return paint('bold', inner);
  if (type === 'del' && raw.startsWith('~~')) return paint('strikethrough', inner);

  if (href === '' || title || !/^!?\[/.test(raw)) return raw;

  const link = paint('underline', inner);

  return text === href ? link : `${link} ${paint('dim', `(${href})`)}`;
}

function isTableRow(line: string): boolean {
  return /^\s*\|.*\|\s*$/.test(line);
}

/** Aligns a table's columns, wrapping cells to fit. One that cannot fit is shown as written. */
function renderTable(lines: readonly string[], { width, paint }: Look): string[] {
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
