import { constants } from 'node:fs';
import { binaryFile, fileTooLarge, notAFile } from '../../../domain/workspace/file-failures.js';
import { looksBinary } from '../../../domain/workspace/file-type.js';
import type { SavedText } from '../../../ports/local-disk.js';
import type { DiskCalls } from './disk-calls.js';
import { onDisk } from './disk-errors.js';
import { decode } from './encoding.js';

/** For files that claim to be empty but are not, as those in /proc do. */
const UNKNOWN_SIZE_BYTES = 65_536;

export class RegularFile {
  private constructor(
    private readonly calls: DiskCalls,
    private readonly fd: number,
    readonly size: number,
  ) {}

  /** Undefined if the file is absent. Anything but a regular file is refused without opening it. */
  static use<T>(
    calls: DiskCalls,
    path: string,
    work: (file: RegularFile) => Promise<T>,
  ): Promise<T | undefined> {
    return onDisk(`read ${path}`, async () => {
      const stats = await calls.stat(path);

      if (!stats) return undefined;
      if (!stats.isFile()) throw notAFile(path, stats.isDirectory() ? 'folder' : 'other');

      // Should a FIFO take the file's place just now, opening it must not hang.
      const fd = await calls.open(path, constants.O_RDONLY | constants.O_NONBLOCK);

      try {
        return await work(new RegularFile(calls, fd, stats.size));
      } finally {
        await calls.close(fd);
      }
    });
  }

  /** Fills the buffer from `position` on. Resolves to less of it only at the end of the file. */
  async fill(buffer: Buffer, position: number): Promise<Buffer> {
    let filled = 0;

    while (filled < buffer.length) {
      const bytesRead = await this.calls.read(this.fd, buffer.subarray(filled), position + filled);
      if (bytesRead === 0) break;

      filled += bytesRead;
    }

    return buffer.subarray(0, filled);
  }

  /** The file's first bytes, or all of them. */
  start(maxBytes = Infinity): Promise<Buffer> {
    return this.fill(Buffer.allocUnsafe(Math.min(this.size || UNKNOWN_SIZE_BYTES, maxBytes)), 0);
  }
}

export function decodeText(path: string, bytes: Buffer, encoding?: string): SavedText {
  const saved = decode(bytes, encoding);
  if (looksBinary(saved.text)) throw binaryFile(path);

  return saved;
}

export function readSavedText(
  calls: DiskCalls,
  path: string,
  maxBytes: number,
  encoding?: string,
): Promise<SavedText | undefined> {
  return RegularFile.use(calls, path, async (file) => {
    if (file.size > maxBytes) throw fileTooLarge(path, maxBytes);

    return decodeText(path, await file.start(), encoding);
  });
}
