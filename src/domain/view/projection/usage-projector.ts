import type { Emit } from '../../../ports/update-sink.js';
import type { EventOf } from '../../base/events/session-event.js';

/** Reports the context in use, and what the session and its subagents have cost so far. */
export class UsageProjector {
  private context: { readonly used: number; readonly window: number } | undefined;
  private costUsd: number | undefined;
  private countedSeq = 0;

  constructor(private readonly emit: Emit) {}

  report({ seq, agentId, costUsd, context }: EventOf<'usage_reported'>): void {
    if (seq !== undefined && seq <= this.countedSeq) return;
    this.countedSeq = seq ?? this.countedSeq;

    const ownContext = agentId === undefined ? context : undefined;
    if (costUsd !== undefined) this.costUsd = (this.costUsd ?? 0) + costUsd;
    if (ownContext) this.context = ownContext;

    if (ownContext || costUsd) this.send();
  }

  /** A subagent with a transcript of its own has a context of its own too. */
  reportSubagent({ agentId, context }: EventOf<'usage_reported'>): void {
    if (agentId !== undefined && context) this.emit({ type: 'usage', agentId, ...context });
  }

  /** The history was compacted or cleared. */
  shrink(used: number): void {
    if (this.context) this.context = { ...this.context, used };

    this.send();
  }

  private send(): void {
    if (this.context) this.emit({ type: 'usage', ...this.context, costUsd: this.costUsd });
  }
}
