// Which changes of files stand, going by a session's records. Those come newest first, and are read
// only as far back as a question needs. Files know no rewinding, so rewound records count too.
import type { FileChange } from '../base/events/file-change.js';
import type { EventOf, StoredEvent } from '../base/events/session-event.js';

type Reverted = EventOf<'changes_reverted'> & { readonly seq: number };

export interface PastChange {
  readonly seq: number;
  readonly paths: readonly string[];
  readonly change: FileChange;
}

/** What is to be taken back, and then what is to be applied again. Each has the oldest first. */
export interface Reversal {
  readonly undo: readonly PastChange[];
  readonly redo: readonly PastChange[];
  /** What editors have made of the texts that were written. */
  readonly tidyings: readonly FileChange[];
}

interface PastTurn {
  readonly startSeq: number;
  readonly changes: readonly PastChange[];
}

export function pathsChangedBy(record: StoredEvent): string[] {
  if (record.type === 'command_changed_files') return record.changes.map(({ path }) => path);

  return record.type === 'file_changed' && !record.change.role ? [record.change.path] : [];
}

export class Timeline {
  private readonly tidyings: FileChange[] = [];
  /** Withdrawals whose edits have not been met yet. */
  private readonly abandoned: FileChange[] = [];
  /** The undos and redos of each change, newest first. */
  private readonly reverts = new Map<number, Reverted[]>();

  /** It answers one question. */
  constructor(private readonly records: AsyncIterable<StoredEvent>) {}

  /** Takes back the last turn that has changes which stand. */
  async toUndo(): Promise<Reversal> {
    for await (const { changes } of this.turns()) {
      const undo = changes.filter(({ seq }) => this.stands(seq));
      if (undo.length > 0) return this.reversal({ undo });
    }

    return this.reversal({});
  }

  /** Applies the earliest turn again that a plain undo, among those that count, has taken back. */
  async toRedo(counts: (undo: Reverted) => boolean): Promise<Reversal> {
    let due: number[] | undefined;

    for await (const { startSeq, changes } of this.turns()) {
      // A change made after an undo starts a new line of history, which has no place for a redo.
      const latest = changes.at(-1);
      if (latest) due ??= this.undoneAfter(latest.seq, counts);

      if (due?.every((seq) => seq > startSeq)) {
        return this.reversal({ redo: changes.filter(({ seq }) => due?.includes(seq)) });
      }
    }

    return this.reversal({});
  }

  /** Makes the files what they were after this record. */
  async toReturnTo(point: number): Promise<Reversal> {
    const differing: PastChange[] = [];

    for await (const { startSeq, changes } of this.turns()) {
      differing.unshift(
        ...changes.filter(({ seq }) => this.stands(seq) !== this.stands(seq, point)),
      );

      // An older change differs only if it was undone or redone since.
      const isOpen = ([seq, [latest]]: [number, Reverted[]]): boolean =>
        seq < startSeq && (latest?.seq ?? 0) > point;

      if (startSeq <= point && ![...this.reverts].some(isOpen)) break;
    }

    return this.reversal({
      undo: differing.filter(({ seq }) => this.stands(seq)),
      redo: differing.filter(({ seq }) => !this.stands(seq)),
    });
  }

  private stands(seq: number, at = Infinity): boolean {
    return seq <= at && this.reverts.get(seq)?.find((each) => each.seq <= at)?.direction !== 'undo';
  }

  private undoneAfter(point: number, counts: (undo: Reverted) => boolean): number[] {
    return [...this.reverts.keys()].filter((seq) => {
      const undo = this.reverts.get(seq)?.find((each) => !each.rewind);

      return !this.stands(seq) && undo?.direction === 'undo' && undo.seq > point && counts(undo);
    });
  }

  private reversal({ undo = [], redo = [] }: Partial<Reversal>): Reversal {
    return { undo, redo, tidyings: this.tidyings };
  }

  /** Newest first. What was changed in another folder is out of reach. */
  private async *turns(): AsyncIterable<PastTurn> {
    let changes: PastChange[] = [];

    for await (const record of this.records) {
      if (record.type === 'workspace_moved') break;

      if (record.type === 'turn_started' && record.agentId === undefined) {
        yield { startSeq: record.seq, changes: changes.reverse() };
        changes = [];
      } else if (record.type === 'changes_reverted') {
        for (const seq of record.changes) {
          this.reverts.set(seq, [...(this.reverts.get(seq) ?? []), record]);
        }
      } else if (record.type === 'file_changed' && this.isEdit(record.change)) {
        changes.push({ seq: record.seq, paths: pathsChangedBy(record), change: record.change });
      }
    }

    yield { startSeq: 0, changes: changes.reverse() };
  }

  /** Whether it is an edit that was made. The other kinds are noted. */
  private isEdit(change: FileChange): boolean {
    if (change.role) {
      (change.role === 'tidied' ? this.tidyings : this.abandoned).push(change);

      return false;
    }

    const withdrawal = this.abandoned.findLastIndex(
      ({ path, afterDigest }) => path === change.path && afterDigest === change.afterDigest,
    );

    if (withdrawal >= 0) this.abandoned.splice(withdrawal, 1);

    return withdrawal < 0;
  }
}
