import { head } from '../../base/text/cut.js';
import { plainText } from './plain-text.js';
import { TextTail } from './text-tail.js';

/** A cut moves this far at most to fall between two lines. */
const LINE_REACH = 200;

const INCOMPLETE =
  '[The terminal rewrote or dropped some output, so this may be incomplete. To see all of it, redirect it to a file.]';

function toLastLineEnd(text: string): string {
  const end = text.lastIndexOf('\n') + 1;

  return end > 0 && text.length - end <= LINE_REACH ? text.slice(0, end) : text;
}

function fromFirstLineStart(text: string): string {
  const start = text.indexOf('\n') + 1;

  return start < text.length && start <= LINE_REACH ? text.slice(start) : text;
}

/** The start and the end of a command's output, in constant memory however much it prints. */
export class OutputCapture {
  private start = '';
  private readonly end: TextTail;
  private isIncomplete = false;

  constructor(private readonly budget: number) {
    this.end = new TextTail(budget);
  }

  get isEmpty(): boolean {
    return this.end.total === 0;
  }

  /** Whether `text` leaves something out. */
  get isCut(): boolean {
    return this.end.total > this.budget;
  }

  add(text: string, reset: boolean): void {
    if (reset) {
      this.clear();
      this.isIncomplete = true;
    }

    this.start += text.slice(0, this.budget - this.start.length);
    this.end.add(text);
  }

  clear(): void {
    this.start = '';
    this.end.clear();
    this.isIncomplete = false;
  }

  /** Plain text within the budget, or a smaller one: a third from the start, the rest from the end. */
  text(most = this.budget): string {
    const budget = Math.min(most, this.budget);
    const parts =
      this.end.total <= budget ? [plainText(this.start).trimEnd()] : this.cutParts(budget);
    if (this.isIncomplete) parts.push(INCOMPLETE);

    return parts.filter((part) => part !== '').join('\n');
  }

  private cutParts(budget: number): string[] {
    const startLength = Math.floor(budget / 3);
    const start = toLastLineEnd(head(this.start, startLength));
    const end = fromFirstLineStart(this.end.last(budget - startLength));
    const cut = this.end.total - start.length - end.length;

    return [
      plainText(start).trimEnd(),
      `[… ${cut} of ${this.end.total} characters cut …]`,
      plainText(end).trimEnd(),
    ];
  }
}
