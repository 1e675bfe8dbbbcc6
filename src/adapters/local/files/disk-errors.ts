import { Failure, messageOf } from '../../../domain/base/failure.js';

const CAUSES: Readonly<Record<string, string>> = {
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EROFS: 'the disk is read-only',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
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
