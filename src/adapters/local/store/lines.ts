import { open } from 'node:fs/promises';
import { KIB } from '../../../domain/limits/units.js';

export const NEWLINE = 0x0a;
const CHUNK_BYTES = 256 * KIB;

/** Gathers one line from its pieces, and lets go of them once it is too long. */
class PendingLine {
  private pieces: Buffer[] = [];
  private bytes = 0;

  constructor(private readonly limit: number) {}

  add(piece: Buffer): void {
    this.bytes += piece.length;

    if (this.bytes > this.limit) this.pieces = [];
    else this.pieces.push(piece);
  }

  /** Ends the line with `chunk` from `start` to `end`. Most lines lie wholly there. */
  finish(chunk: Buffer, start: number, end: number): string | undefined {
    if (this.bytes === 0 && end - start <= this.limit) return chunk.toString('utf8', start, end);

    this.add(chunk.subarray(start, end));

    return this.take();
  }

  take(): string | undefined {
    const line = this.bytes > this.limit ? undefined : Buffer.concat(this.pieces).toString();
    this.pieces = [];
    this.bytes = 0;

    return line;
  }
}

/** A file's lines, in batches. A line of more than `limit` bytes comes as undefined. */
export async function* readLines(
  path: string,
  limit: number,
): AsyncGenerator<readonly (string | undefined)[]> {
  const file = await open(path, 'r');
  const pending = new PendingLine(limit);

  try {
    for (;;) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES));
      if (bytesRead === 0) break;

      const lines: (string | undefined)[] = [];
      const chunk = buffer.subarray(0, bytesRead);
      let start = 0;

      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        lines.push(pending.finish(chunk, start, end));
        start = end + 1;
      }

      pending.add(chunk.subarray(start));
      yield lines;
    }

    yield [pending.take()];
  } finally {
    await file.close();
  }
}
