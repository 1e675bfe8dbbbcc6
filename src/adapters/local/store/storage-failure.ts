import { Failure, messageOf } from '../../../domain/base/failure.js';
import { codeOf } from '../files/disk-errors.js';

const NOT_ALLOWED = 'permission was denied. Check who owns it, or set BERTH_HOME to another folder';

const CAUSES: Readonly<Record<string, string>> = {
  ENOSPC: 'the disk is full. Free some space and try again',
  EDQUOT: 'the disk is full for this user. Free some space and try again',
  EFBIG: 'the file has reached the largest size allowed. Raise that limit or start a new session',
  EROFS: 'the disk is read-only. Make it writable, or set BERTH_HOME to another folder',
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
