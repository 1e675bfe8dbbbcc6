import type { FailureInfo, Outcome } from './events/values.js';

/** The codes that callers act on. Adapters may use further ones, which are only shown. */
export type KnownCode =
  | 'invalid_input'
  | 'resource_not_file'
  | 'unknown_session'
  | 'auth_required'
  | 'configuration'
  | 'capacity'
  | 'session_locked'
  | 'session_busy'
  | 'session_ended'
  | 'session_lost'
  | 'storage'
  | 'permission_denied'
  | 'cancelled'
  | 'timeout'
  | 'internal';

export type FailureCode = KnownCode | (string & {});

export interface FailureOptions {
  readonly retryable?: boolean;
  /** Facts for programs, such as the limit that was passed. */
  readonly data?: FailureInfo['data'];
  readonly cause?: unknown;
}

/** An expected failure. Its message tells a person what happened and what to do. */
export class Failure extends Error {
  override readonly name: string = 'Failure';
  readonly retryable: boolean;
  readonly data: FailureInfo['data'];

  constructor(
    readonly code: FailureCode,
    message: string,
    options: FailureOptions = {},
  ) {
    super(message, { cause: options.cause });
    this.retryable = options.retryable ?? false;
    this.data = options.data;
  }

  /** Types anything that was thrown. */
  static from(error: unknown): Failure {
    if (error instanceof Failure) return error;

    return new Failure('internal', messageOf(error), { cause: error });
  }

  static fromInfo({ code, message, retryable, data }: FailureInfo): Failure {
    return new Failure(code, message, { retryable, data });
  }

  /** The form that is stored, or sent to another process. */
  toInfo(): FailureInfo {
    const { code, message, retryable, data } = this;

    return { code, message, retryable, ...(data && { data }) };
  }
}

/** A call's failure with advice that only the model can use. Its card shows just the fact. */
export class AdvisedFailure extends Failure {
  constructor(
    code: FailureCode,
    readonly fact: string,
    advice?: string,
  ) {
    super(code, advice ? `${fact} ${advice}` : fact);
  }
}

export function isFailure(error: unknown, code: FailureCode): error is Failure {
  return error instanceof Failure && error.code === code;
}

/** A provider's safety stop. What it stopped is never sent again, in any form. */
export function isSafetyStop({ code }: Pick<FailureInfo, 'code'>): boolean {
  return code === 'safety_stop' || code === 'content_refused';
}

export function wasRefused(outcome: Outcome): boolean {
  return 'failure' in outcome ? isSafetyStop(outcome.failure) : outcome.stopReason === 'refusal';
}

export function messageOf(error: unknown): string {
  const hasMessage = typeof error === 'object' && error !== null && 'message' in error;

  return String(hasMessage ? error.message : error);
}

export function unknownSession(sessionId: string): Failure {
  return new Failure(
    'unknown_session',
    `There is no open or stored session ${quoted(sessionId)} to act on. Load a stored session, or start a new one.`,
    { data: { sessionId } },
  );
}

/** For a request that needs the session open. It may well be stored. */
export function sessionNotOpen(sessionId: string): Failure {
  return new Failure(
    'unknown_session',
    `The session ${quoted(sessionId)} is not open. Load it if it is stored, or start a new one.`,
    { data: { sessionId } },
  );
}

function quoted(sessionId: string): string {
  return JSON.stringify(sessionId.slice(0, 100));
}

export const CANCELLED: Outcome = { stopReason: 'cancelled' };

/** How work ends that has thrown this. */
export function outcomeOf(error: unknown): Outcome {
  const failure = Failure.from(error);

  return failure.code === 'cancelled' ? CANCELLED : { failure: failure.toInfo() };
}

export function isCancel(outcome: Outcome): boolean {
  return 'stopReason' in outcome && outcome.stopReason === 'cancelled';
}

export function endedWell(outcome: Outcome): boolean {
  return 'stopReason' in outcome && outcome.stopReason === 'end_turn';
}
