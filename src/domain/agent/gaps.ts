import type { StoredEvent } from '../base/events/session-event.js';
import type { Notice } from '../base/events/values.js';
import { count } from '../base/text/format.js';

/** Counts the records that a reading, oldest first, should have met and did not. */
export class Gaps {
  private certain = 0;
  /**
   * Since input was last taken. A fork in format 1 lacks the input that waited then, and ends its
   * copy by holding the inbox: outside any turn, and before any snapshot.
   */
  private recent = 0;
  private isInTurn = false;
  private isPastSnapshot = false;

  /** The reading begins after this `seq`. */
  constructor(private last = 0) {}

  get missing(): number {
    return this.certain + this.recent;
  }

  /** Whether a later record may yet show that some of those were left out on purpose. */
  get isInDoubt(): boolean {
    return this.recent > 0 && !this.isPastSnapshot;
  }

  /** The reading passes over the records up to this `seq`. */
  skipTo(seq: number): void {
    this.last = Math.max(this.last, seq);
  }

  follow(records: readonly Pick<StoredEvent, 'seq' | 'type' | 'agentId'>[]): void {
    for (const { seq, type, agentId } of records) {
      this.recent += Math.max(seq - this.last - 1, 0);
      this.skipTo(seq);

      // A subagent has an inbox and turns of its own.
      if (agentId !== undefined) continue;

      switch (type) {
        case 'input_taken':
          this.certain += this.recent;
          this.recent = 0;
          break;
        case 'turn_started':
        case 'turn_ended':
          this.isInTurn = type === 'turn_started';
          break;
        case 'snapshot':
          this.isPastSnapshot = true;
          break;
        case 'inbox_held':
          if (!this.isInTurn && !this.isPastSnapshot) this.recent = 0;
          break;
        default:
      }
    }
  }
}

export function gapNotice(missing?: number): Notice {
  return {
    severity: 'warning',
    title: `This session's log has lost ${missing ? count(missing, 'record') : 'earlier records'}.`,
    description: 'Everything else was loaded. What they held is missing from its history.',
  };
}
