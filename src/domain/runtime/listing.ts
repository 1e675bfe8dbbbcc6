// What every session store's listing has in common: its facts, its order and its cursors.
import type { SessionEvent } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';

export interface Label {
  readonly cwd: string;
  readonly title?: string;
}

export interface Position {
  readonly sessionId: string;
  readonly updatedAt: number;
}

/** The label after these events. It is the same object if they change nothing. */
export function labelAfter(before: Label, events: readonly SessionEvent[]): Label {
  let { cwd, title } = before;

  for (const event of events) {
    if (event.type === 'session_created' || event.type === 'workspace_moved') cwd = event.cwd;
    else if (event.type === 'title_changed') title = event.title;

    // A fork's own records may begin with a snapshot. One without a title keeps a placeholder.
    if (event.type === 'snapshot' && event.state) ({ cwd, title = title } = event.state);
  }

  if (cwd === before.cwd && title === before.title) return before;

  return title === undefined ? { cwd } : { cwd, title };
}

/** Takes pages newest first, and only as far as the latest folder and title. */
export async function latestLabel(
  pages: AsyncIterable<{ readonly events: readonly SessionEvent[] }>,
  unknown: Label,
): Promise<Label> {
  let cwd = '';
  let title: string | undefined;

  for await (const { events } of pages) {
    const earlier = labelAfter({ cwd: '' }, events);

    cwd ||= earlier.cwd;
    title ??= earlier.title;
    if (cwd && title !== undefined) break;
  }

  return { cwd: cwd || unknown.cwd, ...(title !== undefined && { title }) };
}

export function newestFirst(a: Position, b: Position): number {
  if (a.updatedAt !== b.updatedAt) return b.updatedAt - a.updatedAt;
  if (a.sessionId === b.sessionId) return 0;

  return a.sessionId < b.sessionId ? 1 : -1;
}

/** A cursor names a place in the order, so it stays good while sessions come and go. */
export function cursorAt({ updatedAt, sessionId }: Position): string {
  return `after:${updatedAt}:${sessionId}`;
}

export function positionOf(cursor: string): Position {
  const [, time, sessionId] = /^after:(-?\d{1,16}):([\w-]+)$/.exec(cursor) ?? [];

  if (sessionId === undefined) {
    throw new Failure(
      'invalid_input',
      'That cursor did not come from a listing of sessions. List them again without a cursor.',
    );
  }

  return { sessionId, updatedAt: Number(time) };
}

/** Tells which sessions come after the cursor. Without one, all do. */
export function isAfterCursor(cursor: string | undefined): (position: Position) => boolean {
  if (cursor === undefined) return () => true;

  const last = positionOf(cursor);

  return (position) => newestFirst(last, position) < 0;
}
