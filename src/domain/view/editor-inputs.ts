import type { Admission, SessionHandle, Submission } from '../../ports/runtime.js';
import { abortable, reasonOf, Sequencer } from '../base/async.js';
import type { PromptPart } from '../base/events/messages.js';
import type { Outcome } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import { EditorInput } from './editor-input.js';
import { PromptBudget } from './prompt-budget.js';
import { isUnread, stageLinks, type LinkSource } from './stage-links.js';

/** The inputs of one attachment that still want an answer. It submits them in arrival order. */
export class EditorInputs {
  private readonly open = new Map<string, EditorInput>();
  private readonly arrivals = new Sequencer();
  private count = 0;

  constructor(
    private readonly handle: SessionHandle,
    private readonly idPrefix: string,
    private readonly linkSource: () => Promise<LinkSource>,
  ) {}

  get all(): readonly EditorInput[] {
    return [...this.open.values()];
  }

  find(inputId: string): EditorInput | undefined {
    return this.open.get(inputId);
  }

  /** Also true of inputs that have been answered. */
  isOwn(inputId: string): boolean {
    return inputId.startsWith(`${this.idPrefix}_`);
  }

  /** Throws if the prompt is past a limit. */
  admit(
    parts: readonly PromptPart[],
    manner: Pick<Submission, 'isSteering' | 'onlyIfRunning'> = {},
  ): EditorInput {
    const budget = PromptBudget.check(parts, this.handle.opened.limits);

    this.count += 1;
    const input = new EditorInput(`${this.idPrefix}_${this.count}`);
    this.open.set(input.id, input);

    const submission = { inputId: input.id, parts, ...manner };

    // With nothing to wait for, it is submitted before any later request can be.
    const stored =
      this.arrivals.isIdle && !parts.some(isUnread)
        ? this.submit(input, submission)
        : this.submitInOrder(input, submission, budget);

    stored.then(
      (admission) => {
        input.admission.resolve(admission);
        // The session never settles what it has not stored.
        if (admission === 'not_running') this.finish(input, { stopReason: 'end_turn' });
      },
      (error: unknown) => {
        input.admission.reject(error);
        this.finish(input, { failure: Failure.from(error).toInfo() });
      },
    );

    return input;
  }

  /** Resolves once the session has stored or refused all that was handed to it. */
  async admitted(): Promise<void> {
    const submitted = this.all.filter((input) => input.isSubmitted);

    await Promise.allSettled(submitted.map((input) => input.admission.promise));
  }

  /** One that the session has never heard of is answered at once. */
  overrule(input: EditorInput, verdict: Outcome): void {
    input.overrule(verdict);
    if (!input.isSubmitted) this.finish(input, verdict);
  }

  finish(input: EditorInput, outcome: Outcome): void {
    this.open.delete(input.id);
    input.finish(outcome);
  }

  private async submitInOrder(
    input: EditorInput,
    submission: Submission,
    budget: PromptBudget,
  ): Promise<Admission> {
    const { handle, linkSource } = this;
    const { signal } = input;

    // The next input waits only until this one has been handed over, not until it is stored.
    const { stored } = await this.arrivals.run(async () => {
      if (signal.aborted) throw reasonOf(signal);

      input.phase = 'staging';

      const staging = stageLinks(submission.parts, { handle, budget, linkSource, signal });
      const parts = await abortable(staging, signal);

      return { stored: this.submit(input, { ...submission, parts }) };
    });

    return stored;
  }

  private async submit(input: EditorInput, submission: Submission): Promise<Admission> {
    if (input.signal.aborted) throw reasonOf(input.signal);

    input.phase = 'submitted';

    return this.handle.submit(submission);
  }
}
