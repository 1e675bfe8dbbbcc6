import { USER_SHELL } from '../base/events/cards.js';
import type { ToolCallBlock } from '../base/events/messages.js';
import type { EventOf, SavedState, SessionEvent } from '../base/events/session-event.js';

/** Where an agent stood, waiting for the user, when its process died. */
export interface PendingCalls {
  /** The calls of its last reply that have not run. */
  readonly calls: readonly ToolCallBlock[];
  /** Those among them whose cards already exist. */
  readonly announcedCallIds: ReadonlySet<string>;
}

export interface Continuation extends PendingCalls {
  readonly turnId: string;
}

interface WaitingSubagent extends Pick<
  EventOf<'subagent_started'>,
  'name' | 'task' | 'callId' | 'background'
> {
  readonly agentId: string;
  readonly pending: PendingCalls;
}

/** A reply, and those of its calls that have no result, by id. */
interface Reply {
  readonly event: EventOf<'assistant_message'>;
  readonly calls: Map<string, ToolCallBlock>;
}

/** What a log began and did not end. */
export class LooseEnds {
  readonly turns = new Map<string, EventOf<'turn_started'>>();
  readonly messages = new Map<string, EventOf<'message_delta'>[]>();
  readonly cards = new Map<string, EventOf<'tool_called'>>();
  readonly hooks = new Map<string, EventOf<'hooks_started'>>();
  readonly subagents = new Map<string, EventOf<'subagent_started'>>();
  /** The latest interaction of each call, while it has no answer. */
  readonly questions = new Map<string, EventOf<'interaction_requested'>>();
  /** Each agent's latest reply, for as long as one of its calls has no result. */
  private readonly replies = new Map<string | undefined, Reply>();
  private latestTurnId = '';
  /** An undo or a redo that began to write files, and did not say how that went. */
  reversal?: EventOf<'changes_reverted'>;

  constructor(events: readonly SessionEvent[] = []) {
    for (const event of events) this.apply(event);
  }

  get oldestSeq(): number {
    return this.save().reduce((oldest, { seq = Infinity }) => Math.min(oldest, seq), Infinity);
  }

  /** The events that the same loose ends can be made from again. */
  save(): SavedState['looseEnds'] {
    return [
      ...this.turns.values(),
      ...this.subagents.values(),
      ...[...this.replies.values()].map(({ event, calls }) => ({
        ...event,
        blocks: [...calls.values()],
      })),
      ...[...this.messages.values()].flat(),
      ...this.cards.values(),
      ...this.hooks.values(),
      ...this.questions.values(),
      ...(this.reversal ? [this.reversal] : []),
    ];
  }

  /** The turn goes on if it waits for the user, itself or through a subagent. */
  continuation(): Continuation | undefined {
    const delegations = this.waitingSubagents().filter(({ background }) => !background);
    const pending = this.pendingCalls(undefined, delegations);

    return pending && this.turns.has(this.latestTurnId)
      ? { ...pending, turnId: this.latestTurnId }
      : undefined;
  }

  waitingSubagents(): WaitingSubagent[] {
    return [...this.subagents].flatMap(([agentId, { name, task, callId, background }]) => {
      const pending = this.pendingCalls(agentId, []);

      return pending ? [{ agentId, name, task, callId, background, pending }] : [];
    });
  }

  /** A model's own tool may have the name that a `!command` has. */
  isUsersCommand({ agentId, card }: EventOf<'tool_called'>): boolean {
    const modelsCalls = this.unanswered(agentId);

    return card.name === USER_SHELL && modelsCalls.every(({ callId }) => callId !== card.callId);
  }

  /** What must be stored before a call goes ahead that a load has carried on without asking again. */
  voidedQuestion(callId: string): SessionEvent[] {
    const interactionId = this.questions.get(callId)?.interaction.id;

    return interactionId
      ? [{ type: 'interaction_settled', interactionId, answer: { type: 'cancelled' } }]
      : [];
  }

  apply(event: SessionEvent): void {
    switch (event.type) {
      case 'turn_started':
        this.turns.set(event.turnId, event);
        this.latestTurnId = event.turnId;
        this.replies.delete(undefined);
        break;
      case 'turn_ended':
        this.turns.delete(event.turnId);
        break;
      case 'message_delta':
        if (!this.messages.has(event.messageId)) this.messages.set(event.messageId, []);
        this.messages.get(event.messageId)?.push(event);
        break;
      case 'assistant_message':
        this.messages.delete(event.messageId);
        this.noteReply(event);
        break;
      case 'tool_called':
        this.cards.set(event.card.callId, event);
        break;
      case 'tool_finished':
        this.cards.delete(event.callId);
        this.questions.delete(event.callId);
        this.noteResult(event);
        break;
      case 'hooks_started':
        this.hooks.set(event.runId, event);
        break;
      case 'hooks_ended':
        this.hooks.delete(event.runId);
        break;
      case 'interaction_requested':
        if (event.interaction.stage === 'ended') break;

        this.questions.set(event.interaction.card.callId, event);
        break;
      case 'interaction_settled':
        for (const [callId, { interaction }] of this.questions) {
          if (interaction.id === event.interactionId) this.questions.delete(callId);
        }
        break;
      case 'changes_reverted':
        this.reversal = event.pending && event;
        break;
      case 'subagent_started':
        this.subagents.set(event.agentId ?? '', event);
        break;
      case 'subagent_ended':
        this.subagents.delete(event.agentId ?? '');
        this.replies.delete(event.agentId);
        break;
      default:
    }
  }

  private unanswered(agentId: string | undefined): readonly ToolCallBlock[] {
    return [...(this.replies.get(agentId)?.calls.values() ?? [])];
  }

  private noteReply(event: EventOf<'assistant_message'>): void {
    const blocks = event.blocks.filter((block) => block.type === 'tool_call');
    const calls = new Map(blocks.map((call) => [call.callId, call]));

    if (calls.size > 0) this.replies.set(event.agentId, { event, calls });
    else this.replies.delete(event.agentId);
  }

  private noteResult({ agentId, callId }: EventOf<'tool_finished'>): void {
    const calls = this.replies.get(agentId)?.calls;

    if (calls?.delete(callId) && calls.size === 0) this.replies.delete(agentId);
  }

  private pendingCalls(
    agentId: string | undefined,
    delegations: readonly WaitingSubagent[],
  ): PendingCalls | undefined {
    const waitsForUser = (callId: string): boolean =>
      this.questions.get(callId)?.resumable === true ||
      delegations.some((delegation) => delegation.callId === callId);

    const unanswered = this.unanswered(agentId);
    const announced = unanswered.map((call) => call.callId).filter(waitsForUser);
    if (announced.length === 0) return undefined;

    return {
      calls: unanswered.filter(({ callId }) => waitsForUser(callId) || !this.cards.has(callId)),
      announcedCallIds: new Set(announced),
    };
  }
}
