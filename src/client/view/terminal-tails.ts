import type { TerminalExitStatus } from '@agentclientprotocol/sdk/unstable';
import { Recent } from '../../domain/base/recent.js';
import { head } from '../../domain/base/text/cut.js';
import { lastDrawing } from '../../domain/tools/terminal/plain-text.js';
import { Sanitizer } from './sanitizer.js';

const KEPT_LINES = 50;
const KEPT_TERMINALS = 64;
const LONGEST_LINE = 500;

/** The last lines of one terminal, however much it prints. */
export class TerminalTail {
  exitStatus?: TerminalExitStatus;
  /** How many whole lines there have been. */
  lineCount = 0;
  /** How many of them a log has printed already. */
  printedCount = 0;
  /** The title of the card that showed it, once that has ended. */
  endedTitle?: string;
  private lines: string[] = [];
  private openLine = '';
  private sanitizer = new Sanitizer('\r');

  append(text: string): void {
    const lines = (this.openLine + this.sanitizer.push(text)).split('\n');
    const open = lines.pop() ?? '';

    this.openLine = overwritten(open) + (open.endsWith('\r') ? '\r' : '');
    this.lineCount += lines.length;
    this.lines = [...this.lines, ...lines.slice(-KEPT_LINES).map(overwritten)].slice(-KEPT_LINES);
  }

  /** Forgets the output so far. */
  restart(): void {
    this.lineCount = this.printedCount = 0;
    this.lines = [];
    this.openLine = '';
    this.sanitizer = new Sanitizer('\r');
  }

  markPrinted(): void {
    this.printedCount = this.lineCount;
    this.openLine = '';
  }

  /** The whole lines that have not been printed, as far as they are kept. */
  unprinted(): string[] {
    return this.lineCount > this.printedCount
      ? this.lines.slice(this.printedCount - this.lineCount)
      : [];
  }

  /** The last of the unprinted lines, an unfinished one included, and how many came before. */
  last(most: number): { lines: string[]; skipped: number } {
    const open = this.openLine === '' ? [] : [overwritten(this.openLine)];
    const lines = [...this.unprinted(), ...open].slice(-most);

    return { lines, skipped: this.lineCount - this.printedCount + open.length - lines.length };
  }
}

/** What is left of a line that progress bars have drawn over. */
function overwritten(line: string): string {
  return head(lastDrawing(line), LONGEST_LINE);
}

/** The terminals that cards can show: those that the client runs, and display-only ones. */
export class TerminalTails {
  private readonly tails = new Recent<TerminalTail>(KEPT_TERMINALS);

  get all(): Iterable<TerminalTail> {
    return this.tails.values();
  }

  of(terminalId: string): TerminalTail {
    const tail = this.tails.get(terminalId) ?? new TerminalTail();

    this.tails.set(terminalId, tail);

    return tail;
  }
}
