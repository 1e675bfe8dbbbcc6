import type { ClockPort } from '../../ports/clock.js';
import { Deferred } from '../async/deferred.js';
import { sleep } from '../async/time.js';
import { withChildAbort } from '../async/abort.js';
import { oneLine } from '../text/cut.js';
import { describeEnding, type Ending } from './ending.js';
import type { Execution } from './execution.js';
import { OutputCapture } from './output-capture.js';

const QUOTED_CHARACTERS = 200;

/** What a background command has printed since it was last read. */
export class UnreadOutput {
  readonly capture: OutputCapture;
  private arrival?: Deferred;

  constructor(budget: number) {
    this.capture = new OutputCapture(budget);
  }

  add(text: string, reset: boolean): void {
    this.capture.add(text, reset);
    this.wake();
  }

  next(): Promise<void> {
    return (this.arrival ??= new Deferred()).promise;
  }

  wake(): void {
    this.arrival?.resolve();
    this.arrival = undefined;
  }
}

/** A command that goes on after the call that started it. */
export class BackgroundCommand {
  readonly ended: Promise<Ending>;
  private ending?: Ending;

  constructor(
    readonly id: string,
    readonly command: string,
    private readonly execution: Execution,
    private readonly unread: UnreadOutput,
  ) {
    this.ended = execution.ended.then((ending) => {
      this.ending = ending;
      unread.wake();

      return ending;
    });
  }

  get isRunning(): boolean {
    return this.ending === undefined;
  }

  get status(): string {
    return this.ending ? describeEnding(this.ending) : 'Still running.';
  }

  async stop(): Promise<void> {
    await this.execution.stop({ type: 'stopped' });
    await this.ended;
  }

  /** Waits until there is something to read, but no longer than `ms`. */
  async waitForNews(clock: ClockPort, ms: number, signal: AbortSignal): Promise<void> {
    if (!this.isRunning || !this.unread.capture.isEmpty) return;

    await withChildAbort(signal, async (waiting) => {
      await Promise.race([this.unread.next(), sleep(clock, ms, waiting.signal)]);
      waiting.abort();
    });
  }

  /** The output since the last read, then the status. */
  read(): string {
    const output = this.unread.capture.text();
    this.unread.capture.clear();

    return `${output || '(no new output)'}\n\n${this.status}`;
  }

  /** The news of its end. The output stays unread, in case this never reaches the model. */
  report(): string {
    const command = oneLine(this.command, QUOTED_CHARACTERS);
    const headline = `Background command ${this.id} (${command}) has ended. ${this.status}`;

    return `${headline}\n\n${this.unread.capture.text()}`.trimEnd();
  }
}
