import { link, open, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { KeptEntry, OutputStorePort } from '../../../ports/output-store.js';
import { threadPool } from '../thread-pool.js';
import { LogFolder } from './log-folder.js';
import { inStorage, makePrivateFolder, namesIn, PRIVATE_FILE } from './private-files.js';

function attempt<T>(path: string, work: () => Promise<T>): Promise<T> {
  return inStorage('keep it', () => threadPool.run(path, work));
}

interface Write {
  readonly pieces: Buffer[];
  readonly written: Promise<void>;
}

/** Kept output lies among a session's files, so the session store deletes it with them. */
export class FileOutputStore implements OutputStorePort {
  readonly root: string;

  private readonly waiting = new Map<string, Write>();

  constructor(home: string) {
    this.root = join(home, 'sessions');
  }

  folderOf(sessionId: string): string {
    return join(new LogFolder(this.root).filesOf(sessionId), 'output');
  }

  list(folder: string): Promise<readonly KeptEntry[]> {
    return attempt(folder, async () => {
      const entries = [];

      for (const name of await namesIn(folder)) {
        const { size, mtimeMs } = await stat(join(folder, name));

        entries.push({ name, bytes: size, mtimeMs });
      }

      return entries.sort((a, b) => a.mtimeMs - b.mtimeMs);
    });
  }

  append(path: string, text: string): Promise<void> {
    const { pieces, written } = this.waiting.get(path) ?? this.nextWrite(path);

    pieces.push(Buffer.from(text));

    return written;
  }

  read(path: string, start: number, length: number): Promise<string> {
    return attempt(path, async () => {
      const file = await open(path);
      const { buffer, bytesRead } = await file
        .read(Buffer.allocUnsafe(length), 0, length, start)
        .finally(() => file.close());

      return buffer.toString('utf8', 0, bytesRead);
    });
  }

  link(path: string, second: string): Promise<void> {
    return attempt(second, async () => {
      await makePrivateFolder(dirname(second));
      await link(path, second);
    });
  }

  remove(path: string): Promise<void> {
    return attempt(path, () => rm(path, { force: true }));
  }

  /** One write takes all that has come meanwhile, or a flood would pile up in memory. */
  private nextWrite(path: string): Write {
    const pieces: Buffer[] = [];

    const forget = (): void => {
      if (this.waiting.get(path)?.pieces === pieces) this.waiting.delete(path);
    };

    const written = attempt(path, async () => {
      await makePrivateFolder(dirname(path));

      const file = await open(path, 'a', PRIVATE_FILE);
      forget();

      const size = pieces.reduce((sum, { length }) => sum + length, 0);
      const { bytesWritten } = await file.writev(pieces.splice(0)).finally(() => file.close());

      if (bytesWritten < size) throw new Error('the disk is full');
    }).finally(forget);

    this.waiting.set(path, { pieces, written });

    return { pieces, written };
  }
}
