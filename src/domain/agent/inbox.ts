import type { InboxEntry } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { approximateSize } from '../base/text/size.js';

/** What waits to enter one agent's history, folded from its stored events. */
export class Inbox {
  private readonly waiting = new Map<string, InboxEntry>();

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  /** Oldest first. */
  get entryIds(): string[] {
    return [...this.waiting.keys()];
  }

  has(entryId: string): boolean {
    return this.waiting.has(entryId);
  }

  apply(event: SessionEvent): void {
    if (event.type === 'input_queued') this.waiting.set(event.entry.id, event.entry);

    if (event.type === 'input_taken' || event.type === 'input_discarded') {
      for (const id of event.entryIds) this.waiting.delete(id);
    }
  }

  /** Why the entry does not fit, if it does not. */
  refusalOf(entry: InboxEntry, limits: Limits): Failure | undefined {
    if (this.waiting.size >= limits.inboxEntries) return full('entries', limits.inboxEntries);

    const size = approximateSize([...this.waiting.values(), entry]);

    return size > limits.inboxBytes ? full('bytes', limits.inboxBytes) : undefined;
  }
}

function full(unit: 'entries' | 'bytes', limit: number): Failure {
  return new Failure(
    'capacity',
    `The inbox is full (at most ${limit} ${unit}), so the message was not accepted. Send it again once the agent has taken what is waiting.`,
    { retryable: true, data: { resource: `inbox_${unit}`, limit } },
  );
}
