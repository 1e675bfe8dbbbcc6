import type { ClockPort } from '../../ports/clock.js';
import type { SessionStorePort } from '../../ports/session-store.js';
import { reasonOf, sleep } from '../base/async.js';
import { Failure } from '../base/failure.js';

/** Of the records, in any store. docs/stored-format.md says when it changes. */
export const FORMAT_VERSION = 2;

const RETRY_MS = 25;

/** Whether a store may use it as a name. Nothing that could be a path passes. */
export function isSessionId(text: string): boolean {
  return /^[\w-]{1,128}$/.test(text);
}

export function cannotCreate(sessionId: string): Failure {
  return new Failure(
    'storage',
    `Could not store a new session as ${JSON.stringify(sessionId)}: that id is taken, perhaps by a deleted session that a fork still needs, or holds more than letters, digits, "_" and "-".`,
  );
}

export function logClosed(sessionId: string): Failure {
  return new Failure('storage', `Session ${sessionId} is no longer open here. Load it again.`);
}

export function sessionLocked(sessionId: string, pid?: number, machine?: string): Failure {
  const place = machine === undefined ? '' : ` on ${machine}`;
  const holder = `another Berth process${pid === undefined ? '' : ` (pid ${pid}${place})`}`;

  return new Failure(
    'session_locked',
    `Session ${sessionId} is open in ${holder}. Close it there. To use it from both places, connect both to one server, or on one machine start both with --shared.`,
    { retryable: true, data: { sessionId, ...(pid !== undefined && { pid }) } },
  );
}

export function newerFormat(what: string, version: number): Failure {
  return new Failure(
    'unsupported_format',
    `${what} was written by a newer Berth, in format ${version}; this one reads format ${FORMAT_VERSION}. Update Berth to open it. The session was not changed.`,
  );
}

/** Tries until it gets the lock. Undefined if another still holds it after `waitMs`. */
export async function waitForLock<Lock>(
  tryLock: () => Promise<Lock | undefined> | Lock | undefined,
  clock: ClockPort,
  waitMs: number,
  signal: AbortSignal,
): Promise<Lock | undefined> {
  const deadline = clock.now() + waitMs;

  for (;;) {
    if (signal.aborted) throw reasonOf(signal);

    const lock = await tryLock();
    const left = deadline - clock.now();
    if (lock !== undefined || left <= 0) return lock;

    await sleep(clock, Math.min(left, RETRY_MS), signal);
  }
}

/** Rejects as a load of it would if there is no such session, reading as little as can be. */
export async function requireSession(
  store: Pick<SessionStorePort, 'pages'>,
  sessionId: string,
): Promise<void> {
  const pages = store.pages(sessionId, { upTo: 0 })[Symbol.asyncIterator]();

  await pages.next();
  await pages.return?.();
}
