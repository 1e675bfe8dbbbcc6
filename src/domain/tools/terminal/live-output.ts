import { sleep } from '../../base/async.js';
import type { ToolContext } from '../tool.js';
import { TextTail } from './text-tail.js';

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
