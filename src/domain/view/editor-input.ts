import type { Admission } from '../../ports/runtime.js';
import { cancelled, Deferred } from '../base/async.js';
import type { Outcome } from '../base/events/values.js';
import { CANCELLED, Failure } from '../base/failure.js';

/** One prompt or steering message, from its arrival until it is answered. */
export class EditorInput {
  /** `seen` once the subscription has reached it, so that the events that follow concern it. */
  phase: 'arrived' | 'staging' | 'submitted' | 'seen' = 'arrived';

  /** Steering that has had its answer. It stays open only so that a cancel reaches it. */
  wasInjected = false;

  /** Whether the session took it as a slash command or a `!command`. Known once it is `seen`. */
  isCommand = false;

  /** Rejects if the input was refused, or overruled before it was stored. */
  readonly admission = new Deferred<Admission>();

  private readonly controller = new AbortController();
  private readonly answer = new Deferred<Outcome>();
  private verdict: Outcome | undefined;

  constructor(readonly id: string) {}

  get outcome(): Promise<Outcome> {
    return this.answer.promise;
  }

  /** Aborted once it has been overruled. */
  get signal(): AbortSignal {
    return this.controller.signal;
  }

  get isSubmitted(): boolean {
    return this.phase === 'submitted' || this.phase === 'seen';
  }

  /** Whether its outcome is only that of the turn which it steered. */
  get sharesOutcome(): boolean {
    return this.wasInjected && !this.isCommand;
  }

  /** Fixes the answer, whatever the session reports. A cancel beats all; else the first counts. */
  overrule(verdict: Outcome): void {
    if (!this.verdict || verdict === CANCELLED) this.verdict = verdict;

    this.controller.abort();
    this.admission.reject(
      'failure' in this.verdict ? Failure.fromInfo(this.verdict.failure) : cancelled(),
    );
  }

  /** If the answer is a failure, it also says that the work could not be stopped. */
  noteFailedStop(message: string): void {
    if (!this.verdict || !('failure' in this.verdict)) return;

    const { failure } = this.verdict;
    this.verdict = { failure: { ...failure, data: { ...failure.data, stopFailure: message } } };
  }

  finish(outcome: Outcome): void {
    this.answer.resolve(this.verdict ?? outcome);
  }
}
