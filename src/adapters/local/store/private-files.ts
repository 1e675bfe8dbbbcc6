import { type FileHandle, mkdir, open, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { codeOf, ignoreMissing, NO_DESCRIPTOR } from '../files/disk-errors.js';

export const PRIVATE_FILE = 0o600;

let drafts = 0;

export async function makePrivateFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}

/**
 * Creates or replaces a file that only its user can read, whole or not at all. With `sync`, it
 * survives the machine's death; with `'bytes'`, once the caller has synced its folder.
 */
export async function writePrivateFile(
  path: string,
  data: string | Uint8Array,
  sync: boolean | 'bytes',
): Promise<void> {
  const draft = `${path}.${process.pid}-${(drafts += 1)}.tmp`;
  await makePrivateFolder(dirname(path));

  try {
    await writeFile(draft, data, { mode: PRIVATE_FILE, flush: sync !== false });
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }

  if (sync === true) await syncFolder(dirname(path));
}

/** A nearly full disk takes a part, and fails only on the rest. */
export async function writeAt(file: FileHandle, start: number, bytes: Buffer): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += (await file.write(bytes, done, bytes.length - done, start + done)).bytesWritten;
  }
}

/** Makes the names in a folder survive the machine's death. */
export async function syncFolder(path: string): Promise<void> {
  try {
    const folder = await open(path, 'r');

    await folder.sync().finally(() => folder.close());
  } catch {
    // Windows and some network file systems cannot sync a folder.
  }
}

/** A folder that is not there yet holds nothing. */
export async function namesIn(folder: string): Promise<readonly string[]> {
  return (await readdir(folder).catch(ignoreMissing)) ?? [];
}

const NOT_ALLOWED = 'permission was denied. Check who owns it, or set BERTH_HOME to another folder';

const CAUSES: Readonly<Record<string, string>> = {
  ENOSPC: 'the disk is full. Free some space and try again',
  EDQUOT: 'the disk is full for this user. Free some space and try again',
  EFBIG: 'the file has reached the largest size allowed. Raise that limit or start a new session',
  EROFS: 'the disk is read-only. Make it writable, or set BERTH_HOME to another folder',
  EMFILE: NO_DESCRIPTOR,
  ENFILE: NO_DESCRIPTOR,
  EACCES: NOT_ALLOWED,
  EPERM: NOT_ALLOWED,
};

/** `action` completes "Could not …". */
export function storageFailure(action: string, error: unknown): Failure {
  if (error instanceof Failure) return error;

  const code = codeOf(error);
  const known = CAUSES[code];
  const cause = known === undefined ? messageOf(error) : `${known} (${code})`;

  return new Failure('storage', `Could not ${action}: ${cause}.`, { cause: error });
}

/** Rejects with a `storageFailure` if the work fails. */
export async function inStorage<T>(action: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw storageFailure(action, error);
  }
}
