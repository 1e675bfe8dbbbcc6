import type { Emit } from '../../ports/update-sink.js';
import { cursorOf, isPrompt } from '../agent/cursors.js';
import type { SessionEvent } from '../base/events/session-event.js';

/** Older cursors still work, but an editor is not told when a rewind takes them away. */
export const FOLLOWED_CURSORS = 1024;

/** What one record means for the cursors. */
type Mark = { readonly seq: number } & (
  | { readonly cursorId: string; readonly entryId: string }
  | { readonly rewoundTo: number }
  | { readonly hiddenIds: readonly string[] }
);

/** Works out from a session's records which of its cursors are part of the active history. */
export class CursorTrail {
  private readonly marks: Mark[] = [];

  constructor(private readonly capacity = Infinity) {}

  /** Takes each event in order. Returns whether it bears on the cursors. */
  follow(event: SessionEvent): boolean {
    const mark = markOf(event);
    if (mark && this.marks.push(mark) > this.capacity) this.marks.shift();

    return mark !== undefined;
  }

  /** Whether each cursor is active, newest first. */
  standings(): Map<string, boolean> {
    const standings = new Map<string, boolean>();
    const hidden = new Set<string>();
    let upTo = Infinity;

    for (const mark of this.marks.toReversed()) {
      const counts = mark.seq <= upTo;

      if ('cursorId' in mark) standings.set(mark.cursorId, counts && !hidden.has(mark.entryId));
      else if (counts && 'rewoundTo' in mark) upTo = mark.rewoundTo;
      else if (counts && 'hiddenIds' in mark) mark.hiddenIds.forEach((id) => hidden.add(id));
    }

    return standings;
  }
}

function markOf(event: SessionEvent): Mark | undefined {
  const { seq } = event;
  if (seq === undefined) return undefined;

  if (event.type === 'rewound' && event.to !== undefined) return { seq, rewoundTo: event.to };
  if (event.type === 'input_discarded' && event.hidden) return { seq, hiddenIds: event.entryIds };

  return isPrompt(event) ? { seq, cursorId: cursorOf(event), entryId: event.entry.id } : undefined;
}

/** Announces a cursor with each prompt, and says when a rewind takes it away or gives it back. */
export class CursorProjector {
  private readonly trail = new CursorTrail(FOLLOWED_CURSORS);
  private withdrawn = new Set<string>();

  constructor(private readonly emit: Emit) {}

  /** Takes each event of the session's own agent, after any message that it brought. */
  follow(event: SessionEvent): void {
    if (!this.trail.follow(event)) return;

    if (isPrompt(event)) {
      this.emit({ type: 'cursor', cursorId: cursorOf(event), promptId: event.entry.id });
      return;
    }

    const before = this.withdrawn;
    this.withdrawn = new Set();

    for (const [cursorId, isActive] of this.trail.standings()) {
      if (!isActive) this.withdrawn.add(cursorId);
      if (isActive === before.has(cursorId))
        this.emit({ type: 'cursor_changed', cursorId, isActive });
    }
  }
}
