import type { StoredEvent } from '../base/events/session-event.js';
import type { Notice } from '../base/events/values.js';
import { count } from '../base/text/format.js';

/** Counts the records that a reading, oldest first, should have met and did not. */
export class Gaps {
  private certain = 0;
  /**
   * Since input was last taken. A fork in format 1 lacks the input that waited then, and ends its
   * copy by holding the inbox.
   */
  private recent = 0;

  /** The reading begins after this `seq`. */
  constructor(private last = 0) {}

  get missing(): number {
    return this.certain + this.recent;
  }

  follow(records: readonly Pick<StoredEvent, 'seq' | 'type'>[]): void {
    for (const { seq, type } of records) {
      this.recent += Math.max(seq - this.last - 1, 0);
      this.last = Math.max(this.last, seq);

      if (type === 'input_taken') this.certain += this.recent;
      if (type === 'input_taken' || type === 'inbox_held') this.recent = 0;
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
