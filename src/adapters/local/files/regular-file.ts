import { constants, type FileHandle, open, stat } from 'node:fs/promises';
import { binaryFile, fileTooLarge, notAFile } from '../../../domain/workspace/file-failures.js';
import { looksBinary } from '../../../domain/workspace/file-type.js';
import type { SavedText } from '../../../ports/local-disk.js';
import { threadPool } from '../thread-pool.js';
import { ignoreMissing, onDisk } from './disk-errors.js';
import { decode } from './encoding.js';

/** For files that claim to be empty but are not, as those in /proc do. */
const UNKNOWN_SIZE_BYTES = 65_536;

export class RegularFile {
  private constructor(
    private readonly path: string,
    private readonly handle: FileHandle,
    readonly size: number,
  ) {}

  /** Undefined if the file is absent. Anything but a regular file is refused without opening it. */
  static use<T>(path: string, work: (file: RegularFile) => Promise<T>): Promise<T | undefined> {
    return onDisk(`read ${path}`, async () => {
      const stats = await threadPool.run(path, () => stat(path).catch(ignoreMissing));

      if (!stats) return undefined;
      if (!stats.isFile()) throw notAFile(path, stats.isDirectory() ? 'folder' : 'other');

      let opening: Promise<FileHandle> | undefined;

      try {
        // Should a FIFO take the file's place just now, opening it must not hang.
        const flags = constants.O_RDONLY | constants.O_NONBLOCK;
        const handle = await threadPool.run(path, () => (opening = open(path, flags)));

        return await work(new RegularFile(path, handle, stats.size));
      } finally {
        // This also closes a file that opens too late. Node waits for a read that hangs.
        opening?.then((handle) => handle.close()).catch(() => undefined);
      }
    });
  }

  /** Fills the buffer from `position` on. Resolves to less of it only at the end of the file. */
  async fill(buffer: Buffer, position: number): Promise<Buffer> {
    let filled = 0;

    while (filled < buffer.length) {
      const { bytesRead } = await threadPool.run(this.path, () =>
        this.handle.read(buffer, filled, buffer.length - filled, position + filled),
      );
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
  path: string,
  maxBytes: number,
  encoding?: string,
): Promise<SavedText | undefined> {
  return RegularFile.use(path, async (file) => {
    if (file.size > maxBytes) throw fileTooLarge(path, maxBytes);

    return decodeText(path, await file.start(), encoding);
  });
}
