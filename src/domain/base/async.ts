import type { ClockPort } from '../../ports/clock.js';
import { Failure } from './failure.js';

export function cancelled(): Failure {
  return new Failure('cancelled', 'The work was cancelled.');
}

/** Why a signal aborted, as a typed failure. */
export function reasonOf(signal: AbortSignal): Failure {
  return signal.reason instanceof Failure ? signal.reason : cancelled();
}

/** They count as one: Node warns of a leak at a signal's eleventh, which parallel calls reach. */
class Listeners extends Set<() => void> {
  readonly callAll = (): void => this.forEach((listener) => listener());
}

const listenersOf = new WeakMap<AbortSignal, Listeners>();

/** Calls the listener on abort, at once if that has happened. Returns how to stop listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) {
    listener();

    return () => undefined;
  }

  const listeners = listenersOf.get(signal) ?? new Listeners();

  listenersOf.set(signal, listeners.add(listener));
  if (listeners.size === 1) signal.addEventListener('abort', listeners.callAll, { once: true });

  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener('abort', listeners.callAll);
  };
}

/** Stops waiting on abort. The work itself goes on, and its outcome is then ignored. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const unlisten = onAbort(signal, () => reject(reasonOf(signal)));

    work.finally(unlisten).then(resolve, reject);
  });
}

/** Runs work under a controller of its own, which also aborts when the parent does. */
export async function withChildAbort<T>(
  parent: AbortSignal,
  work: (child: AbortController) => Promise<T>,
): Promise<T> {
  const child = new AbortController();
  const unlisten = onAbort(parent, () => child.abort(parent.reason));

  try {
    return await work(child);
  } finally {
    unlisten();
  }
}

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

/** A promise that is settled from outside. Nobody has to be waiting when it is rejected. */
export class Deferred<T = void> {
  readonly promise: Promise<T>;
  resolve!: (value: T) => void;
  reject!: (reason: unknown) => void;

  constructor() {
    this.promise = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    this.promise.catch(() => undefined);
  }
}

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

  /** For work that its caller awaits as well. */
  track<T>(work: Promise<T>): Promise<T> {
    this.add(work);

    return work;
  }

  /** Resolves when all has succeeded or failed, what is added meanwhile included. */
  async ended(): Promise<void> {
    while (this.running.size > 0) await Promise.allSettled(this.running);
  }
}

export type Step = () => unknown;

/** Runs every step in order, also after one has failed, then throws the first failure. */
export async function runAll(steps: readonly Step[]): Promise<void> {
  const failures: unknown[] = [];

  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      failures.push(error);
    }
  }

  if (failures.length > 0) throw failures[0];
}
