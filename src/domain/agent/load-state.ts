import type { RecordPage } from '../../ports/session-store.js';
import { reasonOf } from '../base/async.js';
import type { SavedState, StoredEvent } from '../base/events/session-event.js';
import type { Settings } from '../base/events/values.js';
import { approximateSize } from '../base/text/size.js';
import { hideWaiting } from './cursors.js';
import { Gaps } from './gaps.js';
import { History, isSnapshot, type RecordSource } from './history.js';
import { type Rewound, SessionState } from './session-state.js';

/** How many times the room between two snapshots a load holds at once. */
const HELD_STRETCHES = 8;

export interface LoadOptions {
  /** These stand only if the record that holds them was lost. */
  readonly cwd?: string;
  readonly settings?: Settings;
  readonly snapshotBytes: number;
  readonly signal?: AbortSignal;
}

export interface LoadedState {
  readonly state: SessionState;
  /** Among the records that had to be read. */
  readonly damagedRecords: number;
  /** The gaps in their `seq`, whether by damage or by removal. */
  readonly missingRecords: number;
}

/** The prompts that were answered, though the record of their being taken is lost. */
function lostTakes(records: readonly StoredEvent[]): ReadonlySet<string> {
  const taken = new Set<string>();
  const lost = new Set<string>();

  for (const record of records) {
    if (record.type === 'input_taken') record.entryIds.forEach((id) => taken.add(id));

    if (record.type === 'input_settled' && !taken.has(record.inputId)) {
      const { outcome } = record;

      if ('stopReason' in outcome && outcome.stopReason !== 'cancelled') lost.add(record.inputId);
    }
  }

  return lost;
}

/** Gives the events that stand for each of these records, going by what follows it. */
function amender(records: readonly StoredEvent[]): (record: StoredEvent) => StoredEvent[] {
  const lost = lostTakes(records);

  const discarded = new Set(
    records.flatMap((record) => (record.type === 'input_discarded' ? record.entryIds : [])),
  );

  return (record) => {
    const { seq, at } = record;

    // A stop can discard an entry while its taking is being written, and then that took nothing.
    if (record.type === 'input_taken') {
      return [{ ...record, entryIds: record.entryIds.filter((id) => !discarded.has(id)) }];
    }

    // Left in the inbox, an answered prompt would be carried out a second time.
    if (record.type === 'input_queued' && lost.has(record.entry.id)) {
      return [record, { type: 'input_taken', entryIds: [record.entry.id], seq, at }];
    }

    // It may have been queued before these records.
    if (record.type === 'input_settled' && lost.has(record.inputId)) {
      return [{ type: 'input_discarded', entryIds: [record.inputId], seq, at }, record];
    }

    return [record];
  };
}

function endsInput({ type }: StoredEvent): boolean {
  return type === 'input_settled';
}

/** Folds a session's state from the last snapshot and the records after it. */
class Loader {
  private readonly state: SessionState;
  private readonly room: number;
  private damagedRecords = 0;
  private gaps = new Gaps();
  private knownMissing = 0;

  constructor(
    private readonly source: RecordSource,
    private readonly options: LoadOptions,
  ) {
    const { cwd = '', settings = { mode: 'default', model: '' } } = options;

    this.state = new SessionState(new History(source), cwd, settings);
    this.room = HELD_STRETCHES * options.snapshotBytes;
  }

  async load(upTo?: number): Promise<LoadedState> {
    let records: StoredEvent[] = [];
    let size = 0;

    for await (const page of await this.latestPages(upTo)) {
      this.checkSignal();

      if (size > this.room) {
        // No turn is cut in two, since what a record means may depend on its turn's end.
        await this.fold(records.splice(0, records.findLastIndex(endsInput) + 1 || Infinity));
        this.state.history.release();
        size = 0;
      }

      this.damagedRecords += page.damagedRecords;
      records = records.concat(page.events);
      size += approximateSize(page.events.filter((record) => !isSnapshot(record)));
    }

    await this.fold(records);

    const missingRecords = Math.max(this.gaps.missing, this.knownMissing);

    return { state: this.state, damagedRecords: this.damagedRecords, missingRecords };
  }

  /** From the last snapshot on. They are read a second time only if they are too much to hold. */
  private async latestPages(upTo?: number): Promise<RecordPage[] | AsyncIterable<RecordPage>> {
    const pages: RecordPage[] = [];
    let size = 0;
    let after = 0;

    for await (const page of this.source({ upTo, newestFirst: true })) {
      this.checkSignal();

      const snapshot = page.events.findLast(isSnapshot);
      const events = page.events.filter(({ seq }) => seq >= (snapshot?.seq ?? 0));

      size += approximateSize(events.filter((record) => record !== snapshot));
      if (size <= this.room) pages.unshift({ ...page, events });
      else pages.length = 0;

      this.knownMissing = Math.max(this.knownMissing, page.missingRecords ?? 0);
      after = (snapshot?.seq ?? 1) - 1;
      if (snapshot) break;
    }

    this.gaps = new Gaps(after);

    return size <= this.room ? pages : this.source({ after, upTo });
  }

  private async fold(found: readonly StoredEvent[]): Promise<void> {
    const { state } = this;

    const records = found
      .toSorted((a, b) => a.seq - b.seq)
      .filter(({ seq }, index, sorted) => seq !== sorted[index - 1]?.seq);

    const amend = amender(records);
    this.damagedRecords += found.length - records.length;
    this.gaps.follow(records);

    for (const record of records) {
      const rewound = record.type === 'rewound' ? await this.stateAfter(record) : undefined;

      state.apply(record, amend(record));
      if (rewound) state.restore(rewound);
    }
  }

  /** A rewind is met only if its snapshot was lost, so that is worked out again. */
  private async stateAfter(rewound: Rewound): Promise<SavedState | undefined> {
    const { to = Infinity, promptSeq = Infinity } = rewound;
    if (to >= rewound.seq) return undefined;

    const { state: earlier } = await loadState(this.source, this.options, to);
    for (const event of hideWaiting(earlier, promptSeq)) earlier.assume(event);

    return this.state.rewoundTo(earlier, rewound);
  }

  private checkSignal(): void {
    const { signal } = this.options;

    if (signal?.aborted) throw reasonOf(signal);
  }
}

/** A session's state after the record `upTo`, or by default after its last. */
export function loadState(
  source: RecordSource,
  options: LoadOptions,
  upTo?: number,
): Promise<LoadedState> {
  return new Loader(source, options).load(upTo);
}
