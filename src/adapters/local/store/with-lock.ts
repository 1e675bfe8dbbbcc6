import { basename, dirname, join } from 'node:path';
import { Failure } from '../../../domain/base/failure.js';
import { waitForLock } from '../../../domain/runtime/ownership.js';
import { SystemClock } from '../system-clock.js';
import { KernelLock } from './kernel-lock.js';
import { storageFailure } from './storage-failure.js';

/** Each holder needs some milliseconds, so only one that is stuck takes this long. */
const WAIT_MS = 10_000;

/** Reads and changes a file in Berth's home while no other process does. */
export async function withLock<T>(path: string, change: () => T): Promise<T> {
  // No session's id has a dot, so the name is never that of a session's lock.
  const lockPath = join(dirname(path), 'locks', `${basename(path)}.file.lock`);
  const acquire = (): KernelLock | undefined => KernelLock.tryAcquire(lockPath);
  let lock: KernelLock | undefined;

  try {
    lock = await waitForLock(acquire, new SystemClock(), WAIT_MS, new AbortController().signal);
    if (lock) return change();
  } catch (error) {
    throw storageFailure(`change ${path}`, error);
  } finally {
    lock?.release();
  }

  throw new Failure('storage', `Another Berth process is changing ${path}. Try again.`, {
    retryable: true,
  });
}
