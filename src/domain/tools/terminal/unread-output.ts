import type { ClockPort } from '../../../ports/clock.js';
import { abortable, Deferred, reasonOf, waitAtMost } from '../../base/async.js';
import { OutputCapture } from './output-capture.js';

/** What a background command has printed since it was last read. */
export class UnreadOutput {
  private readonly capture: OutputCapture;
  private arrival?: Deferred;
  private isClosed = false;

  constructor(budget: number) {
    this.capture = new OutputCapture(budget);
  }

  add(text: string, reset: boolean): void {
    this.capture.add(text, reset);
    this.wake();
  }

  /** No more is to come. */
  close(): void {
    this.isClosed = true;
    this.wake();
  }

  /** Waits until there is something to read, but no longer than `ms`. */
  async wait(clock: ClockPort, ms: number, signal: AbortSignal): Promise<void> {
    if (this.isClosed || !this.capture.isEmpty) return;

    this.arrival ??= new Deferred();
    await waitAtMost(clock, ms, abortable(this.arrival.promise, signal));
    if (signal.aborted) throw reasonOf(signal);
  }

  peek(): string {
    return this.capture.text();
  }

  take(): string {
    const text = this.peek();
    this.capture.clear();

    return text;
  }

  private wake(): void {
    this.arrival?.resolve();
    this.arrival = undefined;
  }
}
