// Which changes of files stand, going by a session's records. Those come newest first, and are read
// only as far back as a question needs. Files know no rewinding, so rewound records count too.
import type { CommandChange, FileChange, UncoveredChange } from '../base/events/file-change.js';
import type { EventOf, StoredEvent } from '../base/events/session-event.js';

type Reverted = EventOf<'changes_reverted'> & { readonly seq: number };

/** What one record says of one path. */
export interface PastChange {
  readonly seq: number;
  readonly change: FileChange | CommandChange | UncoveredChange;
  /** Its undo found that somebody else had taken it back, so it is not Berth's to apply again. */
  readonly isMoot?: boolean;
  /** Its undo left the file alone. */
  readonly wasLeft?: boolean;
}

/** What is to be taken back, and then what is to be applied again. Each has the oldest first. */
export interface Reversal {
  readonly undo: readonly PastChange[];
  readonly redo: readonly PastChange[];
  /** What editors have made of the texts that were written. */
  readonly tidyings: readonly FileChange[];
  /** How many turns made these changes, when the first began, and whether any ran a command. */
  readonly turns: number;
  readonly since: number;
  readonly ranCommand: boolean;
  /** The last reversal did not finish, and may have left a file half way. */
  readonly resumes: boolean;
}

interface PastTurn {
  readonly startSeq: number;
  readonly startedAt: number;
  readonly ranCommand: boolean;
  readonly changes: readonly PastChange[];
}

const BEFORE_THE_MOVE = 'whatever was changed before the session moved to this folder';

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
  private resumes?: boolean;

  /** It answers one question. */
  constructor(private readonly records: AsyncIterable<StoredEvent>) {}

  /** Takes back the last turns that have changes which stand. */
  async toUndo(count = 1): Promise<Reversal> {
    const chosen: PastTurn[] = [];

    for await (const turn of this.turns()) {
      const changes = turn.changes.filter((change) => this.stands(change));
      if (changes.length > 0 && chosen.unshift({ ...turn, changes }) >= count) break;
    }

    return this.reversal(chosen);
  }

  /** Applies the earliest turn again that a plain undo, among those that count, has taken back. */
  async toRedo(counts: (undo: Reverted) => boolean): Promise<Reversal> {
    let chosen: PastTurn[] = [];
    let point = 0;

    const isDue = (change: PastChange): boolean => {
      const undo = this.revertsOf(change).find(({ rewind }) => !rewind);

      return !this.stands(change) && undo?.direction === 'undo' && undo.seq > point && counts(undo);
    };

    for await (const turn of this.turns()) {
      // A change made after an undo starts a new line of history, which has no place for a redo.
      point ||= turn.changes.findLast(({ change }) => !('reason' in change))?.seq ?? 0;

      const changes = turn.changes.filter(isDue);
      if (changes.length > 0) chosen = [{ ...turn, changes }];

      if (point > 0 && !this.hasRevertedOlder(turn, point)) break;
    }

    return this.reversal(chosen);
  }

  /** Makes the files what they were after this record. */
  async toReturnTo(point: number): Promise<Reversal> {
    const chosen: PastTurn[] = [];

    for await (const turn of this.turns()) {
      const changes = turn.changes.filter((each) => this.stands(each) !== this.stands(each, point));
      if (changes.length > 0) chosen.unshift({ ...turn, changes });

      // An older change differs only if it was undone or redone since.
      if (turn.startSeq <= point && !this.hasRevertedOlder(turn, point)) break;
    }

    return this.reversal(chosen);
  }

  private revertsOf({ seq, change: { path = '' } }: PastChange): Reverted[] {
    return this.reverts.get(seq)?.filter(({ except }) => !except?.includes(path)) ?? [];
  }

  /** Whether a change from before the turn was undone or redone after that record. */
  private hasRevertedOlder({ startSeq }: PastTurn, point: number): boolean {
    return [...this.reverts].some(
      ([seq, [latest]]) => seq < startSeq && (latest?.seq ?? 0) > point,
    );
  }

  private stands(change: PastChange, at = Infinity): boolean {
    const latest = this.revertsOf(change).find(({ seq }) => seq <= at);

    return change.seq <= at && latest?.direction !== 'undo';
  }

  private isMoot(change: PastChange): boolean {
    // An undo that finishes an earlier one names the same records again.
    const undo = this.revertsOf(change).find(
      (_, index, all) => all[index + 1]?.direction !== 'undo',
    );

    return (
      undo?.alreadySo?.some(({ seq, path }) => seq === change.seq && path === change.change.path) ??
      false
    );
  }

  private wasLeft(change: PastChange): boolean {
    return this.revertsOf(change)[0]?.left?.includes(change.change.path ?? '') ?? false;
  }

  /** Turns each of these changes round. */
  private reversal(turns: readonly PastTurn[]): Reversal {
    const changes = turns.flatMap((turn) => turn.changes);

    const redo = changes
      .filter((each) => !this.stands(each))
      .map((each) => ({ ...each, isMoot: this.isMoot(each), wasLeft: this.wasLeft(each) }));

    return {
      undo: changes.filter((each) => this.stands(each)),
      redo,
      tidyings: this.tidyings,
      turns: turns.length,
      since: turns[0]?.startedAt ?? 0,
      ranCommand: turns.some(({ ranCommand }) => ranCommand),
      resumes: this.resumes ?? false,
    };
  }

  /** Newest first. What was changed in another folder is out of reach. */
  private async *turns(): AsyncIterable<PastTurn> {
    let records: PastChange[][] = [];
    let ranCommand = false;

    const turn = (startSeq: number, startedAt: number): PastTurn => ({
      startSeq,
      startedAt,
      ranCommand,
      changes: records.reverse().flat(),
    });

    for await (const record of this.records) {
      const { seq } = record;

      if (record.type === 'workspace_moved' && !record.isSameFolder) {
        records.push([{ seq, change: { reason: BEFORE_THE_MOVE } }]);
        yield turn(seq, record.at);

        return;
      }

      if (record.type === 'turn_started' && record.agentId === undefined) {
        yield turn(seq, record.at);
        [records, ranCommand] = [[], false];
      } else if (record.type === 'changes_reverted') {
        this.note(record);
      } else if (record.type === 'tool_called') {
        ranCommand ||= record.card.command !== undefined && record.commandId === undefined;
      } else if (record.type === 'command_changed_files') {
        records.push([...record.changes, ...record.uncovered].map((change) => ({ seq, change })));
        ranCommand = true;
      } else if (record.type === 'file_changed' && this.isEdit(record.change)) {
        records.push([{ seq, change: record.change }]);
      }

      if (records.length > 0) this.resumes ??= false;
    }

    yield turn(0, 0);
  }

  private note(revert: Reverted): void {
    this.resumes ??= revert.changes.length === 0 || revert.except !== undefined;

    for (const seq of revert.changes) {
      this.reverts.set(seq, [...(this.reverts.get(seq) ?? []), revert]);
    }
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
