import type { FileChange } from '../../base/events/file-change.js';
import { isFailure } from '../../base/failure.js';
import { digest } from '../../base/text/digest.js';
import { backwards, forwards, type Step } from '../file-change.js';
import { type FileAccess, TextFile } from '../text-file.js';
import type { Direction } from './edit-history.js';

interface Reversal {
  readonly path: string;
  readonly realPath: string;
  readonly direction: Direction;
  /** One turn's edits of the file, oldest first. */
  readonly changes: readonly FileChange[];
  readonly tidyings: readonly FileChange[];
}

export type ReversalOutcome =
  'restored' | 'deleted' | 'emptied' | 'already_so' | 'changed_since' | 'not_recoverable';

type Replay = { readonly text: string } | 'changed_since' | 'not_recoverable';

/** `text` in the form that has this digest: as it is, or before or after an editor tidied it. */
function aligned(text: string, wanted: string, detours: readonly Step[]): string | undefined {
  const actual = digest(text);
  if (actual === wanted) return text;

  return detours.find(({ from, to }) => from === actual && to === wanted)?.apply(text);
}

function replay(current: string, steps: readonly Step[], detours: readonly Step[]): Replay {
  let text = current;

  for (const step of steps) {
    const start = aligned(text, step.from, detours);

    if (start !== undefined) {
      const result = step.apply(start);
      if (result === undefined) return 'not_recoverable';

      text = result;
    } else if (aligned(text, step.to, detours) === undefined) {
      // A file that is already at the far side of a step was cut off before that write landed.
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
export async function revertFile(reversal: Reversal, access: FileAccess): Promise<ReversalOutcome> {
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
  const detours = tidyings.flatMap((tidying) => [forwards(tidying), backwards(tidying)]);
  const result = replay(current ?? '', steps, detours);
  const deletes = isUndo && isCreation;

  if (typeof result === 'string') return result;
  if (current === (deletes ? undefined : result.text)) return 'already_so';

  // Editors cannot delete, and go on showing a deleted file's text, so it is emptied first.
  const landing = await file.replace(current, deletes ? '' : result.text);

  if (!deletes) return 'restored';
  if (landing.type === 'changed') return 'changed_since';
  if (!disk) return 'emptied';

  await disk.remove(file.realPath);

  return 'deleted';
}
