/** Work that nobody awaits directly, kept so that its owner can wait for it before going on. */
export class WorkInProgress {
  private readonly running = new Set<Promise<unknown>>();

  get isEmpty(): boolean {
    return this.running.size === 0;
  }

  add(work: Promise<unknown>): void {
    const forget = (): boolean => this.running.delete(work);

    this.running.add(work);
    work.then(forget, forget);
  }

  /** Resolves when all has succeeded or failed, what is added meanwhile included. */
  async ended(): Promise<void> {
    while (this.running.size > 0) await Promise.allSettled(this.running);
  }
}
