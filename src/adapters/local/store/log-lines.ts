import { type FileHandle, open } from 'node:fs/promises';
import { KIB, MIB } from '../../../domain/base/limits.js';
import { objectOf, parseJson } from '../../../domain/base/text/json.js';
import { RECORD_BYTES } from '../../../domain/runtime/content.js';
import { type Header, headerOf, NEWLINE } from './log-format.js';

const BATCH_BYTES = 256 * KIB;
const PROBE_BYTES = 16 * KIB;

/** A search goes by this many records at once, so that one stray `seq` cannot mislead it. */
const WITNESSES = 3;

export interface Line {
  readonly start: number;
  readonly end: number;
  /** Undefined if it is over the limit. */
  readonly text: string | undefined;
}

interface Place extends Line {
  readonly seq: number;
}

/** Berth writes it last, which spares a search the parsing of long lines. */
function seqOf(text: string): unknown {
  const digits = /"seq":(\d+),"at":\d+}$/.exec(text.slice(-64))?.[1];

  return digits === undefined ? objectOf(parseJson(text)).seq : Number(digits);
}

/** The lines of a log as it was when opened, from any place and in either direction. */
export class LogLines {
  private constructor(
    readonly path: string,
    readonly size: number,
    private readonly file: FileHandle,
    private readonly limit: number,
  ) {}

  static async open(path: string, limit = RECORD_BYTES): Promise<LogLines> {
    const file = await open(path);

    try {
      return new LogLines(path, (await file.stat()).size, file, limit);
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** The lines that start in this range of bytes. Trimming drops a byte-order mark too. */
  async startingIn(start: number, end: number): Promise<Line[]> {
    const from = Math.max(0, start - 1);
    const bytes = await this.read(from, end);
    const lines: Line[] = [];
    let at = start === 0 ? 0 : bytes.indexOf(NEWLINE) + 1 || Infinity;

    while (at < bytes.length) {
      const next = bytes.indexOf(NEWLINE, at) + 1;
      if (next === 0) return [...lines, await this.finish(from + at, bytes.subarray(at))];

      const text = bytes.toString('utf8', at, next).trim();

      lines.push({ start: from + at, end: from + next, text });
      at = next;
    }

    return lines;
  }

  /** Undefined if no header starts there. */
  async headerAt(start: number): Promise<Header | undefined> {
    const [line] = (await this.read(start, start + PROBE_BYTES))
      .toString()
      .trimStart()
      .split('\n', 1);

    return headerOf(parseJson(line ?? ''));
  }

  async *forwards(start: number, end: number, step = BATCH_BYTES): AsyncIterable<Line[]> {
    for (let at = start; at < end;) {
      const lines = await this.startingIn(at, Math.min(at + step, end));

      at = Math.max(at + step, lines.at(-1)?.end ?? 0);
      yield lines;
    }
  }

  /** Within a batch, the lines keep the file's order. */
  async *backwards(start: number, end: number): AsyncIterable<Line[]> {
    for (let at = end; at > start; at -= BATCH_BYTES) {
      yield await this.startingIn(Math.max(at - BATCH_BYTES, start), at);
    }
  }

  /** Where the records after `seq` start, and where those up to it end: the same, but for strays. */
  async boundary(seq: number): Promise<{ start: number; end: number }> {
    let end = await this.placeBefore(seq);
    let start: number | undefined;
    let beyond = 0;

    for await (const place of this.places(end, this.size)) {
      beyond = place.seq > seq ? beyond + 1 : 0;
      if (beyond === WITNESSES) break;

      if (beyond > 0) start ??= end;
      else end = place.end;
    }

    return { start: start ?? end, end };
  }

  close(): Promise<void> {
    return this.file.close();
  }

  /** A binary search for the start of a line shortly before the record `seq`. */
  private async placeBefore(seq: number): Promise<number> {
    let [low, high] = [0, this.size];

    while (high - low > PROBE_BYTES) {
      const middle = Math.floor((low + high) / 2);
      const found: Place[] = [];

      for await (const place of this.places(middle, high)) {
        if (found.push(place) === WITNESSES) break;
      }

      const earlier = found.filter((place) => place.seq <= seq);

      if (found[0] && earlier.length > WITNESSES / 2) low = found[0].start;
      else high = middle;
    }

    return low;
  }

  private async *places(start: number, end: number): AsyncIterable<Place> {
    for await (const lines of this.forwards(start, end, PROBE_BYTES)) {
      for (const line of lines) {
        const seq = seqOf(line.text ?? '');

        if (typeof seq === 'number') yield { ...line, seq };
      }
    }
  }

  /** Reads on to the end of a line. */
  private async finish(start: number, begun: Buffer): Promise<Line> {
    const pieces = [begun];
    let end = start + begun.length;

    for (let step = PROBE_BYTES; ; step = Math.min(2 * step, MIB)) {
      const bytes = await this.read(end, end + step);
      const next = bytes.indexOf(NEWLINE) + 1;

      end += next || bytes.length;
      if (end - start <= this.limit) pieces.push(bytes.subarray(0, next || bytes.length));
      if (next > 0 || bytes.length === 0) break;
    }

    const text = end - start > this.limit ? undefined : Buffer.concat(pieces).toString().trim();

    return { start, end, text };
  }

  /** Gives less where the file ends, or has been cut short since. */
  private async read(start: number, end: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(end, this.size) - start));
    let done = 0;

    while (done < buffer.length) {
      const { bytesRead } = await this.file.read(buffer, done, buffer.length - done, start + done);
      if (bytesRead === 0) break;

      done += bytesRead;
    }

    return buffer.subarray(0, done);
  }
}
