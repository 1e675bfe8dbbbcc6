// What the writer and the reader of a log agree on. docs/stored-format.md describes it.
import { objectOf } from '../../../domain/base/text/json.js';
import { FORMAT_VERSION, isSessionId } from '../../../domain/runtime/ownership.js';
import type { Origin } from '../../../ports/session-store.js';

export const NEWLINE = 0x0a;

export interface Header {
  readonly version: number;
  readonly origin?: Origin;
}

export function headerLine(origin?: Origin): string {
  return `${JSON.stringify({ format: 'berth-session', version: FORMAT_VERSION, origin })}\n`;
}

/** Undefined if the parsed line is no header. */
export function headerOf(line: unknown): Header | undefined {
  const { version, seq: place, origin } = objectOf(line);
  if (place !== undefined || typeof version !== 'number') return undefined;

  const { sessionId, seq } = objectOf(origin);
  const hasOrigin = typeof sessionId === 'string' && typeof seq === 'number';

  return hasOrigin && isSessionId(sessionId)
    ? { version, origin: { sessionId, seq } }
    : { version };
}
