import type { FileChange } from '../events/file-change.js';
import { isFailure } from '../failure.js';
import { digest } from '../text/digest.js';
import type { Direction } from './edit-history.js';
import { backwards, forwards, type Step } from './file-change.js';
import { asOnlyWriter } from './one-writer.js';
import { confirmWrite, readForChange, type FileAccess } from './stored-text.js';

interface Reversal {
  readonly path: string;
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

function isNoLongerText(error: unknown): boolean {
  return ['not_a_file', 'binary_file', 'file_too_large'].some((code) => isFailure(error, code));
}

/** Takes back or reapplies edits to one file, unless something else has changed it. */
export function revertFile(reversal: Reversal, access: FileAccess): Promise<ReversalOutcome> {
  return asOnlyWriter(access.workspace.files, reversal.path, async () => {
    try {
      return await revertText(reversal, await readForChange(reversal.path, access), access);
    } catch (error) {
      if (isNoLongerText(error)) return 'changed_since';

      throw error;
    }
  });
}

async function revertText(
  { path, direction, changes, tidyings }: Reversal,
  current: string | undefined,
  access: FileAccess,
): Promise<ReversalOutcome> {
  const isUndo = direction === 'undo';
  const isCreation = changes[0]?.beforeDigest === null;

  if (current === undefined && !isCreation) return 'changed_since';

  const steps = isUndo ? changes.map(backwards).reverse() : changes.map(forwards);
  const detours = tidyings.flatMap((tidying) => [forwards(tidying), backwards(tidying)]);
  const result = replay(current ?? '', steps, detours);

  if (typeof result === 'string') return result;
  if (isUndo && isCreation) return current === undefined ? 'already_so' : remove(path, access);
  if (result.text === current) return 'already_so';

  const encoding = changes[0]?.encoding;

  await access.workspace.files.write(path, result.text, access.signal, encoding);
  await confirmWrite(path, current, result.text, access);

  return 'restored';
}

/** Editors cannot delete, and go on showing a deleted file's text, so it is emptied first. */
async function remove(path: string, { workspace, signal }: FileAccess): Promise<ReversalOutcome> {
  const { files, disk } = workspace;

  await files.write(path, '', signal);
  if (!disk) return 'emptied';

  await disk.remove(await disk.realPath(path));

  return 'deleted';
}
