import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { threadPool } from '../thread-pool.js';

export const NO_DESCRIPTOR = 'too many files are open. Try again when some have been closed';

const CAUSES: Readonly<Record<string, string>> = {
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EROFS: 'the disk is read-only',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  EMFILE: NO_DESCRIPTOR,
  ENFILE: NO_DESCRIPTOR,
  ELOOP: 'it is a loop of symlinks',
  ENAMETOOLONG: 'the name is too long',
  ENOTDIR: 'a part of the path is a file, not a folder',
  EEXIST: 'a part of the path is a file, not a folder',
};

export function codeOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : '';
}

export function isAbsence(error: unknown): boolean {
  const code = codeOf(error);

  return code === 'ENOENT' || code === 'ENOTDIR';
}

export function lacksDescriptor(error: unknown): boolean {
  return CAUSES[codeOf(error)] === NO_DESCRIPTOR;
}

/** For `catch`: absence is an answer, and anything else is still an error. */
export function ignoreMissing(error: unknown): undefined {
  if (isAbsence(error)) return undefined;

  throw error;
}

/** Puts whatever the system says against `action` into words. */
export async function onDisk<T>(action: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Failure) throw error;

    const cause = CAUSES[codeOf(error)] ?? messageOf(error);

    throw new Failure('file_access', `Cannot ${action}: ${cause}.`, { cause: error });
  }
}

/** Undefined if nothing can be seen there. Rejects only if the disk does not answer. */
export function lookAt(path: string): Promise<Stats | undefined> {
  return threadPool.run(path, () => stat(path).catch(() => undefined));
}

/** The same for calls on one path, which fail if its disk hangs. */
export function onPath<T>(verb: string, path: string, work: () => Promise<T>): Promise<T> {
  return onDisk(`${verb} ${path}`, () => threadPool.run(path, work));
}
