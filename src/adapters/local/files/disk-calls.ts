import {
  close,
  closeSync,
  open,
  openSync,
  read,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { promisify } from 'node:util';
import { MIB } from '../../../domain/base/limits.js';
import { QuickCalls } from '../quick-calls.js';
import { ignoreMissing } from './disk-errors.js';

/** Past this, reading goes to the thread pool, so that a long job lets a cancel through. */
const DIRECT_READ_BYTES = MIB;

/** The system calls that reading a file takes. */
export class DiskCalls {
  private readonly quick = new QuickCalls();

  /** Undefined if nothing is there. */
  stat(path: string): Promise<Stats | undefined> {
    return this.quick
      .run(
        () => statSync(path, { throwIfNoEntry: false }),
        () => stat(path),
      )
      .catch(ignoreMissing);
  }

  realPath(path: string): Promise<string> {
    return this.quick.run(
      () => realpathSync.native(path),
      () => realpath(path),
    );
  }

  open(path: string, flags: number): Promise<number> {
    return this.quick.run(
      () => openSync(path, flags),
      () => promisify(open)(path, flags),
    );
  }

  /** Resolves to the number of bytes read. */
  read(fd: number, buffer: Buffer, position: number): Promise<number> {
    const inPool = async (): Promise<number> =>
      (await promisify(read)(fd, buffer, 0, buffer.length, position)).bytesRead;

    if (position + buffer.length > DIRECT_READ_BYTES) return inPool();

    return this.quick.run(() => readSync(fd, buffer, 0, buffer.length, position), inPool);
  }

  close(fd: number): Promise<void> {
    return this.quick.run(
      () => closeSync(fd),
      () => promisify(close)(fd),
    );
  }
}
