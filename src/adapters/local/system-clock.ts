import type { ClockPort } from '../../ports/clock.js';

/** Node fires a longer timer at once. This is almost 25 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class SystemClock implements ClockPort {
  now(): number {
    return Date.now();
  }

  today(): string {
    const now = new Date();
    const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);

    return local.toISOString().slice(0, 10);
  }

  schedule(ms: number, callback: () => void): () => void {
    const timer = setTimeout(callback, Math.min(Math.max(ms, 0), LONGEST_TIMER_MS));

    return () => clearTimeout(timer);
  }

  yield(): Promise<void> {
    return new Promise((resolve) => setImmediate(resolve));
  }
}
