import type { Admission, SessionHandle, Submission } from '../../ports/runtime.js';
import { abortable, reasonOf, Sequencer } from '../base/async.js';
import type { Input } from './open-inputs.js';
import { isUnread, type LinkSource, PromptBudget, stageLinks } from './prompt.js';

export interface ArrivalOptions {
  /** Where its links are read. */
  readonly linkSource?: () => Promise<LinkSource>;
  /** It is handed over only after this. Later inputs do not wait for it. */
  readonly after?: Promise<void>;
}

/** Hands one client's inputs to the session in the order that they came, with their links read. */
export class Arrivals {
  private readonly order = new Sequencer();

  constructor(private readonly handle: SessionHandle) {}

  async handOver(
    input: Input,
    submission: Submission,
    budget: PromptBudget,
    { linkSource, after }: ArrivalOptions,
  ): Promise<Admission> {
    const { handle } = this;
    const { signal } = input.overruling;

    const enter = (phase: Input['phase']): void => {
      if (signal.aborted) throw reasonOf(signal);

      input.phase = phase;
    };

    if (after) await abortable(after, signal);

    // With nothing to wait for, it is submitted before any later request can be.
    if (!linkSource || (this.order.isIdle && !submission.parts.some(isUnread))) {
      enter('submitted');

      return handle.submit(submission);
    }

    // The next input waits only until this one has been handed over, not until it is stored.
    const { stored } = await this.order.run(async () => {
      enter('staging');

      const staging = stageLinks(submission.parts, { handle, budget, linkSource, signal });
      const parts = await abortable(staging, signal);

      enter('submitted');

      return { stored: handle.submit({ ...submission, parts }) };
    });

    return stored;
  }
}
