import type { EventOf, StoredEvent } from '../../../src/domain/base/events/session-event.js';

/** Follows the main agent's questions, which must outlast a crash or a lost connection. */
export class Questions {
  /** By call, while they have no answer. */
  private readonly pending = new Map<string, EventOf<'interaction_requested'>>();
  private readonly shown = new Set<string>();
  private wasHeld = false;
  private mayBeDismissed = false;

  opened() {
    this.shown.clear();
    this.mayBeDismissed = false;
  }

  dialogShown(callId: string) {
    this.shown.add(callId);
  }

  /** The user stopped something, closed the session or dismissed a dialog. */
  userDismissed() {
    this.mayBeDismissed = true;
  }

  /** Returns whether the event ends a question that should have been asked again. */
  isLostBy(event: StoredEvent) {
    if (event.agentId !== undefined) return false;

    if (event.type === 'inbox_held') this.wasHeld = true;
    if (event.type === 'input_queued' && event.entry.source === 'user') this.wasHeld = false;
    if (event.type === 'tool_finished') {
      return this.pending.delete(event.callId) && event.status === 'interrupted' && !this.wasHeld;
    }

    if (event.type === 'interaction_requested' && event.resumable) {
      this.pending.set(event.interaction.card.callId, event);
    }

    if (event.type !== 'interaction_settled') return false;

    const [callId = ''] =
      [...this.pending].find(([, { interaction }]) => interaction.id === event.interactionId) ?? [];

    this.pending.delete(callId);

    return event.answer.type === 'cancelled' && this.shown.has(callId) && !this.mayBeDismissed;
  }
}
