import type { ClockPort } from '../../ports/clock.js';

interface Timer {
  readonly dueAt: number;
  readonly callback: () => void;
}

/** A clock that moves only when it is told to. */
export class FakeClock implements ClockPort {
  private readonly timers = new Set<Timer>();

  constructor(private time: number = Date.UTC(2030, 0, 1)) {}

  get pendingTimers(): number {
    return this.timers.size;
  }

  now(): number {
    return this.time;
  }

  today(): string {
    return new Date(this.time).toISOString().slice(0, 10);
  }

  schedule(ms: number, callback: () => void): () => void {
    const timer = { dueAt: this.time + ms, callback };
    this.timers.add(timer);

    return () => void this.timers.delete(timer);
  }

  yield(): Promise<void> {
    return this.settle();
  }

  /** Lets everything run that waits only for other promises. */
  settle(): Promise<void> {
    return new Promise((resolve) => setImmediate(resolve));
  }

  /** Moves time on, firing timers in order and letting the work of each run. */
  async advance(ms: number): Promise<void> {
    const end = this.time + ms;
    await this.settle();

    for (let timer = this.earliest(); timer && timer.dueAt <= end; timer = this.earliest()) {
      this.timers.delete(timer);
      this.time = Math.max(this.time, timer.dueAt);
      timer.callback();
      await this.settle();
    }

    this.time = Math.max(this.time, end);
  }

  private earliest(): Timer | undefined {
    let earliest: Timer | undefined;

    for (const timer of this.timers) {
      if (!earliest || timer.dueAt < earliest.dueAt) earliest = timer;
    }

    return earliest;
  }
}
