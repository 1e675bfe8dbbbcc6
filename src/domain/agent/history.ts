import type { RecordPage, RecordQuery } from '../../ports/session-store.js';
import type { SeqRange } from '../base/events/saved-state.js';
import type { StoredEvent } from '../base/events/session-event.js';
import { isFailure } from '../base/failure.js';
import { approximateSize } from '../base/text/size.js';

const RECORDS_PER_PAGE = 256;

/** One session's records, as a store gives them. */
export type RecordSource = (query: RecordQuery) => AsyncIterable<RecordPage>;

export function isSnapshot(record: StoredEvent): boolean {
  return record.type === 'snapshot' && record.state !== undefined;
}

/** A snapshot's state is for loading alone, and too large to hand round. */
export function withoutState(record: StoredEvent): StoredEvent {
  return record.type === 'snapshot' ? { type: 'snapshot', seq: record.seq, at: record.at } : record;
}

/** The field of a record that only the model or an undo needs, and that can be large. */
export function unshownField({ type }: StoredEvent): string | undefined {
  if (type === 'tool_finished') return 'content';

  return type === 'file_changed' ? 'change' : undefined;
}

/** Whether a record is part of the active history: no rewind has taken it out. */
export function isActive({ seq }: { readonly seq: number }, skipped: readonly SeqRange[]): boolean {
  return !skipped.some(({ after, upTo }) => after < seq && seq <= upTo);
}

/** Answers a query from records that are at hand. */
export function* pagesOf(
  records: readonly StoredEvent[],
  { after = 0, upTo = Infinity, newestFirst = false }: RecordQuery = {},
): Iterable<RecordPage> {
  const indexAfter = (seq: number): number => records.findLastIndex((each) => each.seq <= seq) + 1;
  const [start, end] = [indexAfter(after), indexAfter(upTo)];

  for (let done = 0; done < end - start; done += RECORDS_PER_PAGE) {
    const length = Math.min(RECORDS_PER_PAGE, end - start - done);
    const from = newestFirst ? end - done - length : start + done;

    yield { events: records.slice(from, from + length), damagedRecords: 0 };
  }
}

/**
 * The one view of a session's records. It holds those from the last snapshot on, and reads earlier
 * ones from the store, so that a session's age costs no memory.
 */
export class History {
  /** What rewinds have taken out of the active history. */
  skipped: readonly SeqRange[] = [];
  /** No later record bears on what changed in files. */
  changedUpTo = 0;

  private held: StoredEvent[] = [];
  private lastSeq = 0;
  private lastStoredOnly = 0;
  private snapshotSize = 0;
  private sizeSinceSnapshot = 0;

  constructor(private stored: RecordSource) {}

  /** The records in memory, oldest first, those of subagents included. */
  get recent(): readonly StoredEvent[] {
    return this.held;
  }

  /** The `seq` after which the recent records begin. */
  get horizon(): number {
    return this.lastStoredOnly;
  }

  /** The `seq` of the last record. */
  get watermark(): number {
    return this.lastSeq;
  }

  /** Snapshots stay further apart than they are large, so they at most double a log. */
  needsSnapshot(limit: number): boolean {
    return this.sizeSinceSnapshot > Math.max(limit, this.snapshotSize);
  }

  append(record: StoredEvent): void {
    if (isSnapshot(record)) {
      this.held = [];
      this.lastStoredOnly = record.seq - 1;
      this.snapshotSize = approximateSize(record);
      this.sizeSinceSnapshot = 0;
    } else {
      this.sizeSinceSnapshot += approximateSize(record);
    }

    this.held.push(record);
    this.lastSeq = Math.max(this.lastSeq, record.seq);
  }

  /** Leaves all records to the store. A load does so in a long stretch without a snapshot. */
  release(): void {
    this.held = [];
    this.lastStoredOnly = this.lastSeq;
  }

  /** For a fork, once its records are stored under its own id. */
  moveTo(stored: RecordSource): void {
    this.stored = stored;
  }

  /** Every record that is asked for, snapshots with their state. */
  readonly source: RecordSource = (query) => this.pages(query);

  /** The log as it was written, with what was rewound. */
  async *all(query: RecordQuery = {}): AsyncIterable<readonly StoredEvent[]> {
    for await (const { events } of this.pages({ ...query, omitsState: true })) {
      if (events.length > 0) yield events.map(withoutState);
    }
  }

  /** The active history, a record at a time. With `newestFirst`, that is strictly backwards. */
  async *active(query: RecordQuery = {}): AsyncIterable<StoredEvent> {
    const { skipped } = this;

    for await (const record of this.records(query)) if (isActive(record, skipped)) yield record;
  }

  /** Like `active`, with what was rewound. */
  async *records(query: RecordQuery = {}): AsyncIterable<StoredEvent> {
    for await (const page of this.all(query)) yield* query.newestFirst ? page.toReversed() : page;
  }

  private async *pages(query: RecordQuery): AsyncIterable<RecordPage> {
    const { after = 0, upTo = this.watermark, newestFirst } = query;
    const recent = pagesOf(this.held, { after, upTo, newestFirst });
    const earlier = this.earlier({ ...query, after, upTo: Math.min(upTo, this.horizon) });

    for (const pages of newestFirst ? [recent, earlier] : [earlier, recent]) yield* pages;
  }

  private async *earlier(query: RecordQuery & SeqRange): AsyncIterable<RecordPage> {
    try {
      if (query.after < query.upTo) yield* this.stored(query);
    } catch (error) {
      // The log was removed, and what is in memory can still be saved.
      if (!isFailure(error, 'unknown_session')) throw error;
    }
  }
}
