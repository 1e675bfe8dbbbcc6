import { Failure } from '../failure.js';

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
