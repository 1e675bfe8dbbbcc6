import type { ClockPort } from '../../ports/clock.js';

/** Node fires a longer timer at once. This is almost 25 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class SystemClock implements ClockPort {
  now(): number {
    return Date.now();
  }

  today(): string {
    const now = new Date();
    const twoDigits = (value: number): string => String(value).padStart(2, '0');

    return `${now.getFullYear()}-${twoDigits(now.getMonth() + 1)}-${twoDigits(now.getDate())}`;
  }

  schedule(ms: number, callback: () => void): () => void {
    const timer = setTimeout(callback, Math.min(Math.max(ms, 0), LONGEST_TIMER_MS));

    return () => clearTimeout(timer);
  }

  yield(): Promise<void> {
    return new Promise((resolve) => setImmediate(resolve));
  }
}
