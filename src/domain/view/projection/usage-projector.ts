import type { Emit } from '../../../ports/update-sink.js';
import type { Spending } from '../../base/events/saved-state.js';
import type { EventOf, SessionEvent } from '../../base/events/session-event.js';
import { costOf, NOTHING_SPENT, spendingAfter } from '../../model/spending.js';

/** Reports the context in use, and what the session and its subagents have cost so far. */
export class UsageProjector {
  private spending = NOTHING_SPENT;
  private countedSeq = 0;

  constructor(private readonly emit: Emit) {}

  follow(event: SessionEvent): void {
    const { seq } = event;
    if (seq !== undefined && seq <= this.countedSeq) return;

    const before = this.spending;
    const after = spendingAfter(before, event);
    if (after === before) return;

    this.countedSeq = seq ?? this.countedSeq;
    this.spending = after;

    const isNews = after.meter !== before.meter || costOf(after.models) !== costOf(before.models);
    if (isNews) this.show(after);
  }

  show(spending: Spending): void {
    const { meter, models } = (this.spending = spending);

    if (meter) {
      this.emit({ type: 'usage', used: meter.used, window: meter.window, costUsd: costOf(models) });
    }
  }

  /** A subagent with a transcript of its own has a context of its own too. */
  reportSubagent({ agentId, context }: EventOf<'usage_reported'>): void {
    if (agentId !== undefined && context) this.emit({ type: 'usage', agentId, ...context });
  }
}
