import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';

const INPUT = ['input_queued', 'command_entered', 'goal_changed'];

/** Follows the work that a session does by itself, which must know when to leave off. */
export class AutomaticWork {
  private isHeld = false;
  /** The subagents that have finished the reply which a Stop found under way. */
  private readonly replied = new Set<string>();
  /** Since the latest turn started. */
  private latest = { hasOutput: false, hasInput: false, hasFailed: false };

  /** A load takes up what waits in the inbox, whatever became of the turn before. */
  opened() {
    this.latest.hasInput = true;
  }

  /** Returns the invariant that the event breaks, if any. */
  brokenBy(event: StoredEvent) {
    if (event.agentId !== undefined) {
      return this.defiesStop(event, event.agentId) && 'a subagent rests after Stop';
    }

    this.followHold(event);

    return this.repeatsOutput(event) && 'a turn that had output is not retried';
  }

  private followHold(event: StoredEvent) {
    const isSpeech =
      (event.type === 'input_queued' && event.entry.source === 'user') ||
      (event.type === 'goal_changed' && event.goal?.status === 'active');

    if (event.type === 'inbox_held') this.isHeld = true;
    if (isSpeech) this.isHeld = false;
    if (isSpeech) this.replied.clear();
  }

  private defiesStop(event: StoredEvent, agentId: string) {
    if (!this.isHeld || event.type !== 'assistant_message' || event.interrupted) return false;

    // An empty reply is asked for again as part of the same step.
    if (event.blocks.every(({ type }) => type === 'thought')) return false;

    const hasReplied = this.replied.has(agentId);
    this.replied.add(agentId);

    return hasReplied;
  }

  private repeatsOutput(event: StoredEvent) {
    const { latest } = this;

    if (event.type === 'assistant_message' && event.blocks.length > 0) latest.hasOutput = true;
    if (INPUT.includes(event.type)) latest.hasInput = true;
    if (event.type === 'turn_ended') latest.hasFailed = 'failure' in event.outcome;
    if (event.type !== 'turn_started') return false;

    this.latest = { hasOutput: false, hasInput: false, hasFailed: false };

    return latest.hasFailed && latest.hasOutput && !latest.hasInput;
  }
}
