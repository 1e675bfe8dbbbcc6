import type { StoredEvent } from '../base/events/session-event.js';

const RECORDS_PER_PAGE = 256;

/**
 * The one view of a session's records. Its state, the model's context, undo, replay, export and
 * forks are all folded from what this gives them.
 */
export class History {
  private readonly stored: StoredEvent[];

  /** In order of `seq`, which has gaps where records were lost. */
  constructor(stored: readonly StoredEvent[] = []) {
    this.stored = [...stored];
  }

  /** Oldest first, those of subagents included. */
  get records(): readonly StoredEvent[] {
    return this.stored;
  }

  /** The `seq` of the last record. */
  get watermark(): number {
    return this.stored.at(-1)?.seq ?? 0;
  }

  append(record: StoredEvent): void {
    this.stored.push(record);
  }

  since(watermark: number): readonly StoredEvent[] {
    return this.stored.slice(this.indexAfter(watermark));
  }

  /** The records with `after < seq <= upTo`. */
  *pages(after: number, upTo: number): Iterable<readonly StoredEvent[]> {
    const end = this.indexAfter(upTo);

    for (let from = this.indexAfter(after); from < end; from += RECORDS_PER_PAGE) {
      yield this.stored.slice(from, Math.min(from + RECORDS_PER_PAGE, end));
    }
  }

  /** A copy without the input that still waits, which stays with its own session. */
  fork(): History {
    const gone = new Set(
      this.stored.flatMap((event) => ('entryIds' in event ? event.entryIds : [])),
    );

    return new History(
      this.stored.filter((event) => event.type !== 'input_queued' || gone.has(event.entry.id)),
    );
  }

  /** The prompts that were answered, though the record of their being taken is lost. */
  lostTakes(): ReadonlySet<string> {
    const taken = new Set<string>();
    const lost = new Set<string>();

    for (const event of this.stored) {
      if (event.type === 'input_taken') event.entryIds.forEach((id) => taken.add(id));

      if (event.type === 'input_settled' && !taken.has(event.inputId)) {
        const { outcome } = event;

        if ('stopReason' in outcome && outcome.stopReason !== 'cancelled') lost.add(event.inputId);
      }
    }

    return lost;
  }

  /** A stop can discard an entry while its taking is being written, and then that took nothing. */
  discardedIds(): ReadonlySet<string> {
    return new Set(
      this.stored.flatMap((event) => (event.type === 'input_discarded' ? event.entryIds : [])),
    );
  }

  private indexAfter(watermark: number): number {
    return this.stored.findLastIndex((event) => event.seq <= watermark) + 1;
  }
}
