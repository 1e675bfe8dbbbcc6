import type { SessionHandle } from '../../ports/runtime.js';
import { abortable, reasonOf } from '../async/abort.js';
import { Sequencer } from '../async/sequencer.js';
import type { PromptPart } from '../events/messages.js';
import type { Outcome } from '../events/values.js';
import { Failure } from '../failure.js';
import { OpenInput } from './open-input.js';
import { PromptBudget } from './prompt-budget.js';
import { stageLinks, type LinkSource } from './stage-links.js';

/** The inputs of one attachment that still want an answer. It submits them in arrival order. */
export class OpenInputs {
  private readonly open = new Map<string, OpenInput>();
  private readonly arrivals = new Sequencer();
  private count = 0;

  constructor(
    private readonly handle: SessionHandle,
    private readonly idPrefix: string,
    private readonly linkSource: () => Promise<LinkSource>,
  ) {}

  get all(): readonly OpenInput[] {
    return [...this.open.values()];
  }

  find(inputId: string): OpenInput | undefined {
    return this.open.get(inputId);
  }

  /** Also true of inputs that have been answered. */
  isOwn(inputId: string): boolean {
    return inputId.startsWith(`${this.idPrefix}_`);
  }

  /** Throws if the prompt is past a limit. */
  admit(parts: readonly PromptPart[], onlyIfRunning = false): OpenInput {
    const budget = PromptBudget.check(parts, this.handle.opened.limits);

    this.count += 1;
    const input = new OpenInput(`${this.idPrefix}_${this.count}`);
    this.open.set(input.id, input);

    // The next input waits only until this one has been handed over, not until it is stored.
    const handedOver = this.arrivals.run(async () => {
      const staged = await this.stage(input, parts, budget);
      if (input.signal.aborted) throw reasonOf(input.signal);

      input.phase = 'submitted';

      return { stored: this.handle.submit({ inputId: input.id, parts: staged, onlyIfRunning }) };
    });

    handedOver
      .then(({ stored }) => stored)
      .then(input.admission.resolve, (error: unknown) => {
        input.admission.reject(error);
        this.finish(input, { failure: Failure.from(error).toInfo() });
      });

    return input;
  }

  /** One that the session has never heard of is answered at once. */
  overrule(input: OpenInput, verdict: Outcome): void {
    input.overrule(verdict);
    if (!input.isSubmitted) this.finish(input, verdict);
  }

  finish(input: OpenInput, outcome: Outcome): void {
    this.open.delete(input.id);
    input.finish(outcome);
  }

  private stage(
    input: OpenInput,
    parts: readonly PromptPart[],
    budget: PromptBudget,
  ): Promise<readonly PromptPart[]> {
    const { handle, linkSource } = this;
    const { signal } = input;

    if (signal.aborted) throw reasonOf(signal);

    input.phase = 'staging';

    return abortable(stageLinks(parts, { handle, budget, linkSource, signal }), signal);
  }
}
