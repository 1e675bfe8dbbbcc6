// One call to a store, which may be anybody's: it ends in time, and fails as a `Failure`.
import type { ClockPort } from '../../ports/clock.js';
import { abortable, withChildAbort } from '../base/async.js';
import { Failure, messageOf } from '../base/failure.js';
import { MIB } from '../base/limits.js';
import { objectOf, stringOf } from '../base/text/json.js';
import { approximateSize } from '../base/text/size.js';

const SLOW_MS = 5000;

/** A store may give these on a plain `Error`. */
const CONTRACT_CODES = new Set([
  'unknown_session',
  'session_locked',
  'session_lost',
  'unsupported_format',
  'invalid_input',
  'cancelled',
  'storage',
]);

/** A full or read-only disk, by Node's code or by SQLSTATE. Waiting would not help. */
const LASTING_CODES = new Set(['ENOSPC', 'EDQUOT', 'EFBIG', 'EROFS', '53100', '25006']);

const PASSWORD_IN_URL = /(:\/\/[^\s:/@]{0,256}:)[^\s/]{1,1024}@/g;

export interface StoreCall {
  readonly clock: ClockPort;
  /** Completes "Could not …". */
  readonly action: string;
  readonly seconds: number;
  /** Each MiB of it gets a second more. */
  readonly payload?: unknown;
  readonly signal?: AbortSignal;
  /** Called once, if the answer is slow to come. */
  readonly onSlow?: () => void;
}

export function storeFailure(action: string, error: unknown): Failure {
  if (error instanceof Failure) return error;

  const { code, retryable } = objectOf(error);
  const message = (messageOf(error) || stringOf(code)).replace(PASSWORD_IN_URL, '$1[redacted]@');

  if (CONTRACT_CODES.has(stringOf(code))) {
    return new Failure(stringOf(code), message, { retryable: retryable === true, cause: error });
  }

  return new Failure('storage', `Could not ${action}: ${message.replace(/\.$/, '')}.`, {
    retryable: !LASTING_CODES.has(stringOf(code)),
    cause: error,
  });
}

export function noAnswer(action: string, seconds: number): Failure {
  return new Failure(
    'storage',
    `Could not ${action}: the store did not answer within ${seconds} s.`,
    { retryable: true },
  );
}

/** The work's signal aborts when nobody waits for it any more. */
export function callStore<T>(
  { clock, action, seconds, payload, signal = new AbortController().signal, onSlow }: StoreCall,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return withChildAbort(signal, async (call) => {
    const firstMs = Math.min(SLOW_MS, seconds * 500);

    // In two steps, so that a process that was paused reads the answer before it gives up.
    let unschedule = clock.schedule(firstMs, () => {
      const allowed = seconds + Math.floor(approximateSize(payload) / MIB);

      unschedule = clock.schedule(allowed * 1000 - firstMs, () =>
        call.abort(noAnswer(action, allowed)),
      );
      onSlow?.();
    });

    try {
      return await abortable(Promise.resolve(work(call.signal)), call.signal);
    } catch (error) {
      throw storeFailure(action, error);
    } finally {
      unschedule();
    }
  });
}
