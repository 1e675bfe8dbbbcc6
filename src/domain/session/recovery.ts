import type { AssistantBlock, ToolCallBlock } from '../events/messages.js';
import type { EventOf, SessionEvent, StoredEvent } from '../events/session-event.js';
import { CANCELLED } from './open-inputs.js';

const UNKNOWN_OUTCOME =
  'This call was interrupted, and its outcome is unknown: it may have run fully, in part or not at all. Check before you repeat it.';

/** A turn that stood at a question when its process died. */
export interface Continuation {
  readonly turnId: string;
  /** The calls of its last reply that have not run. */
  readonly calls: readonly ToolCallBlock[];
  /** Those among them whose cards already exist. */
  readonly announcedCallIds: ReadonlySet<string>;
}

export interface Recovery {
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
  /** The calls of the main agent's latest reply that have no result. */
  unanswered: ToolCallBlock[] = [];
  latestTurnId = '';

  apply(event: StoredEvent): void {
    switch (event.type) {
      case 'turn_started':
        this.turns.add(event.turnId);
        this.latestTurnId = event.turnId;
        this.unanswered = [];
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
        if (!event.agentId) this.unanswered = event.blocks.filter((b) => b.type === 'tool_call');
        break;
      case 'tool_called':
        this.cards.set(event.card.callId, event);
        break;
      case 'tool_finished':
        this.cards.delete(event.callId);
        this.questions.delete(event.callId);
        this.unanswered = this.unanswered.filter((call) => call.callId !== event.callId);
        break;
      case 'interaction_requested':
        this.questions.set(event.interaction.card.callId, event);
        break;
      case 'interaction_settled':
        for (const [callId, { interaction }] of this.questions) {
          if (interaction.id === event.interactionId) this.questions.delete(callId);
        }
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

  continuation(): Continuation | undefined {
    const waitsForUser = (callId: string): boolean =>
      this.questions.get(callId)?.resumable === true;
    const announced = this.unanswered.map((call) => call.callId).filter(waitsForUser);
    if (announced.length === 0 || !this.turns.has(this.latestTurnId)) return undefined;

    return {
      turnId: this.latestTurnId,
      calls: this.unanswered.filter(
        ({ callId }) => waitsForUser(callId) || !this.cards.has(callId),
      ),
      announcedCallIds: new Set(announced),
    };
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

/** Works out how to end what a dead process left open. Nothing is ever run again. */
export function recover(
  events: readonly StoredEvent[],
  options: { readonly model: string; readonly mayContinue: boolean },
): Recovery {
  const open = new LooseEnds();
  for (const event of events) open.apply(event);

  const continuation = options.mayContinue ? open.continuation() : undefined;
  const closing: SessionEvent[] = [];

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

  for (const [callId, { agentId }] of open.cards) {
    if (continuation?.announcedCallIds.has(callId)) continue;

    const content = [{ type: 'text', text: UNKNOWN_OUTCOME } as const];
    closing.push({
      type: 'tool_finished',
      agentId,
      callId,
      status: 'interrupted',
      content,
      display: [],
    });
  }

  for (const [agentId, { name, background }] of open.subagents) {
    closing.push({ type: 'subagent_ended', agentId, outcome: CANCELLED });

    if (background) {
      closing.push({
        type: 'context_note',
        text: `Subagent "${name}" was interrupted and will not report.`,
      });
    }
  }

  for (const turnId of open.turns) {
    if (turnId !== continuation?.turnId)
      closing.push({ type: 'turn_ended', turnId, outcome: CANCELLED });
  }

  return { closing, continuation };
}
