import type { LocalDiskPort } from '../../ports/local-disk.js';
import type { FileChange } from '../base/events/file-change.js';
import type { SessionEvent, StoredEvent } from '../base/events/session-event.js';
import { isFailure, messageOf } from '../base/failure.js';
import { digest } from '../base/text/digest.js';
import { code } from '../base/text/format.js';
import { backwards, forwards, type Step } from './file-change.js';
import { displayPath } from './paths.js';
import { type FileAccess, TextFile } from './text-file.js';

type Direction = 'undo' | 'redo';

interface PastEdit {
  readonly seq: number;
  readonly change: FileChange;
  readonly turn: number;
  /** When it was undone, if it still is. */
  undoneAt?: number;
}

/** What the transcript says can be undone and redone. */
class UndoStack {
  /** What editors have made of the texts that were written. */
  readonly tidyings: FileChange[] = [];

  private entries: PastEdit[] = [];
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

interface Reversal {
  readonly path: string;
  readonly realPath: string;
  readonly direction: Direction;
  /** One turn's edits of the file, oldest first. */
  readonly changes: readonly FileChange[];
  readonly tidyings: readonly FileChange[];
}

type ReversalOutcome =
  'restored' | 'deleted' | 'emptied' | 'already_so' | 'changed_since' | 'not_recoverable';

type Replay = { readonly text: string } | 'changed_since' | 'not_recoverable';

/** `text` in the form that has this digest: as it is, or before or after an editor tidied it. */
function aligned(text: string, wanted: string, tidySteps: readonly Step[]): string | undefined {
  const actual = digest(text);
  if (actual === wanted) return text;

  return tidySteps.find(({ from, to }) => from === actual && to === wanted)?.apply(text);
}

function replay(current: string, steps: readonly Step[], tidySteps: readonly Step[]): Replay {
  let text = current;

  for (const step of steps) {
    const start = aligned(text, step.from, tidySteps);

    if (start !== undefined) {
      const result = step.apply(start);
      if (result === undefined) return 'not_recoverable';

      text = result;
    } else if (aligned(text, step.to, tidySteps) === undefined) {
      // A file that is already at the far side of a step was cut off before that write took effect.
      return digest(current) === steps.at(-1)?.to ? { text: current } : 'changed_since';
    }
  }

  return { text };
}

function showsChange(error: unknown): boolean {
  const codes = ['file_changed', 'not_a_file', 'binary_file', 'file_too_large'];

  return codes.some((code) => isFailure(error, code));
}

/** Each change describes the text as it was decoded then, which naming an encoding alters. */
function byEncoding(changes: readonly FileChange[]): FileChange[][] {
  const runs: FileChange[][] = [];

  for (const change of changes) {
    const last = runs.at(-1);

    if (last && last[0]?.encoding === change.encoding) last.push(change);
    else runs.push([change]);
  }

  return runs;
}

/** Takes back or reapplies edits to one file, unless something else has changed it. */
async function revertFile(reversal: Reversal, access: FileAccess): Promise<ReversalOutcome> {
  const { path, realPath, direction } = reversal;
  const runs = byEncoding(reversal.changes);
  let outcome: ReversalOutcome = 'already_so';

  for (const changes of direction === 'undo' ? runs.reverse() : runs) {
    const file = new TextFile(path, realPath, changes[0]?.encoding, access);

    try {
      outcome = await file.hold(() => revertText(file, { ...reversal, changes }, access));
    } catch (error) {
      if (showsChange(error)) return 'changed_since';

      throw error;
    }
  }

  return outcome;
}

async function revertText(
  file: TextFile,
  { direction, changes, tidyings }: Reversal,
  { workspace: { disk } }: FileAccess,
): Promise<ReversalOutcome> {
  const current = await file.read();
  const isUndo = direction === 'undo';
  const isCreation = changes[0]?.beforeDigest === null;

  if (current === undefined && !isCreation) return 'changed_since';

  const steps = isUndo ? changes.map(backwards).reverse() : changes.map(forwards);
  const tidySteps = tidyings.flatMap((tidying) => [forwards(tidying), backwards(tidying)]);
  const result = replay(current ?? '', steps, tidySteps);
  const deletes = isUndo && isCreation;

  if (typeof result === 'string') return result;
  if (current === (deletes ? undefined : result.text)) return 'already_so';

  // Editors cannot delete, and go on showing a deleted file's text, so it is emptied first.
  const written = await file.replace(current, deletes ? '' : result.text);

  if (!deletes) return 'restored';
  if (written.type === 'changed') return 'changed_since';
  if (!disk) return 'emptied';

  await disk.remove(file.realPath);

  return 'deleted';
}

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
  const stack = new UndoStack(context.events);
  const files = await byFile(stack.next(direction), context.workspace.disk);
  if (files.length === 0) return nothing;

  const { recorder } = context;
  const { tidyings } = stack;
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
