import type { ClockPort } from '../../ports/clock.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { SessionHandle } from '../../ports/runtime.js';
import { waitAtMost } from '../base/async.js';
import type { Outcome } from '../base/events/values.js';
import { isFailure, messageOf } from '../base/failure.js';
import { type Input, KEPT, type OpenInputs } from './open-inputs.js';
import type { Presentation } from './presentation.js';

interface StopsDependencies {
  readonly handle: SessionHandle;
  readonly inputs: OpenInputs;
  readonly presentation: Presentation;
  readonly clock: ClockPort;
  readonly logger: LoggerPort;
  readonly isLive: () => boolean;
  /** Whether the events are held up by the presentation, not by the session. */
  readonly isShowing: () => boolean;
  readonly isBeingReplaced: () => boolean;
}

/** Sends one client's stops, and sees that what they stopped is answered in time. */
export class Stops {
  /** The turn that was stopped last. */
  turnId: string | undefined;
  /** Resolves once the session has taken in the latest stop, or has failed to. */
  latest: Promise<void> | undefined;

  constructor(private readonly dependencies: StopsDependencies) {}

  /** The stop is made at once, so that it comes before any later submission. */
  stop(
    turnId: string | undefined,
    inputs: readonly Input[],
    verdict: Outcome,
    inheritedIds: readonly string[] = [],
  ): void {
    const { handle, logger, isBeingReplaced } = this.dependencies;
    const submitted = inputs.filter((input) => input.isSubmitted);
    let hasStopped = false;

    this.turnId = turnId ?? this.turnId;
    for (const input of inputs) this.dependencies.inputs.overrule(input, verdict);

    const inputIds = [...inheritedIds, ...submitted.map(({ id }) => id)];

    this.latest = handle.stop({ turnId, inputIds }).then(
      () => void (hasStopped = true),
      (error: unknown) => {
        const wasReplaced = isBeingReplaced() && isFailure(error, 'session_ended');

        logger.log('warn', 'Could not stop a turn', { turnId, error: messageOf(error) });

        for (const input of submitted) {
          if (wasReplaced && input.mayBeInInbox) input.verdict = KEPT;
          else input.noteFailedStop(error);
        }
      },
    );

    void this.answerInTime(submitted, verdict, () => hasStopped);
  }

  /** No longer than the answer to a cancel may take. */
  waitBriefly(work: Promise<unknown>): Promise<void> {
    const { handle, clock } = this.dependencies;

    return waitAtMost(clock, handle.opened.limits.cancelAnswerSeconds * 1000, work);
  }

  /** Answers stopped inputs that the session does not settle. */
  private async answerInTime(
    inputs: readonly Input[],
    verdict: Outcome,
    hasStopped: () => boolean,
  ): Promise<void> {
    const { presentation, logger, isShowing, isLive } = this.dependencies;
    const answered = Promise.all(inputs.map(({ answer }) => answer.promise));
    const unanswered = (): Input[] =>
      inputs.filter(({ id, abandoned }) => this.dependencies.inputs.has(id) && !abandoned);

    // A slow editor has its own limit, and could not read the answer sooner anyway.
    do {
      if (unanswered().length === 0) return;

      await this.waitBriefly(answered);
    } while (hasStopped() && isShowing());

    const late = unanswered();
    if (late.length === 0) return;

    // Without a subscription, the session's silence says nothing about it.
    if (isLive()) logger.log('warn', 'Answered a stopped prompt before its session did');

    for (const input of late) input.abandoned = 'in this turn';

    // The verdict stands even if these cannot be delivered.
    await Promise.allSettled([presentation.endOpenCards(), presentation.flush()]);

    for (const input of late) input.answer.resolve(input.verdict ?? verdict);
  }
}
