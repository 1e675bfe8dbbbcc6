import { Failure } from '../base/failure.js';
import { MASK, type Redactor } from '../base/text/redactor.js';
import type { AgentState } from './agent-state.js';
import type { SessionState } from './session-state.js';

function masksIn(text: string): number {
  return text.split(MASK).length - 1;
}

/** Keeps the mask of a secret from being written or run. Where nothing was masked, it is only a word. */
export class MaskCheck {
  /** The last record that was stored before this process opened the session. */
  private readonly loaded: number;

  constructor(
    private readonly state: SessionState,
    private readonly redactor: Redactor,
  ) {
    this.loaded = state.history.watermark;
  }

  /** Throws if the text holds more masks than what it replaces. */
  check(text: string, replaced = ''): void {
    if (!text.includes(MASK) || masksIn(text) <= masksIn(replaced)) return;
    if (!this.mayHaveShownMask()) return;

    throw new Failure(
      'masked_text',
      `Nothing was done: ${MASK} stands for a secret, also where you wrote its value. Refer to the variable that holds it, or edit only the text around it.`,
    );
  }

  private mayHaveShownMask(): boolean {
    const { customPrompt, agents } = this.state;

    return (
      this.redactor.hasMasked ||
      Boolean(customPrompt?.text.includes(MASK)) ||
      agents.some((agent) => this.knowsMask(agent))
    );
  }

  /** An earlier process may have masked what the model knows from then, or from a summary of it. */
  private knowsMask({ conversation }: AgentState): boolean {
    const { prompt, items } = conversation.save();
    const earlier = items.filter(({ seq, kind }) => seq <= this.loaded || kind === 'summary');

    return JSON.stringify([this.loaded >= (prompt?.seq ?? 0) && prompt, earlier]).includes(MASK);
  }
}
