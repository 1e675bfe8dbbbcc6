import { constants } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { KIB } from '../../../domain/base/limits.js';
import { LineSplitter } from '../../../domain/base/text/line-splitter.js';
import { DiskCalls } from '../files/disk-calls.js';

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
  const calls = new DiskCalls();
  const fd = await calls.open(path, constants.O_RDONLY);

  try {
    for (let position = 0; ;) {
      const bytesRead = await calls.read(fd, buffer, position);
      if (bytesRead === 0) break;

      position += bytesRead;
      splitter.push(decoder.write(buffer.subarray(0, bytesRead)));
      yield lines.splice(0);
    }

    splitter.push(decoder.end());
    splitter.end();
    yield lines;
  } finally {
    await calls.close(fd);
  }
}
