import type { FileChange } from '../../base/events/file-change.js';
import type { StoredEvent } from '../../base/events/session-event.js';

export type Direction = 'undo' | 'redo';

export interface PastEdit {
  readonly seq: number;
  readonly change: FileChange;
}

interface Entry extends PastEdit {
  readonly turn: number;
  /** When it was undone, if it still is. */
  undoneAt?: number;
}

/** What the transcript says can be undone and redone. */
export class EditHistory {
  /** What editors have made of the texts that were written. */
  readonly tidyings: FileChange[] = [];

  private entries: Entry[] = [];
  private turn = 0;

  constructor(events: readonly StoredEvent[]) {
    for (const event of events) this.apply(event);
  }

  /** The edits of the turn that is next in that direction, oldest first. */
  next(direction: Direction): readonly PastEdit[] {
    // An edit made after an undo starts a new line of history, which has no place for a redo.
    const lastEditAt = this.entries.at(-1)?.seq ?? 0;

    const candidates = this.entries.filter(({ undoneAt }) =>
      direction === 'undo' ? undoneAt === undefined : (undoneAt ?? 0) > lastEditAt,
    );
    const turn = candidates.at(direction === 'undo' ? -1 : 0)?.turn;

    return candidates.filter((entry) => entry.turn === turn);
  }

  private apply(event: StoredEvent): void {
    if (event.type === 'turn_started' && event.agentId === undefined) {
      this.turn += 1;
    } else if (event.type === 'workspace_moved') {
      this.entries = [];
    } else if (event.type === 'file_changed') {
      this.add(event.seq, event.change);
    } else if (event.type === 'changes_reverted') {
      const reverted = new Set(event.changes);

      for (const entry of this.entries.filter(({ seq }) => reverted.has(seq))) {
        entry.undoneAt = event.direction === 'undo' ? event.seq : undefined;
      }
    }
  }

  private add(seq: number, change: FileChange): void {
    if (change.role === 'tidied') {
      this.tidyings.push(change);
    } else if (change.role === 'abandoned') {
      const index = this.entries.findLastIndex(
        (entry) =>
          entry.change.path === change.path && entry.change.afterDigest === change.afterDigest,
      );

      if (index !== -1) this.entries.splice(index, 1);
    } else {
      this.entries.push({ seq, change, turn: this.turn });
    }
  }
}
