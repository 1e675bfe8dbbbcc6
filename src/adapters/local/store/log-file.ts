import { type FileHandle, open, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Origin } from '../../../ports/session-store.js';
import { ignoreMissing } from '../files/disk-errors.js';
import type { ContentFolder } from './content-folder.js';
import { headerLine, NEWLINE } from './log-format.js';
import { syncFolder, writeAt, writePrivateFile } from './private-files.js';

const HEADER = headerLine();

/** How the first line of a log in today's format starts, with an origin or without. */
const CURRENT = new RegExp(`^${HEADER.slice(0, -2)}[,}]`);

function removed(path: string): Failure {
  return new Failure(
    'storage',
    `Could not save the session, because ${path} was removed or replaced. The conversation is still in memory: save it with /export, fork the session, or load it again, which stores it anew.`,
    { data: { removed: true } },
  );
}

/** The writing end of one log. */
export class LogFile {
  /** The size of the file when it was last known to end in a whole line. */
  private cleanSize: number | undefined;
  private isNameSynced = false;

  private constructor(
    readonly path: string,
    private readonly handle: FileHandle,
    private readonly inode: bigint,
    private readonly content: ContentFolder,
  ) {}

  static async open(path: string, content: ContentFolder): Promise<LogFile> {
    const { ino } = await stat(path, { bigint: true });

    // Not in append mode, in which Windows cannot truncate.
    return new LogFile(path, await open(path, 'r+'), ino, content);
  }

  /** Creates or replaces a log, whole or not at all. Its first synced append makes it durable. */
  static async create(
    path: string,
    content: ContentFolder,
    lines: readonly Buffer[],
    origin?: Origin,
  ): Promise<LogFile> {
    await writePrivateFile(path, Buffer.concat([Buffer.from(headerLine(origin)), ...lines]), false);

    return LogFile.open(path, content);
  }

  /** Appends all of the events, or takes back what it wrote and throws. */
  async append(events: readonly StoredEvent[], sync: boolean, signal?: AbortSignal): Promise<void> {
    // Only the lock's holder writes, so checking the file can wait until something is promised.
    // A turn's many tool steps leave even that to the check that is made beside the sync.
    const checksFirst = sync && !events[0]?.type.startsWith('tool_');
    const size = (checksFirst ? undefined : this.cleanSize) ?? (await this.size());
    if (size === undefined) throw removed(this.path);

    const lines = await this.content.pack(events);
    const bytes = Buffer.concat([Buffer.from(await this.prefixAt(size)), ...lines]);

    try {
      await writeAt(this.handle, size, bytes);

      const end = size + bytes.length;
      const [found] = sync ? await Promise.all([this.size(), this.sync()]) : [end];
      if (found === undefined) throw removed(this.path);

      signal?.throwIfAborted();

      this.cleanSize = end;
    } catch (error) {
      this.cleanSize = undefined;

      // Failing that, what is left reads as a torn record, and the next append starts a fresh line.
      await this.handle.truncate(size).catch(() => undefined);
      throw error;
    }
  }

  /** Undefined if its path no longer leads to it: it was deleted, moved or replaced. */
  async size(): Promise<number | undefined> {
    const named = await stat(this.path, { bigint: true }).catch(ignoreMissing);

    return named?.ino === this.inode ? Number(named.size) : undefined;
  }

  close(): Promise<void> {
    return this.handle.close();
  }

  /**
   * What must come first, so that a torn record does not spoil the next one. The repeated header
   * tells later readers that the tear has been dealt with. In a log of an older format, it makes
   * an older Berth refuse what it would misread.
   */
  private async prefixAt(size: number): Promise<string> {
    if (size === this.cleanSize) return '';
    if (size === 0) return HEADER;

    const { buffer } = await this.handle.read(Buffer.alloc(1), 0, 1, size - 1);
    if (buffer[0] !== NEWLINE) return `\n${HEADER}`;

    const start = await this.handle.read(Buffer.alloc(HEADER.length), 0, HEADER.length, 0);

    return CURRENT.test(start.buffer.toString()) ? '' : HEADER;
  }

  private async sync(): Promise<void> {
    await Promise.all([
      this.handle.datasync(),
      this.content.sync(),
      this.isNameSynced || syncFolder(dirname(this.path)),
    ]);
    this.isNameSynced = true;
  }
}
