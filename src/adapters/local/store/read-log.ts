import { open } from 'node:fs/promises';
import { StringDecoder } from 'node:string_decoder';
import { reasonOf } from '../../../domain/base/async.js';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import { KIB } from '../../../domain/base/limits.js';
import { objectOf, parseJson } from '../../../domain/base/text/json.js';
import { LineSplitter } from '../../../domain/base/text/line-splitter.js';
import { isStoredEvent } from '../../../domain/runtime/records.js';
import type { RecordPage } from '../../../ports/session-store.js';
import { FORMAT_VERSION, RECORD_BYTES } from './log-file.js';

const CHUNK_BYTES = 256 * KIB;

/** A file's lines, in batches. A line of more than `limit` bytes comes as undefined. */
export async function* readLines(
  path: string,
  limit: number,
): AsyncGenerator<readonly (string | undefined)[]> {
  const lines: (string | undefined)[] = [];
  const splitter = new LineSplitter(() => limit, {
    onLine: (line) => lines.push(line),
    onOversized: () => lines.push(undefined),
  });

  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const decoder = new StringDecoder();
  const file = await open(path);

  try {
    for (;;) {
      const { bytesRead } = await file.read(buffer, 0, buffer.length);
      if (bytesRead === 0) break;

      splitter.push(decoder.write(buffer.subarray(0, bytesRead)));
      yield lines.splice(0);
    }

    splitter.push(decoder.end());
    splitter.end();
    yield lines;
  } finally {
    await file.close();
  }
}

/** The version that a record names, if it is a header. */
function versionOf(record: unknown): number | undefined {
  const { seq, version } = objectOf(record);

  return seq === undefined && typeof version === 'number' ? version : undefined;
}

function newerFormat(path: string, version: number): Failure {
  return new Failure(
    'unsupported_format',
    `${path} was written by a newer Berth, in format ${version}; this one reads format ${FORMAT_VERSION}. Update Berth to open it. The session was not changed.`,
  );
}

/**
 * Keeps every record that is whole and valid, and counts the rest. A torn line that a header
 * follows is not counted again: the owner that went on from it has reported it.
 */
export async function readLog(path: string, signal?: AbortSignal): Promise<RecordPage> {
  const bySeq = new Map<number, StoredEvent>();
  let damagedRecords = 0;
  let followsDamage = false;

  for await (const lines of readLines(path, RECORD_BYTES)) {
    if (signal?.aborted) throw reasonOf(signal);

    for (const line of lines) {
      // Trimming also drops the byte-order mark that an editor may have added.
      const text = line?.trim();
      if (text === '') continue;

      const record = text === undefined ? undefined : parseJson(text);
      const version = versionOf(record);

      if (version !== undefined) {
        if (version > FORMAT_VERSION) throw newerFormat(path, version);
        if (followsDamage) damagedRecords -= 1;
        followsDamage = false;
      } else if (isStoredEvent(record) && !bySeq.has(record.seq)) {
        bySeq.set(record.seq, record);
        followsDamage = false;
      } else {
        damagedRecords += 1;
        followsDamage = true;
      }
    }
  }

  return { events: [...bySeq.values()].sort((a, b) => a.seq - b.seq), damagedRecords };
}
