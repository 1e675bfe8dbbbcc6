import { abortable, Deferred } from '../../domain/base/async.js';
import type { FileLockPort } from '../../ports/file-lock.js';

/** Locks among the sessions of one process. */
export class MemoryFileLocks implements FileLockPort {
  private readonly held = new Map<string, Deferred>();

  async hold<T>(realPath: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    for (let other; (other = this.held.get(realPath));) await abortable(other.promise, signal);

    const released = new Deferred();
    this.held.set(realPath, released);

    try {
      return await work();
    } finally {
      this.held.delete(realPath);
      released.resolve();
    }
  }
}
