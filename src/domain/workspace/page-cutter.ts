import type { FileSystemPort, Page, PageRange } from '../../ports/file-system.js';
import { utf8Length } from '../base/text/size.js';
import { toLf } from './line-endings.js';

const CHUNK_CHARACTERS = 65_536;

/** Cuts one page out of text that arrives in pieces, keeps no more, and counts all lines. */
export class PageCutter {
  private breaks = 0;
  private endsInBreak = true;
  private readonly lines: string[] = [];
  private partialLine = '';
  private bytes = 0;
  private followsCr = false;
  private end: Page['end'] = 'file';

  constructor(private readonly range: PageRange) {}

  get isFull(): boolean {
    return this.end !== 'file';
  }

  push(piece: string): void {
    if (piece === '') return;

    const text = toLf(this.followsCr && piece.startsWith('\n') ? piece.slice(1) : piece);
    this.followsCr = piece.endsWith('\r');

    for (let start = 0; start < text.length;) {
      const newline = text.indexOf('\n', start);
      const stop = newline === -1 ? text.length : newline + 1;

      if (this.breaks >= this.range.line - 1 && !this.isFull) this.take(text.slice(start, stop));

      this.endsInBreak = newline !== -1;
      if (this.endsInBreak) this.breaks += 1;

      start = stop;
    }
  }

  page(): Page {
    const lines = this.partialLine === '' ? this.lines : [...this.lines, this.partialLine];

    return { text: lines.join(''), lines: lines.length, end: this.end };
  }

  /** The page, once all of the text has been pushed. */
  countedPage(): Page {
    return { ...this.page(), total: this.breaks + (this.endsInBreak ? 0 : 1) };
  }

  private take(part: string): void {
    this.bytes += utf8Length(part);
    this.partialLine += part;

    if (this.lines.length === this.range.lines || this.bytes > this.range.bytes) {
      const isFirst = this.lines.length === 0;

      this.end = isFirst ? 'long_line' : 'range';
      this.partialLine = isFirst ? headBytes(this.partialLine, this.range.bytes) : '';
    } else if (part.endsWith('\n')) {
      this.lines.push(this.partialLine);
      this.partialLine = '';
    }
  }
}

export function headBytes(text: string, bytes: number): string {
  let length = 0;
  let room = bytes;

  for (const character of text) {
    room -= utf8Length(character);
    if (room < 0) break;

    length += character.length;
  }

  return text.slice(0, length);
}

export function pageOf(text: string, range: PageRange): Page {
  const cutter = new PageCutter(range);

  for (let start = 0; start < text.length; start += CHUNK_CHARACTERS) {
    cutter.push(text.slice(start, start + CHUNK_CHARACTERS));
  }

  return cutter.countedPage();
}

/** One page from any file system, whether or not it can read part of a file. */
export async function readPage(
  files: FileSystemPort,
  path: string,
  range: PageRange,
  signal: AbortSignal,
  encoding?: string,
): Promise<Page | undefined> {
  if (files.readPage) return files.readPage(path, range, signal, encoding);

  const text = await files.read(path, signal, encoding);

  return text === undefined ? undefined : pageOf(text, range);
}
