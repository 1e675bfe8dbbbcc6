import type { Limits } from '../../base/limits.js';
import { utf8Length } from '../../base/text/size.js';

const PUNCTUATION_BYTES = 8;

/** Roughly the bytes that an update, or a part of one, takes on the wire. */
export function bytesOf(value: unknown): number {
  if (typeof value === 'string') return utf8Length(value);
  if (typeof value !== 'object' || value === null) return PUNCTUATION_BYTES;

  let bytes = 0;
  for (const item of Object.values(value)) bytes += bytesOf(item) + PUNCTUATION_BYTES;

  return bytes;
}

/** What the images, diffs or entries of one update may take, so that it always fits the queue. */
export function payloadBytes(limits: Limits): number {
  return limits.updateQueueBytes / 2;
}

/** The characters of text that one update may hold, even if each takes three bytes. */
export function textCharacters(limits: Limits): number {
  return Math.max(2, Math.min(limits.updateTextCharacters, Math.floor(payloadBytes(limits) / 3)));
}
