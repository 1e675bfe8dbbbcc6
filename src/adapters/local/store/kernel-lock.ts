import { close, constants, open, write } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { waitForLock } from '../../../domain/runtime/ownership.js';
import { codeOf } from '../files/disk-errors.js';
import { SystemClock } from '../system-clock.js';
import { makePrivateFolder, PRIVATE_FILE, storageFailure } from './private-files.js';

const PID_WIDTH = 16;

function notLoaded(error: unknown): never {
  throw new Failure(
    'storage',
    `Berth locks its files with fs-native-extensions, which did not load: ${messageOf(error)}. Install Berth again. On Linux it needs glibc.`,
    { cause: error },
  );
}

/** Locks an open file until it is closed. On Windows, `offset` is a byte that nobody will read. */
export async function tryLock(fd: number, offset = PID_WIDTH): Promise<boolean> {
  const { default: extensions } = await import('fs-native-extensions').catch(notLoaded);

  // Windows forbids reading what is locked, so there the lock is on one byte only.
  const [start, length] = process.platform === 'win32' ? [offset, 1] : [0, 0];

  try {
    return extensions.tryLock(fd, start, length);
  } catch (error) {
    if (codeOf(error) === 'EBUSY') return false;
    throw error;
  }
}

/** An exclusive lock on a file, which the kernel releases when its process dies. */
export class KernelLock {
  /** A bare descriptor, since a `FileHandle` closes when nothing refers to it any more. */
  private constructor(private fd: number | undefined) {}

  /** Undefined if it is held, also by this process. */
  static async tryAcquire(path: string): Promise<KernelLock | undefined> {
    await makePrivateFolder(dirname(path));

    const fd = await promisify(open)(path, constants.O_RDWR | constants.O_CREAT, PRIVATE_FILE);
    let isHeld = false;

    try {
      isHeld = await tryLock(fd);
    } finally {
      if (!isHeld) await promisify(close)(fd);
    }

    if (!isHeld) return undefined;

    // The pid only improves a message, and a full disk must not keep a session from loading.
    await promisify(write)(fd, String(process.pid).padEnd(PID_WIDTH), 0).catch(() => undefined);

    return new KernelLock(fd);
  }

  /** The pid of the last process to hold the lock. */
  static async holderOf(path: string): Promise<number | undefined> {
    const pid = Number.parseInt(await readFile(path, 'utf8').catch(() => ''), 10);

    return pid > 0 ? pid : undefined;
  }

  async release(): Promise<void> {
    const { fd } = this;
    this.fd = undefined;

    if (fd !== undefined) await promisify(close)(fd);
  }
}

/** Each holder needs some milliseconds, so only one that is stuck takes this long. */
const FILE_WAIT_MS = 10_000;

/** Reads and changes a file in Berth's home while no other process does. */
export async function withLock<T>(path: string, change: () => Promise<T>): Promise<T> {
  // No session's id has a dot, so the name is never that of a session's lock.
  const lockPath = join(dirname(path), 'locks', `${basename(path)}.file.lock`);
  const acquire = (): Promise<KernelLock | undefined> => KernelLock.tryAcquire(lockPath);
  let lock: KernelLock | undefined;

  try {
    lock = await waitForLock(
      acquire,
      new SystemClock(),
      FILE_WAIT_MS,
      new AbortController().signal,
    );
    if (lock) return await change();
  } catch (error) {
    throw storageFailure(`change ${path}`, error);
  } finally {
    await lock?.release();
  }

  throw new Failure('storage', `Another Berth process is changing ${path}. Try again.`, {
    retryable: true,
  });
}
