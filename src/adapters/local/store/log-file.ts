import {
  closeSync,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  statSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import { QuickCalls } from '../quick-calls.js';
import { encodeRecords, HEADER } from './log-format.js';
import { syncFolder } from './private-files.js';

const NEWLINE = 0x0a;

/** The writing end of one log. */
export class LogFile {
  private readonly fd: number;
  /** The size of the file when it was last known to end in a whole line. */
  private cleanSize: number | undefined;
  private readonly syncs = new QuickCalls();
  private isNameSynced = false;

  constructor(readonly path: string) {
    // Not in append mode, in which Windows cannot truncate.
    this.fd = openSync(path, 'r+');
  }

  /** Appends all of the events, or takes back what it wrote and throws. */
  async append(events: readonly StoredEvent[], sync: boolean): Promise<void> {
    // Only the lock's holder writes, so checking the file can wait until something is promised.
    const size = (sync ? undefined : this.cleanSize) ?? this.checkedSize();
    const bytes = encodeRecords(this.prefixAt(size), events);

    try {
      // A nearly full disk takes a part, and fails only on the rest.
      for (let done = 0; done < bytes.length;) {
        done += writeSync(this.fd, bytes, done, bytes.length - done, size + done);
      }

      if (sync) await this.sync();
      this.cleanSize = size + bytes.length;
    } catch (error) {
      this.cleanSize = undefined;
      this.rollBack(size);
      throw error;
    }
  }

  /** Whether its path no longer leads to it: it was deleted, moved or replaced. */
  isRemoved(): boolean {
    const named = statSync(this.path, { bigint: true, throwIfNoEntry: false });

    return named?.ino !== fstatSync(this.fd, { bigint: true }).ino;
  }

  close(): void {
    closeSync(this.fd);
  }

  private checkedSize(): number {
    if (this.isRemoved()) {
      throw new Failure(
        'storage',
        `Could not save the session, because ${this.path} was removed or replaced. The conversation is still in memory: save it with /export, fork the session, or load it again, which stores it anew.`,
        { data: { removed: true } },
      );
    }

    return fstatSync(this.fd).size;
  }

  /**
   * What must come first, so that a torn record does not spoil the next one. The repeated header
   * tells later readers that the tear has been dealt with.
   */
  private prefixAt(size: number): string {
    if (size === this.cleanSize) return '';
    if (size === 0) return HEADER;

    const last = Buffer.alloc(1);
    readSync(this.fd, last, 0, 1, size - 1);

    return last[0] === NEWLINE ? '' : `\n${HEADER}`;
  }

  private async sync(): Promise<void> {
    await this.syncs.run(
      () => fdatasyncSync(this.fd),
      () => promisify(fdatasync)(this.fd),
    );

    if (!this.isNameSynced) syncFolder(dirname(this.path));
    this.isNameSynced = true;
  }

  private rollBack(size: number): void {
    try {
      ftruncateSync(this.fd, size);
    } catch {
      // What is left reads as a torn record, and the next append starts a fresh line.
    }
  }
}
