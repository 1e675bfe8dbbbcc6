import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ignoreMissing } from '../files/disk-errors.js';

export const PRIVATE_FILE = 0o600;

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/**
 * Creates or replaces a file that only its user can read, whole or not at all. With `sync`, it
 * survives the machine's death.
 */
export function writePrivateFile(path: string, data: string | Uint8Array, sync: boolean): void {
  const draft = `${path}.${process.pid}.tmp`;
  makePrivateFolder(dirname(path));

  try {
    writeFileSync(draft, data, { mode: PRIVATE_FILE, flush: sync });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }

  if (sync) syncFolder(dirname(path));
}

/** Makes the names in a folder survive the machine's death. */
export function syncFolder(path: string): void {
  let fd: number | undefined;

  try {
    fd = openSync(path, 'r');
    fsyncSync(fd);
  } catch {
    // Windows and some network file systems cannot sync a folder.
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** A folder that is not there yet holds nothing. */
export async function namesIn(folder: string): Promise<readonly string[]> {
  return (await readdir(folder).catch(ignoreMissing)) ?? [];
}
