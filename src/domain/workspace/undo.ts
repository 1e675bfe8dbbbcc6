import type { LocalDiskPort } from '../../ports/local-disk.js';
import type { FileChange } from '../base/events/file-change.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { isFailure, messageOf } from '../base/failure.js';
import { digest } from '../base/text/digest.js';
import { code } from '../base/text/format.js';
import { backwards, forwards, type Step } from './file-change.js';
import { displayPath } from './paths.js';
import { type FileAccess, TextFile } from './text-file.js';
import type { PastChange, Reversal } from './timeline.js';

type Direction = 'undo' | 'redo';

interface FileReversal {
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
async function revertFile(reversal: FileReversal, access: FileAccess): Promise<ReversalOutcome> {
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
  { direction, changes, tidyings }: FileReversal,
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

interface EditedFile {
  readonly path: string;
  readonly realPath: string;
  readonly edits: PastChange[];
}

/** Groups edits by the file that they changed, which symlinks can give several paths. */
async function byFile(
  edits: readonly PastChange[],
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

export interface Reverted {
  /** One line of Markdown for each file. Empty if there was nothing to do. */
  readonly report: string;
  /** `exact`: every file is as was wanted. `partial`: some were left. `failed`: try again. */
  readonly result: 'exact' | 'partial' | 'failed';
  /** They say how it went, and are the caller's to store. */
  readonly events: readonly SessionEvent[];
}

/** Carries a reversal out. `rewind` is the command that does it, unless that is a plain undo or redo. */
export async function revertFiles(
  reversal: Reversal,
  access: FileAccess,
  rewind?: string,
): Promise<Reverted> {
  const { workspace, recorder, signal } = access;
  const { tidyings } = reversal;
  const events: SessionEvent[] = [];
  const lines: string[] = [];
  const outcomes = new Set<ReversalOutcome | 'failed'>();

  for (const direction of ['undo', 'redo'] as const) {
    const files = await byFile(reversal[direction], workspace.disk);
    if (files.length === 0) continue;

    const settled: number[] = [];
    const event = { type: 'changes_reverted', direction, rewind } as const;

    // On record first, so that the next load can report it if this process dies.
    const pending = files.map(({ path }) => displayPath(workspace.cwd, path));
    await recorder.record([...events.splice(0), { ...event, changes: [], pending }], {
      sync: true,
    });

    for (const { path, realPath, edits } of files) {
      const name = code(displayPath(workspace.cwd, path));
      const changes = edits.map(({ change }) => change);

      try {
        signal.throwIfAborted();

        const outcome = await revertFile({ path, realPath, direction, changes, tidyings }, access);

        outcomes.add(outcome);
        settled.push(...edits.map(({ seq }) => seq));
        lines.push(`- ${name}: ${OUTCOMES[outcome]}`);
      } catch (error) {
        const command = rewind ?? `/${direction}`;

        outcomes.add('failed');
        lines.push(
          `- ${name}: failed, and ${command} will try it again: ${code(messageOf(error))}`,
        );
      }
    }

    events.push({ ...event, changes: settled });
  }

  const isExact = [...outcomes].every((each) =>
    ['restored', 'deleted', 'already_so'].includes(each),
  );
  const result = outcomes.has('failed') ? 'failed' : isExact ? 'exact' : 'partial';

  return { report: lines.join('\n'), result, events };
}
