import { sanitize } from '../../client/view/sanitizer.js';
import { Failure, isFailure } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';

const FIELD_CHARACTERS = 4096;

/** Stored text as one line that a terminal can show. */
export function field(text: string): string {
  return oneLine(sanitize(text), FIELD_CHARACTERS);
}

/** The user's own time, to the minute. */
export function localTime(ms: number): string {
  const offset = new Date(ms).getTimezoneOffset() * 60_000;

  return new Date(ms - offset).toISOString().slice(0, 16).replace('T', ' ');
}

export async function namingUnknown<T>(id: string, reading: Promise<T>): Promise<T> {
  try {
    return await reading;
  } catch (error) {
    if (!isFailure(error, 'unknown_session')) throw error;

    throw new Failure(
      error.code,
      `There is no session "${field(id)}". "berth sessions" lists them.`,
    );
  }
}
