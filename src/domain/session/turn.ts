import type { Client } from '../agent/client.js';
import type { Inbox } from '../agent/inbox.js';
import { cancelled, Deferred, reasonOf, WorkInProgress } from '../base/async.js';
import type { Outcome } from '../base/events/values.js';
import { type Failure, outcomeOf } from '../base/failure.js';

/** One turn: whose it is, which inputs it answers, and how far it is from its end. */
export class Turn {
  /** The submissions that are settled when it ends. */
  readonly inputIds = new Set<string>();
  readonly leftovers = new WorkInProgress();
  /** Resolves when its end is stored and its submissions are settled. */
  readonly ended = new Deferred();
  /** Resolves when it has cleaned up as well. */
  readonly finished = new Deferred();

  private readonly controller = new AbortController();
  private phase: 'taking_input' | 'sealed' | 'concluded' = 'taking_input';

  constructor(
    readonly id: string,
    readonly client: Client,
    private readonly inbox: Inbox,
  ) {}

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  get takesInput(): boolean {
    return this.phase === 'taking_input';
  }

  /** Its outcome is not decided yet. */
  get isOpen(): boolean {
    return this.phase !== 'concluded';
  }

  seal(): void {
    if (this.takesInput) this.phase = 'sealed';
  }

  abort(reason: Failure = cancelled()): void {
    if (!this.isOpen) return;

    this.conclude(outcomeOf(reason));
    this.controller.abort(reason);
  }

  /** Decides the outcome. An abort that came first overrules whatever the work went on to do. */
  conclude(outcome: Outcome): Outcome {
    if (this.signal.aborted) return outcomeOf(reasonOf(this.signal));

    const endsBadly = 'failure' in outcome || outcome.stopReason === 'cancelled';

    // Prompts that were steering it share its fate, though their entries stay in the inbox.
    if (endsBadly && this.takesInput) this.inbox.entryIds.forEach((id) => this.inputIds.add(id));

    this.phase = 'concluded';

    return outcome;
  }
}
