import type { EventOf, SessionEvent } from '../../base/events/session-event.js';
import type { Outcome } from '../../base/events/values.js';
import { ActivityLog } from './activity-log.js';

export type Start = Pick<EventOf<'subagent_started'>, 'name' | 'task' | 'callId' | 'background'>;

export function needsUser({ type }: SessionEvent): boolean {
  return type === 'interaction_requested' || type === 'interaction_asked';
}

function isStop(event: SessionEvent): boolean {
  if (event.type !== 'turn_ended') return event.type === 'inbox_held';

  return 'stopReason' in event.outcome && event.outcome.stopReason === 'cancelled';
}

/** Where one stretch of a subagent's work stands, whether or not the editor has seen it. */
export class SubagentRun {
  readonly log = new ActivityLog();
  outcome: Outcome | undefined;
  /** From a stop until the next turn or its own question. What it does meanwhile is shown later. */
  isPaused = false;
  private pauses = 0;

  constructor(
    readonly agentId: string,
    readonly start: Start,
  ) {}

  /** A pause ends its card, so it has a new one after each. */
  get ownCardId(): string {
    return `${this.start.callId}_${this.agentId}${'+'.repeat(this.pauses)}`;
  }

  /** Takes one of its own events. Returns whether the log has changed. */
  follow(event: SessionEvent): boolean {
    if (event.type === 'subagent_ended') this.outcome = event.outcome;
    if (needsUser(event)) this.isPaused = false;

    return this.log.note(event);
  }

  /** Takes an event of the session's own agent. Returns whether a pause has begun or ended. */
  followParent(event: SessionEvent): boolean {
    const turns = this.isPaused ? event.type === 'turn_started' : isStop(event);
    if (!turns || !this.start.background) return false;

    this.isPaused = !this.isPaused;
    if (this.isPaused) this.pauses += 1;

    return true;
  }
}
