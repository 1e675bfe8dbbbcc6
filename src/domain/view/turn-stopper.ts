import type { ClockPort } from '../../ports/clock.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { SessionHandle } from '../../ports/runtime.js';
import { waitAtMost } from '../base/async.js';
import type { Outcome } from '../base/events/values.js';
import { messageOf } from '../base/failure.js';
import type { AbandonedWork } from './abandoned-work.js';
import type { EditorInput } from './editor-input.js';
import type { EditorInputs } from './editor-inputs.js';
import type { Presenter } from './projection/presenter.js';

export interface TurnStopperDependencies {
  readonly handle: SessionHandle;
  readonly inputs: EditorInputs;
  readonly presenter: Presenter;
  readonly abandoned: AbandonedWork;
  readonly clock: ClockPort;
  readonly logger: LoggerPort;
  /** Whether the subscription is being held up by the editor, not by the session. */
  readonly isShowing: () => boolean;
  /** Aborted when the attachment ends, and with it the subscription. */
  readonly signal: AbortSignal;
}

/** Stops work, and sees to it that the inputs concerned are answered even if the session hangs. */
export class TurnStopper {
  private stoppedTurnId: string | undefined;

  constructor(private readonly dependencies: TurnStopperDependencies) {}

  hasStopped(turnId: string | undefined): boolean {
    return turnId !== undefined && turnId === this.stoppedTurnId;
  }

  /** The stop is made at once, so that it comes before any later submission. */
  async stop(
    turnId: string | undefined,
    concerned: readonly EditorInput[],
    verdict: Outcome,
  ): Promise<void> {
    const { handle, inputs, clock, logger, isShowing } = this.dependencies;
    const submitted = concerned.filter((input) => input.isSubmitted);
    const session = { hasStopped: false };

    this.stoppedTurnId = turnId ?? this.stoppedTurnId;
    for (const input of concerned) inputs.overrule(input, verdict);

    handle.stop({ turnId, inputIds: submitted.map(({ id }) => id) }).then(
      () => (session.hasStopped = true),
      (error: unknown) => {
        logger.log('warn', 'Could not stop a turn', { turnId, error: messageOf(error) });
        for (const input of submitted) input.noteFailedStop(messageOf(error));
      },
    );

    const unanswered = (): readonly EditorInput[] => submitted.filter(({ id }) => inputs.find(id));
    const answered = Promise.all(submitted.map((input) => input.outcome));

    while (unanswered().length > 0) {
      await waitAtMost(clock, handle.opened.limits.cancelAnswerSeconds * 1000, answered);

      // A slow editor has its own limit, and could not read the answer sooner anyway.
      if (!(session.hasStopped && isShowing())) await this.abandon(unanswered(), verdict);
    }
  }

  private async abandon(unanswered: readonly EditorInput[], verdict: Outcome): Promise<void> {
    const { inputs, presenter, abandoned, logger, signal } = this.dependencies;
    if (unanswered.length === 0) return;

    // Without a subscription, the session's silence says nothing about it.
    if (!signal.aborted) logger.log('warn', 'Answered a stopped prompt before its session did');

    for (const { id } of unanswered) abandoned.add(id);

    // The verdict stands even if these cannot be delivered.
    await Promise.allSettled([presenter.endOpenCards(), presenter.flush()]);

    for (const input of unanswered) inputs.finish(input, verdict);
  }
}
