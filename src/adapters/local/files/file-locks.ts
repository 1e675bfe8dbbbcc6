import { constants, type FileHandle, open, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { sleep } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import { digest } from '../../../domain/base/text/digest.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { FileLockPort } from '../../../ports/file-lock.js';
import { tryLock } from '../store/kernel-lock.js';
import { makePrivateFolder, PRIVATE_FILE } from '../store/private-files.js';
import { codeOf, ignoreMissing, onDisk } from './disk-errors.js';

const RETRY_MS = 5;

/** Longer than an editor may take over a write, so only a process that is stopped holds on so. */
const LONGEST_WAIT_MS = 120_000;

/** No file is this long, so locking this byte keeps nobody from reading. */
export const BEYOND_THE_END = 2 ** 50;

/** The name of a file of Berth's own that stands for one of the user's. Many disks ignore case. */
export function nameFor(realPath: string): string {
  return digest(realPath.normalize().toLowerCase());
}

/** A private file under a kernel lock, which exists only while it is held or after a crash. */
export class HeldFile {
  private constructor(
    private readonly path: string,
    readonly handle: FileHandle,
  ) {}

  /** Undefined if another holds it. */
  static async tryHold(path: string): Promise<HeldFile | undefined> {
    await makePrivateFolder(dirname(path));

    const handle = await open(path, constants.O_RDWR | constants.O_CREAT, PRIVATE_FILE).catch(
      (error: unknown) => {
        // That is how Windows says that the last holder is deleting it.
        if (process.platform !== 'win32' || codeOf(error) !== 'EPERM') throw error;
      },
    );
    if (!handle) return undefined;

    let isHeld = false;

    try {
      // The last holder may have removed it between the opening and the locking.
      isHeld = (await tryLock(handle.fd, BEYOND_THE_END)) && (await isStillAt(path, handle));

      return isHeld ? new HeldFile(path, handle) : undefined;
    } finally {
      if (!isHeld) await handle.close();
    }
  }

  static async hold(path: string, clock: ClockPort, signal: AbortSignal): Promise<HeldFile> {
    for (let waited = 0; waited < LONGEST_WAIT_MS; waited += RETRY_MS) {
      const held = await HeldFile.tryHold(path);
      if (held) return held;

      await sleep(clock, RETRY_MS, signal);
    }

    throw new Failure(
      'timeout',
      'Another Berth process is still writing this file. Try again later.',
    );
  }

  async remove(): Promise<void> {
    await rm(this.path, { force: true }).catch(() => undefined);
    await this.handle.close();
  }
}

export async function isStillAt(path: string, handle: FileHandle): Promise<boolean> {
  const [named, opened] = await Promise.all([
    stat(path, { bigint: true }).catch(ignoreMissing),
    handle.stat({ bigint: true }),
  ]);

  return named?.ino === opened.ino;
}

/** Locks among all the processes that have this home. */
export class FileLocks implements FileLockPort {
  constructor(
    private readonly home: string,
    private readonly clock: ClockPort,
  ) {}

  async hold<T>(realPath: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const path = join(this.home, 'locks', `${nameFor(realPath)}.file`);
    const held = await onDisk(`make the lock ${path}`, () =>
      HeldFile.hold(path, this.clock, signal),
    );

    try {
      return await work();
    } finally {
      await held.remove();
    }
  }
}
