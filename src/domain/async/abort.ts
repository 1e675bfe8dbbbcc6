import { Failure } from '../failure.js';

export function cancelled(): Failure {
  return new Failure('cancelled', 'The work was cancelled.');
}

/** Why a signal aborted, as a typed failure. */
export function reasonOf(signal: AbortSignal): Failure {
  return signal.reason instanceof Failure ? signal.reason : cancelled();
}

/** Calls the listener on abort, at once if that has happened. Returns how to stop listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener('abort', listener, { once: true });

  return () => signal.removeEventListener('abort', listener);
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
