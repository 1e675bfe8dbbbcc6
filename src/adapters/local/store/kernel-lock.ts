import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { codeOf } from '../files/disk-errors.js';
import { makePrivateFolder, PRIVATE_FILE } from './private-files.js';

const PACKAGE = 'fs-native-extensions';
const PID_WIDTH = 16;

/** When another holds the lock, the addon throws and its package returns false. */
interface LockAddon {
  tryLock(fd: number, offset: number, length: number, exclusive: true): boolean | undefined;
}

function isLockAddon(value: unknown): value is LockAddon {
  return typeof value === 'object' && value !== null && 'tryLock' in value;
}

/** Goes straight to the prebuilt addon, since the package's own loader takes some 17 ms. */
function requireAddon(): unknown {
  const load = createRequire(import.meta.url);

  try {
    const prebuilds = join(dirname(load.resolve(PACKAGE)), 'prebuilds');

    return load(join(prebuilds, `${process.platform}-${process.arch}`, `${PACKAGE}.node`));
  } catch {
    return load(PACKAGE);
  }
}

function loadAddon(): LockAddon {
  try {
    const addon = requireAddon();
    if (!isLockAddon(addon)) throw new Error('it has no tryLock');

    return addon;
  } catch (error) {
    throw new Failure(
      'storage',
      `Berth locks its files with ${PACKAGE}, which did not load: ${messageOf(error)}. Install Berth again. On Linux it needs glibc.`,
      { cause: error },
    );
  }
}

let addon: LockAddon | undefined;

/** Locks an open file until it is closed. On Windows, `offset` is a byte that nobody will read. */
export function tryLock(fd: number, offset = PID_WIDTH): boolean {
  // Windows forbids reading what is locked, so there the lock is on one byte only.
  const [start, length] = process.platform === 'win32' ? [offset, 1] : [0, 0];

  addon ??= loadAddon();

  try {
    return addon.tryLock(fd, start, length, true) !== false;
  } catch (error) {
    if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'EBUSY') return false;
    throw error;
  }
}

/** An exclusive lock on a file, which the kernel releases when its process dies. */
export class KernelLock {
  private constructor(private fd: number | undefined) {}

  /** Undefined if it is held, also by this process. */
  static tryAcquire(path: string): KernelLock | undefined {
    makePrivateFolder(dirname(path));
    const fd = openSync(path, constants.O_RDWR | constants.O_CREAT, PRIVATE_FILE);
    let isHeld = false;

    try {
      isHeld = tryLock(fd);
    } finally {
      if (!isHeld) closeSync(fd);
    }

    if (!isHeld) return undefined;

    try {
      writeSync(fd, String(process.pid).padEnd(PID_WIDTH), 0);
    } catch {
      // The pid only improves a message, and a full disk must not keep a session from loading.
    }

    return new KernelLock(fd);
  }

  /** The pid of the last process to hold the lock. */
  static holderOf(path: string): number | undefined {
    try {
      const pid = Number.parseInt(readFileSync(path, 'utf8'), 10);

      return pid > 0 ? pid : undefined;
    } catch {
      return undefined;
    }
  }

  release(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }
}
