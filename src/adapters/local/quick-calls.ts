/** A call that takes longer than this is worth the round trip to the thread pool. */
const QUICK_MS = 3;

/**
 * Makes small disk calls directly while the disk is fast, since a trip to the thread pool costs
 * several times what they do. After a slow one it uses the pool, so a slow disk stalls nothing else.
 */
export class QuickCalls {
  private isQuick = true;

  constructor(private readonly now: () => number = Date.now) {}

  async run<T>(directly: () => T, inPool: () => Promise<T>): Promise<T> {
    const start = this.now();

    try {
      return this.isQuick ? directly() : await inPool();
    } finally {
      this.isQuick = this.now() - start <= QUICK_MS;
    }
  }
}
