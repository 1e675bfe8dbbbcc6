import type { ClockPort } from '../../../ports/clock.js';
import type { Failure } from '../failure.js';
import { abortable, onAbort, reasonOf, withChildAbort } from './abort.js';

export function sleep(clock: ClockPort, ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const unschedule = clock.schedule(ms, () => {
      unlisten();
      resolve();
    });

    const unlisten = onAbort(signal, () => {
      unschedule();
      reject(reasonOf(signal));
    });
  });
}

interface Deadline {
  readonly clock: ClockPort;
  readonly ms: number;
  readonly signal: AbortSignal;
  readonly failure: () => Failure;
}

/** Aborts the work and stops waiting for it when the deadline passes or its signal aborts. */
export function withDeadline<T>(
  { clock, ms, signal, failure }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return withChildAbort(signal, async (child) => {
    const unschedule = clock.schedule(ms, () => child.abort(failure()));

    try {
      return await abortable(work(child.signal), child.signal);
    } finally {
      unschedule();
    }
  });
}

/** Waits until the work has succeeded or failed, but no longer than `ms`. */
export function waitAtMost(clock: ClockPort, ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const unschedule = clock.schedule(ms, resolve);

    const finish = (): void => {
      unschedule();
      resolve();
    };

    work.then(finish, finish);
  });
}
