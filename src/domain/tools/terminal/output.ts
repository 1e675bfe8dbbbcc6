import { sleep } from '../../base/async.js';
import { head, tail } from '../../base/text/cut.js';
import type { ToolContext } from '../tool.js';
import { plainText } from './plain-text.js';

/**
 * The latest characters of a stream. Chunks are joined only when read: copying each one of a flood
 * would make more garbage than the flood itself.
 */
class TextTail {
  /** The characters added since it was last cleared, whether or not they are still held. */
  total = 0;
  private older: string[] = [];
  private newer: string[] = [];
  private newerLength = 0;

  constructor(private readonly capacity: number) {}

  add(text: string): void {
    if (text === '') return;

    this.total += text.length;
    this.newer.push(text);
    this.newerLength += text.length;

    if (this.newerLength > this.capacity) {
      this.older = this.newer;
      this.newer = [];
      this.newerLength = 0;
    }
  }

  /** At most `length` characters, which must be within the capacity. */
  last(length: number): string {
    return tail([...this.older, ...this.newer].join(''), length);
  }

  clear(): void {
    this.older = [];
    this.newer = [];
    this.newerLength = 0;
    this.total = 0;
  }
}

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

const PAUSE_MS = 100;

type Card = Pick<ToolContext, 'clock' | 'limits' | 'recorder' | 'progress'>;

/**
 * Shows a running command's output on its card: the first at once, then ten times a second. Of a
 * flood only the latest part is shown, and a jump in the sequence marks what was left out.
 */
export class LiveOutput {
  private readonly closing = new AbortController();
  private readonly pending: TextTail;
  private isReset = false;
  private isPaused = false;
  private sequence = 0;
  private allowance: number;
  private refilledAt: number;

  constructor(private readonly card: Card) {
    this.pending = new TextTail(card.limits.liveOutputBurstCharacters);
    this.allowance = card.limits.liveOutputBurstCharacters;
    this.refilledAt = card.clock.now();
  }

  add(text: string, reset: boolean): void {
    if (this.closing.signal.aborted) return;

    if (reset) {
      this.pending.clear();
      this.isReset = true;
    }

    this.pending.add(text);
    if (!this.isPaused) void this.showUntilQuiet();
  }

  /** Shows what is left, and nothing after that. */
  close(): void {
    this.closing.abort();
    if (this.hasNews) this.show(this.card.limits.liveOutputBurstCharacters);
  }

  private get hasNews(): boolean {
    return this.pending.total > 0 || this.isReset;
  }

  private async showUntilQuiet(): Promise<void> {
    const { signal } = this.closing;
    this.isPaused = true;

    try {
      while (this.hasNews) {
        this.show(this.refill());
        await sleep(this.card.clock, PAUSE_MS, signal);
        await this.card.recorder.room(signal);
      }

      this.isPaused = false;
    } catch {
      // Closed, or nobody is listening any more. The result still carries the output.
    }
  }

  private refill(): number {
    const { clock, limits } = this.card;
    const seconds = Math.max(0, clock.now() - this.refilledAt) / 1000;
    const earned = Math.floor(seconds * limits.liveOutputCharactersPerSecond);

    this.refilledAt = clock.now();
    this.allowance = Math.min(limits.liveOutputBurstCharacters, this.allowance + earned);

    return this.allowance;
  }

  private show(length: number): void {
    const text = this.pending.last(length);
    const hasGap = text.length < this.pending.total;
    const sequence = this.sequence + (hasGap ? 1 : 0);
    const output = { sequence, text, ...(this.isReset && { reset: true }) };

    this.sequence = sequence + 1;
    this.allowance -= text.length;
    this.pending.clear();
    this.isReset = false;
    this.card.progress({ output });
  }
}
