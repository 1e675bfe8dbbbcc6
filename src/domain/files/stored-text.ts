import type { Recorder } from '../events/recorder.js';
import { isFailure } from '../failure.js';
import { describeChange } from './file-change.js';
import { binaryFile } from './file-failures.js';
import { looksBinary } from './looks-binary.js';
import type { FileWorkspace } from './view-file.js';

export interface FileAccess {
  readonly workspace: FileWorkspace;
  readonly recorder: Recorder;
  readonly signal: AbortSignal;
}

/**
 * The text of a file that is about to be changed, or undefined if there is no such file. For a
 * missing one, some editors give empty text and some an error; the disk settles both.
 */
export async function readForChange(
  path: string,
  { workspace: { files, disk }, signal }: FileAccess,
): Promise<string | undefined> {
  const isAbsent = async (): Promise<boolean> => disk !== undefined && !(await disk.kindOf(path));

  try {
    const text = await files.read(path, signal);
    if (text !== undefined && looksBinary(text)) throw binaryFile(path);

    return text === '' && (await isAbsent()) ? undefined : text;
  } catch (error) {
    if (isFailure(error, 'editor_refused') && (await isAbsent())) return undefined;

    throw error;
  }
}

/** `unconfirmed`: the write was accepted, but reading the file does not show it. */
export type Landing = 'exact' | 'tidied' | 'unconfirmed';

/** Reads a written file back, and records what an editor changed in it so that undo knows. */
export async function confirmWrite(
  path: string,
  before: string | undefined,
  written: string,
  access: FileAccess,
): Promise<Landing> {
  const landed = await access.workspace.files.read(path, access.signal).catch(() => undefined);

  if (landed === written) return 'exact';
  if (landed === undefined || landed === (before ?? '')) return 'unconfirmed';

  const change = { ...describeChange(path, written, landed), role: 'tidied' } as const;
  await access.recorder.record([{ type: 'file_changed', change }]);

  return 'tidied';
}
