import { Deferred } from '../../domain/base/async.js';
import type { StopReason } from '../../domain/base/events/values.js';
import { Failure } from '../../domain/base/failure.js';
import type { Turn } from './api.js';
import type { BerthEvent, TurnResult } from './events.js';

interface RunningTurnOptions {
  /** How many events may wait for a loop. */
  readonly capacity: number;
  readonly cancel: () => void;
  /** Called when it may have room again. */
  readonly onRoom: () => void;
}

/** The events and the result of one prompt, on their way to the embedder. */
export class RunningTurn {
  private readonly result = new Deferred<TurnResult>();
  private waiting: BerthEvent[] = [];
  private arrival: Deferred | undefined;
  private reader: 'none yet' | 'reading' | 'gone' = 'none yet';
  private hasEnded = false;
  private last = { messageId: '', text: '' };

  constructor(private readonly options: RunningTurnOptions) {}

  /** What the embedder holds. */
  get turn(): Turn {
    return Object.assign(this.result.promise, { [Symbol.asyncIterator]: () => this.read() });
  }

  get hasRoom(): boolean {
    return this.reader !== 'reading' || this.waiting.length < this.options.capacity;
  }

  push(event: BerthEvent): void {
    if (event.type === 'text') {
      const before = event.messageId === this.last.messageId ? this.last.text : '';

      this.last = { messageId: event.messageId, text: before + event.text };
    }

    // A turn that is only awaited must neither stall nor hoard its events.
    if (this.reader === 'none yet' && this.waiting.length >= this.options.capacity) {
      this.dropReader();
    }
    if (this.reader === 'gone') return;

    this.waiting.push(event);
    this.arrival?.resolve();
  }

  /** Only the first ending counts. */
  end(ending: StopReason | Failure): void {
    if (this.hasEnded) return;

    if (ending instanceof Failure) {
      this.result.reject(ending);
    } else {
      const result = { stopReason: ending, text: this.last.text };

      this.push({ type: 'done', ...result });
      this.result.resolve(result);
    }

    this.hasEnded = true;
    this.arrival?.resolve();
    this.options.onRoom();
  }

  private async *read(): AsyncGenerator<BerthEvent, void> {
    if (this.reader !== 'none yet') {
      throw new Failure(
        'invalid_input',
        'The events of this turn are gone. Loop over a turn once, right after prompt().',
      );
    }

    this.reader = 'reading';

    try {
      while (this.waiting.length > 0 || !this.hasEnded) {
        if (this.waiting.length === 0) {
          this.arrival = new Deferred();
          await this.arrival.promise;
        }

        const events = this.waiting;

        this.waiting = [];
        this.options.onRoom();

        yield* events;
      }

      await this.result.promise;
    } finally {
      this.dropReader();
      if (!this.hasEnded) this.options.cancel();

      // The next prompt must start a turn of its own, not steer one that is stopping.
      await this.result.promise.catch(() => undefined);
    }
  }

  private dropReader(): void {
    this.reader = 'gone';
    this.waiting = [];
    this.options.onRoom();
  }
}
