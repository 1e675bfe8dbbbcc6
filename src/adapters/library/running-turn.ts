import { cancelled, Deferred, onAbort } from '../../domain/base/async.js';
import type { Outcome } from '../../domain/base/events/values.js';
import { Failure } from '../../domain/base/failure.js';
import { totalTokens } from '../../domain/model/usage.js';
import type { Receipt } from '../../domain/view/open-inputs.js';
import type { Turn } from './api.js';
import type { BerthEvent, TurnResult } from './events.js';
import { OwnWork } from './own-work.js';
import type { WantedOutput } from './wanted-output.js';

function withoutValue({ stopReason }: TurnResult): Failure {
  if (stopReason === 'cancelled') return cancelled();

  const message = `The turn stopped (${stopReason}) before it had a value for the output schema.`;

  return new Failure('no_output', message, { data: { stopReason } });
}

interface RunningTurnOptions {
  readonly receipt: Receipt;
  readonly output?: WantedOutput;
  /** How many events may wait for a loop. */
  readonly capacity: number;
  /** Called when it may have room again. */
  readonly onRoom: () => void;
}

/** The events and the result of one prompt, on their way to the embedder. */
export class RunningTurn {
  readonly work: OwnWork;

  private readonly result = new Deferred<TurnResult>();
  private waiting: BerthEvent[] = [];
  private arrival: Deferred | undefined;
  private reader: 'none yet' | 'reading' | 'gone' = 'none yet';
  private hasEnded = false;

  constructor(private readonly options: RunningTurnOptions) {
    const { inputId, outcome, overruled } = options.receipt;

    this.work = new OwnWork(inputId);
    onAbort(overruled, options.onRoom);
    void outcome.then((ending) => this.end(ending));
  }

  /** What the embedder holds. */
  get turn(): Turn {
    return Object.assign(this.result.promise, { [Symbol.asyncIterator]: () => this.read() });
  }

  /** One that is being stopped waits for no loop. */
  get hasRoom(): boolean {
    const { capacity, receipt } = this.options;

    return this.reader !== 'reading' || this.waiting.length < capacity || receipt.overruled.aborted;
  }

  push(event: BerthEvent): void {
    if (event.type === 'text') this.work.addText(event.messageId, event.text);

    // A turn that is only awaited must neither stall nor hoard its events.
    if (this.reader === 'none yet' && this.waiting.length >= this.options.capacity) {
      this.dropReader();
    }
    if (this.reader === 'gone' || this.hasEnded) return;

    this.waiting.push(event);
    this.arrival?.resolve();
  }

  private end(outcome: Outcome): void {
    const result = this.resultOf(outcome);

    if (result instanceof Failure) {
      this.result.reject(this.withSpending(result));
    } else {
      this.push({ type: 'done', ...result });
      this.result.resolve(result);
    }

    this.hasEnded = true;
    this.arrival?.resolve();
    this.options.onRoom();
  }

  private resultOf(outcome: Outcome): TurnResult | Failure {
    if ('failure' in outcome) return Failure.fromInfo(outcome.failure);

    const { output } = this.options;
    const result = this.work.result(outcome.stopReason);
    if (!output) return result;

    return outcome.output === undefined
      ? withoutValue(result)
      : { ...result, output: output.valueOf(outcome.output) };
  }

  /** A turn that fails has been paid for all the same. */
  private withSpending(failure: Failure): Failure {
    const { usage, costUsd } = this.work.spending();
    if (!usage) return failure;

    const spent = { tokens: totalTokens(usage), ...(costUsd !== undefined && { costUsd }) };

    return Failure.fromInfo({ ...failure.toInfo(), data: { ...failure.data, ...spent } });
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
      if (!this.hasEnded) this.options.receipt.cancel();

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

/** `prompt()` never throws, so a prompt that is refused at once is a turn that has failed. */
export function failedTurn(error: unknown): Turn {
  const result = new Deferred<never>();

  result.reject(Failure.from(error));

  return Object.assign(result.promise, {
    [Symbol.asyncIterator]: () => ({ next: () => result.promise }),
  });
}
