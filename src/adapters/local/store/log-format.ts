import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import { MIB } from '../../../domain/base/limits.js';

export const FORMAT_VERSION = 1;

export const HEADER = `${JSON.stringify({ format: 'berth-session', version: FORMAT_VERSION })}\n`;

/** Part of the format: a longer line is never written, and is read as damage. */
export const RECORD_BYTES = 128 * MIB;

/** The version that a record names, if it is a header. */
export function versionOf(record: unknown): number | undefined {
  if (typeof record !== 'object' || record === null || 'seq' in record) return undefined;

  return 'version' in record && typeof record.version === 'number' ? record.version : undefined;
}

export function encodeRecords(prefix: string, events: readonly StoredEvent[]): Buffer {
  const lines = events.map((event) => Buffer.from(`${JSON.stringify(event)}\n`));

  if (lines.some((line) => line.length > RECORD_BYTES)) {
    throw new Failure(
      'storage',
      `Could not store an item of more than ${RECORD_BYTES / MIB} MiB. Try again with less at once.`,
    );
  }

  return Buffer.concat([Buffer.from(prefix), ...lines]);
}
