/** Runs tasks one at a time, in the order given. A failed task does not stop the next. */
export class Sequencer {
  private tail: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  get isIdle(): boolean {
    return this.waiting === 0;
  }

  run<T>(task: () => Promise<T> | T): Promise<T> {
    this.waiting += 1;

    const result = this.tail.then(task).finally(() => (this.waiting -= 1));
    this.tail = result.catch(() => undefined);

    return result;
  }
}

/** One `Sequencer` a key, kept only while it has work. */
export class KeyedSequencer {
  private readonly sequencers = new Map<string, Sequencer>();

  async run<T>(key: string, task: () => Promise<T> | T): Promise<T> {
    const sequencer = this.sequencers.get(key) ?? new Sequencer();
    this.sequencers.set(key, sequencer);

    try {
      return await sequencer.run(task);
    } finally {
      if (sequencer.isIdle && this.sequencers.get(key) === sequencer) this.sequencers.delete(key);
    }
  }
}
