import type { EditorCapabilities, Emit } from '../../../ports/update-sink.js';
import type { EventOf, SessionEvent } from '../../base/events/session-event.js';
import type { Outcome, WorkUsage } from '../../base/events/values.js';
import { CANCELLED, endedWell } from '../../base/failure.js';
import { combinedUsage } from '../../model/spending.js';

/** Whether the session's own agent works, waits or rests. */
export class StateProjector {
  /** As last announced. Absent while idle. */
  private state: 'running' | 'waiting_for_user' | undefined;
  private isInTurn = false;
  /** The user's prompts that no turn has taken yet. */
  private readonly promptIds = new Set<string>();
  /** Those of them that nobody may be left to settle. */
  private recalledIds: string[] = [];
  private commandIds = new Set<string>();
  /** The open interaction of each call. One that is asked again after a load has a new id. */
  private readonly questions = new Map<string, string>();
  /** How the work has ended so far. It is told once no more goes on. */
  private outcome: Outcome | undefined;
  private usage: WorkUsage | undefined;
  /** Why this client stopped the turn, which the session takes for a cancel. */
  private failure: Outcome | undefined;

  constructor(
    private readonly emit: Emit,
    private readonly capabilities: EditorCapabilities,
  ) {}

  /** Takes any event of the session's own agent. Its work waits while any interaction is open. */
  follow(event: SessionEvent): void {
    switch (event.type) {
      case 'input_queued':
        if (event.entry.source === 'user') this.promptIds.add(event.entry.id);
        break;
      case 'input_taken':
      case 'input_discarded':
        for (const id of event.entryIds) this.promptIds.delete(id);
        break;
      case 'inbox_held':
        this.promptIds.clear();
        break;
      case 'command_entered':
        this.commandIds.add(event.inputId);
        break;
      case 'input_settled':
        this.settle(event);
        break;
      case 'turn_started':
        for (const id of this.recalledIds.splice(0)) this.promptIds.delete(id);
        this.isInTurn = true;
        this.failure = undefined;
        break;
      case 'turn_ended':
        if (this.isInTurn) this.leaveTurn(event);
        break;
      case 'interaction_requested':
        if (this.state) this.questions.set(event.interaction.card.callId, event.interaction.id);
        break;
      case 'interaction_settled':
        for (const [callId, id] of this.questions) {
          if (id === event.interactionId) this.questions.delete(callId);
        }
        break;
      case 'tool_finished':
        this.questions.delete(event.callId);
        break;
      default:
        return;
    }

    this.announce();
  }

  /** Returns whether there is a turn to end as this failure. */
  failTurn(failure: Outcome): boolean {
    this.failure = failure;

    return this.isInTurn;
  }

  /** Ends all work, without the session's word. */
  endTurn(outcome: Outcome): void {
    this.isInTurn = false;
    this.outcome = outcome;
    this.forgetInputs();
  }

  /** A history may leave inputs open that nobody will settle. A turn that takes one says so itself. */
  forgetInputs(runningCommandIds: readonly string[] = []): void {
    this.promptIds.clear();
    this.commandIds = new Set(runningCommandIds);
    this.announce();
  }

  /** Says the present state to a client that has come back. A prompt that waits still gets its turn. */
  restate(runningCommandIds: readonly string[]): void {
    this.recalledIds = [...this.promptIds];
    this.commandIds = new Set(runningCommandIds);
    this.announce();
    this.emit({ type: 'caught_up', wasReplayed: false, state: this.state ?? 'idle' });
  }

  private leaveTurn({ outcome: reported, usage }: EventOf<'turn_ended'>): void {
    const outcome = this.failure ?? reported;

    this.usage = combinedUsage(this.usage, usage);
    this.isInTurn = false;
    this.outcome = outcome;
    if (this.commandIds.size > 0) return;

    this.questions.clear();
    // A prompt that waits for the next turn must not hide that this one was stopped, or failed,
    // nor the value that it gave.
    if (!endedWell(outcome) || 'output' in outcome) this.rest();
  }

  private settle({ inputId, outcome, usage }: EventOf<'input_settled'>): void {
    if (!this.promptIds.delete(inputId) && !this.commandIds.delete(inputId)) return;

    if (!this.hasWork) {
      // What a command used beside a turn is part of that turn's usage.
      this.usage ??= usage;
      if (!this.outcome || !endedWell(outcome)) this.outcome = outcome;
    } else if ('failure' in outcome && this.capabilities.states) {
      this.emit({ type: 'side_failure', failure: outcome.failure });
    }
  }

  private get hasWork(): boolean {
    return this.isInTurn || this.promptIds.size > 0 || this.commandIds.size > 0;
  }

  private announce(): void {
    if (!this.hasWork) {
      this.rest();
      return;
    }

    const state = this.questions.size > 0 ? 'waiting_for_user' : 'running';

    if (state !== this.state) this.emit({ type: 'state', state });
    this.state = state;
  }

  /** Work that ends without an outcome was taken back before it began. */
  private rest(): void {
    if (this.state)
      this.emit({ type: 'state', state: this.outcome ?? CANCELLED, usage: this.usage });

    this.state = undefined;
    this.outcome = undefined;
    this.usage = undefined;
    this.questions.clear();
  }
}
