import type { EventOf, SessionEvent } from '../events/session-event.js';

export type Start = Pick<EventOf<'subagent_started'>, 'name' | 'task' | 'callId' | 'background'>;

export interface UnseenSubagent {
  readonly start: Start;
  /** How often a stop has ended its card. Each stretch between stops has a card of its own. */
  pauses: number;
  isPaused: boolean;
}

export function isStop(event: SessionEvent): boolean {
  if (event.type !== 'turn_ended') return event.type === 'inbox_held';

  return 'stopReason' in event.outcome && event.outcome.stopReason === 'cancelled';
}

/** The subagents of a history that was not replayed, so that one that goes on looks as in a replay. */
export class UnseenSubagents {
  private readonly running = new Map<string, UnseenSubagent>();

  note(event: SessionEvent): void {
    const { agentId } = event;

    if (agentId === undefined) {
      for (const subagent of this.running.values()) followParent(subagent, event);
    } else if (event.type === 'subagent_started') {
      this.running.set(agentId, { start: event, pauses: 0, isPaused: false });
    } else if (event.type === 'subagent_ended') {
      this.running.delete(agentId);
    }
  }

  take(agentId: string): UnseenSubagent | undefined {
    const subagent = this.running.get(agentId);
    this.running.delete(agentId);

    return subagent;
  }
}

function followParent(subagent: UnseenSubagent, event: SessionEvent): void {
  if (event.type === 'turn_started') {
    subagent.isPaused = false;
  } else if (isStop(event) && subagent.start.background && !subagent.isPaused) {
    subagent.isPaused = true;
    subagent.pauses += 1;
  }
}
