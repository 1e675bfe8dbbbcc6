import { Deferred, onAbort } from '../../domain/base/async.js';
import type { EventOf, SessionEvent } from '../../domain/base/events/session-event.js';
import type { Outcome, StopReason, TokenUsage } from '../../domain/base/events/values.js';
import { Failure } from '../../domain/base/failure.js';
import type { Receipt } from '../../domain/view/session-client.js';
import type { Turn } from './api.js';
import type { BerthEvent, TurnResult } from './events.js';

const GOAL_COMMAND = /^\s*\/goal\b/;
const NO_TOKENS: TokenUsage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** A command that reports the context's size only corrects the meter. */
export function isRequest({ commandId, context }: EventOf<'usage_reported'>): boolean {
  return commandId === undefined || context === undefined;
}

/** Tells one input's work from all else that its session does, and adds up its result. */
class OwnWork {
  /** Whether the session's agent works for it: it was taken by a turn, or is a `/goal` under way. */
  private isServed = false;
  private isGoal = false;
  private isSettled = false;
  private readonly agentIds = new Set<string>();
  private readonly requests: EventOf<'usage_reported'>[] = [];
  private finished = { messageId: '', text: '' };
  private latest = this.finished;

  constructor(private readonly inputId: string) {}

  /** Takes every event in order. Returns whether it belongs to this input. */
  follow(event: SessionEvent): boolean {
    if (this.isSettled) return false;

    switch (event.type) {
      case 'input_taken':
        this.isServed ||= event.entryIds.includes(this.inputId);
        break;
      case 'command_entered':
        this.isGoal ||=
          event.inputId === this.inputId &&
          event.parts.some((part) => part.type === 'text' && GOAL_COMMAND.test(part.text));
        break;
      case 'goal_changed':
        this.isServed ||= this.isGoal && event.goal?.status === 'active';
        break;
      case 'subagent_started':
        if (this.isServed && event.agentId) this.agentIds.add(event.agentId);
        break;
      case 'input_settled':
        this.isSettled = event.inputId === this.inputId;
    }

    if (event.commandId !== undefined) return event.commandId === this.inputId;
    if (event.agentId !== undefined) return this.agentIds.has(event.agentId);

    return this.isServed || event.type === 'notice';
  }

  addText(messageId: string, text: string): void {
    const before = messageId === this.latest.messageId ? this.latest.text : '';

    this.latest = { messageId, text: before + text };
  }

  /** Takes each of its own events, after any text that came of it. */
  count(event: SessionEvent): void {
    if (event.type === 'usage_reported' && isRequest(event)) this.requests.push(event);

    // A message that broke off gives way to its retry, even to one without text.
    if (event.type === 'assistant_message' && !event.agentId && !event.interrupted) {
      if (event.messageId === this.latest.messageId) this.finished = this.latest;
      this.latest = this.finished;
    }
  }

  result(stopReason: StopReason): TurnResult {
    let usage = this.requests.length > 0 ? NO_TOKENS : undefined;
    let costUsd = usage && 0;

    // A sum with a gap in it would pass for the whole.
    for (const { usage: more, costUsd: cost } of this.requests) {
      costUsd = costUsd === undefined || cost === undefined ? undefined : costUsd + cost;
      usage = usage &&
        more && {
          input: usage.input + more.input,
          output: usage.output + more.output,
          cacheRead: usage.cacheRead + more.cacheRead,
          cacheWrite: usage.cacheWrite + more.cacheWrite,
        };
    }

    return {
      stopReason,
      text: this.latest.text,
      ...(usage && { usage }),
      ...(costUsd !== undefined && { costUsd }),
    };
  }
}

interface RunningTurnOptions {
  readonly receipt: Receipt;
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
    if ('failure' in outcome) {
      this.result.reject(Failure.fromInfo(outcome.failure));
    } else {
      const result = this.work.result(outcome.stopReason);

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
