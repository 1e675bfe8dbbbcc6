import type { LocalDiskPort } from '../../../ports/local-disk.js';
import type { SessionEvent, StoredEvent } from '../../base/events/session-event.js';
import { messageOf } from '../../base/failure.js';
import { code } from '../../base/text/format.js';
import { displayPath } from '../paths.js';
import type { FileAccess } from '../text-file.js';
import { EditHistory, type Direction, type PastEdit } from './edit-history.js';
import { revertFile, type ReversalOutcome } from './revert-file.js';

const OUTCOMES: Readonly<Record<ReversalOutcome, string>> = {
  restored: 'restored',
  deleted: 'deleted',
  emptied: 'emptied, since it cannot be deleted through the editor',
  already_so: 'needed no change',
  changed_since: 'left alone, because it has changed since',
  not_recoverable: 'left alone, because its text held a secret, which is never stored',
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

interface EditedFile {
  readonly path: string;
  readonly realPath: string;
  readonly edits: PastEdit[];
}

/** Groups edits by the file that they changed, which symlinks can give several paths. */
async function byFile(
  edits: readonly PastEdit[],
  disk: LocalDiskPort | undefined,
): Promise<EditedFile[]> {
  const groups = new Map<string, EditedFile>();

  for (const edit of edits) {
    const { path } = edit.change;
    const realPath = (await disk?.realPath(path).catch(() => undefined)) ?? path;
    const group = groups.get(realPath) ?? { path, realPath, edits: [] };

    group.edits.push(edit);
    groups.set(realPath, group);
  }

  return [...groups.values()];
}

/** Undoes or redoes one turn's edits and tells the model. Resolves to a report for the user. */
export async function revertTurn(
  direction: Direction,
  context: FileAccess & { readonly events: readonly StoredEvent[] },
): Promise<string> {
  const { nothing, heading, note } = WORDING[direction];
  const history = new EditHistory(context.events);
  const files = await byFile(history.next(direction), context.workspace.disk);
  if (files.length === 0) return nothing;

  const { recorder } = context;
  const { tidyings } = history;
  const settled: number[] = [];
  const lines: string[] = [];

  // On record first, so that the next load can report it if this process dies.
  const pending = files.map(({ path }) => displayPath(context.workspace.cwd, path));
  await recorder.record([{ type: 'changes_reverted', direction, changes: [], pending }], {
    sync: true,
  });

  for (const { path, realPath, edits } of files) {
    const name = code(displayPath(context.workspace.cwd, path));
    const changes = edits.map(({ change }) => change);

    try {
      context.signal.throwIfAborted();

      const outcome = await revertFile({ path, realPath, direction, changes, tidyings }, context);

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

  await recorder.record(events, { sync: true });

  return `${heading}\n\n${list}\n\nWhat commands did is not covered.`;
}
