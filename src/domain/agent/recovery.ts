import { USER_SHELL } from '../base/events/cards.js';
import type { AssistantBlock, ToolCallBlock } from '../base/events/messages.js';
import type { EventOf, SessionEvent, StoredEvent } from '../base/events/session-event.js';
import { CANCELLED } from '../base/failure.js';
import { code } from '../base/text/format.js';

const UNKNOWN_OUTCOME =
  'This call was interrupted, and its outcome is unknown: it may have run fully, in part or not at all. Check before you repeat it.';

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

interface Recovery {
  /** What must be stored to end all that was left open. */
  readonly closing: readonly SessionEvent[];
  readonly continuation?: Continuation;
}

/** What a log began and did not end. */
class LooseEnds {
  readonly turns = new Set<string>();
  readonly messages = new Map<string, EventOf<'message_delta'>[]>();
  readonly cards = new Map<string, EventOf<'tool_called'>>();
  readonly subagents = new Map<string, EventOf<'subagent_started'>>();
  /** The latest interaction of each call, while it has no answer. */
  readonly questions = new Map<string, EventOf<'interaction_requested'>>();
  /** The calls of each agent's latest reply that have no result. */
  private readonly unanswered = new Map<string | undefined, ToolCallBlock[]>();
  private latestTurnId = '';
  /** An undo or a redo that began to write files, and did not say how that went. */
  reversal?: EventOf<'changes_reverted'>;

  constructor(events: readonly StoredEvent[]) {
    for (const event of events) this.apply(event);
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
    const modelsCalls = this.unanswered.get(agentId) ?? [];

    return card.name === USER_SHELL && modelsCalls.every(({ callId }) => callId !== card.callId);
  }

  private pendingCalls(
    agentId: string | undefined,
    delegations: readonly WaitingSubagent[],
  ): PendingCalls | undefined {
    const waitsForUser = (callId: string): boolean =>
      this.questions.get(callId)?.resumable === true ||
      delegations.some((delegation) => delegation.callId === callId);

    const unanswered = this.unanswered.get(agentId) ?? [];
    const announced = unanswered.map((call) => call.callId).filter(waitsForUser);
    if (announced.length === 0) return undefined;

    return {
      calls: unanswered.filter(({ callId }) => waitsForUser(callId) || !this.cards.has(callId)),
      announcedCallIds: new Set(announced),
    };
  }

  private apply(event: StoredEvent): void {
    switch (event.type) {
      case 'turn_started':
        this.turns.add(event.turnId);
        this.latestTurnId = event.turnId;
        this.unanswered.delete(undefined);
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
        this.unanswered.set(
          event.agentId,
          event.blocks.filter((block) => block.type === 'tool_call'),
        );
        break;
      case 'tool_called':
        this.cards.set(event.card.callId, event);
        break;
      case 'tool_finished':
        this.cards.delete(event.callId);
        this.questions.delete(event.callId);
        this.unanswered.set(
          event.agentId,
          this.unanswered.get(event.agentId)?.filter(({ callId }) => callId !== event.callId) ?? [],
        );
        break;
      case 'interaction_requested':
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
        break;
      default:
    }
  }
}

function interruptedMessage(deltas: readonly EventOf<'message_delta'>[]): AssistantBlock[] {
  const blocks: Extract<AssistantBlock, { text: string }>[] = [];
  const lengths = { text: 0, thought: 0 };

  for (const { channel, offset, text } of deltas) {
    // After a lost record, later text no longer continues what was shown.
    if (offset > lengths[channel]) continue;

    const fresh = text.slice(lengths[channel] - offset);
    const last = blocks.at(-1);

    lengths[channel] += fresh.length;
    if (last?.type === channel) last.text += fresh;
    else blocks.push({ type: channel, text: fresh });
  }

  return blocks;
}

function interruptedReversal({
  direction,
  pending = [],
  seq,
}: EventOf<'changes_reverted'>): SessionEvent[] {
  const files = pending.map((path) => `- ${code(path)}`).join('\n');
  const fact = `/${direction} was interrupted, so it may have reached only some of these files.`;

  return [
    { type: 'changes_reverted', direction, changes: [] },
    { type: 'context_note', text: `The user's ${fact} Read them before editing them.\n${files}` },
    {
      type: 'aside',
      messageId: `${direction}_${seq}`,
      text: `${fact} Run /${direction} again to finish it.\n\n${files}`,
    },
  ];
}

/** The subagents that `recover` left open. */
export function waitingSubagents(events: readonly StoredEvent[]): WaitingSubagent[] {
  return new LooseEnds(events).waitingSubagents();
}

/** What must be stored before a call goes ahead that a load has carried on without asking again. */
export function voidedQuestion(events: readonly StoredEvent[], callId: string): SessionEvent[] {
  const interactionId = new LooseEnds(events).questions.get(callId)?.interaction.id;

  return interactionId
    ? [{ type: 'interaction_settled', interactionId, answer: { type: 'cancelled' } }]
    : [];
}

/** Works out how to end what a dead process left open. Nothing is ever run again. */
export function recover(
  events: readonly StoredEvent[],
  options: { readonly model: string; readonly mayContinue: boolean },
): Recovery {
  const open = new LooseEnds(events);
  const continuation = options.mayContinue ? open.continuation() : undefined;
  const closing: SessionEvent[] = [];

  const goingOn = (options.mayContinue ? open.waitingSubagents() : []).filter(
    ({ background, callId }) => background || continuation?.announcedCallIds.has(callId),
  );
  const waiting = [continuation, ...goingOn.map(({ pending }) => pending)];

  for (const [messageId, deltas] of open.messages) {
    closing.push({
      type: 'assistant_message',
      agentId: deltas[0]?.agentId,
      messageId,
      model: options.model,
      blocks: interruptedMessage(deltas),
      interrupted: true,
    });
  }

  for (const [callId, called] of open.cards) {
    if (waiting.some((pending) => pending?.announcedCallIds.has(callId))) continue;

    const { agentId, card } = called;
    const content = [{ type: 'text', text: UNKNOWN_OUTCOME } as const];
    closing.push({
      type: 'tool_finished',
      agentId,
      callId,
      status: 'interrupted',
      content,
      display: [],
    });

    // The model did not make this call, so it never sees its result.
    if (open.isUsersCommand(called)) {
      closing.push({
        type: 'context_note',
        text: `The user ran this command themselves:\n${card.title}\n\n${UNKNOWN_OUTCOME}`,
      });
    }
  }

  for (const [agentId, { name, background }] of open.subagents) {
    if (goingOn.some((subagent) => subagent.agentId === agentId)) continue;

    closing.push({ type: 'subagent_ended', agentId, outcome: CANCELLED });

    if (background) {
      closing.push({
        type: 'context_note',
        text: `Subagent "${name}" was interrupted and will not report.`,
      });
    }
  }

  if (open.reversal) closing.push(...interruptedReversal(open.reversal));

  for (const turnId of open.turns) {
    if (turnId !== continuation?.turnId) {
      closing.push({ type: 'turn_ended', turnId, outcome: CANCELLED });
    }
  }

  return { closing, continuation };
}
