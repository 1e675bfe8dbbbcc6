import type { StoredEvent } from '../base/events/session-event.js';
import type { Notice } from '../base/events/values.js';
import { count } from '../base/text/format.js';

/** Counts the records that a reading, oldest first, should have met and did not. */
export class Gaps {
  missing = 0;

  /** The reading begins after this `seq`. */
  constructor(private last = 0) {}

  follow(records: readonly Pick<StoredEvent, 'seq'>[]): void {
    for (const { seq } of records) {
      this.missing += Math.max(seq - this.last - 1, 0);
      this.last = Math.max(this.last, seq);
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
