import type { SessionEvent, StoredEvent } from '../events/session-event.js';
import { messageOf } from '../failure.js';
import { code } from '../text/markdown.js';
import { displayPath } from '../workspace/paths.js';
import { EditHistory, type Direction, type PastEdit } from './edit-history.js';
import { revertFile, type ReversalOutcome } from './revert-file.js';
import type { FileAccess } from './stored-text.js';

const OUTCOMES: Readonly<Record<ReversalOutcome, string>> = {
  restored: 'restored',
  deleted: 'deleted',
  emptied: 'emptied, since it cannot be deleted through the editor',
  already_so: 'needed no change',
  changed_since: 'left alone, because it has changed since',
  not_recoverable: 'left alone, because its text held a provider key, which is never stored',
};

const WORDING = {
  undo: {
    nothing: 'There are no file edits to undo.',
    heading: 'Undo of the last turn that edited files:',
    note: 'The user ran /undo to take back the file edits of your last turn that made any.',
  },
  redo: {
    nothing: 'There is nothing to redo.',
    heading: 'Redo of the edits that were last undone:',
    note: 'The user ran /redo to apply again the file edits that were last undone.',
  },
} as const;

function byPath(edits: readonly PastEdit[]): Map<string, PastEdit[]> {
  const groups = new Map<string, PastEdit[]>();

  for (const edit of edits) {
    const group = groups.get(edit.change.path) ?? [];

    group.push(edit);
    groups.set(edit.change.path, group);
  }

  return groups;
}

/** Undoes or redoes one turn's edits and tells the model. Resolves to a report for the user. */
export async function revertTurn(
  direction: Direction,
  context: FileAccess & { readonly events: readonly StoredEvent[] },
): Promise<string> {
  const { nothing, heading, note } = WORDING[direction];
  const history = new EditHistory(context.events);
  const files = [...byPath(history.next(direction))];
  if (files.length === 0) return nothing;

  const settled: number[] = [];
  const lines: string[] = [];

  // Two paths may name one file, so the last one edited is the first undone.
  for (const [path, edits] of direction === 'undo' ? files.reverse() : files) {
    if (context.signal.aborted) break;

    const name = code(displayPath(context.workspace.cwd, path));
    const changes = edits.map(({ change }) => change);
    const tidyings = history.tidyingsOf(path);

    try {
      const outcome = await revertFile({ path, direction, changes, tidyings }, context);

      settled.push(...edits.map(({ seq }) => seq));
      lines.push(`- ${name}: ${OUTCOMES[outcome]}`);
    } catch (error) {
      lines.push(
        `- ${name}: failed, and /${direction} will try it again: ${code(messageOf(error))}`,
      );
    }
  }

  const list = lines.join('\n');
  const events: SessionEvent[] = [
    { type: 'changes_reverted', direction, changes: settled },
    { type: 'context_note', text: `${note} Read these files before editing them again.\n${list}` },
  ];

  if (settled.length > 0) await context.recorder.record(events, { sync: true });

  return `${heading}\n\n${list}\n\nWhat commands did is not covered.`;
}
