import { Sequencer } from '../../../domain/base/async.js';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import { type Label, labelAfter } from '../../../domain/runtime/listing.js';
import { logClosed, sessionLocked } from '../../../domain/runtime/ownership.js';
import type { SessionLog } from '../../../ports/session-store.js';
import { KernelLock } from './kernel-lock.js';
import type { LabelFiles } from './label-files.js';
import { LogFile } from './log-file.js';
import type { LogFolder } from './log-folder.js';
import { encodeRecords, HEADER } from './log-format.js';
import { writePrivateFile } from './private-files.js';
import { storageFailure } from './storage-failure.js';

interface OwnedFiles {
  file: LogFile;
  lock: KernelLock;
  readonly lockPath: string;
  readonly logs: LogFolder;
  readonly labels: LabelFiles;
}

function startsWith(events: readonly StoredEvent[], start: readonly StoredEvent[]): boolean {
  return start.every(({ seq, at }, index) => events[index]?.seq === seq && events[index].at === at);
}

export class FileSessionLog implements SessionLog {
  /** Keeps a close from taking the descriptor away under a sync. */
  private readonly calls = new Sequencer();
  private isClosed = false;

  constructor(
    private readonly sessionId: string,
    private label: Label,
    private readonly owned: OwnedFiles,
  ) {}

  append(events: readonly StoredEvent[], { sync }: { readonly sync: boolean }): Promise<void> {
    return this.calls.run(async () => {
      const { file, labels } = this.owned;
      if (this.isClosed) throw logClosed(this.sessionId);

      try {
        await file.append(events, sync);
      } catch (error) {
        throw storageFailure(`save the session to ${file.path}`, error);
      }

      const label = labelAfter(this.label, events);
      if (label !== this.label) labels.change(this.sessionId, this.label, label);
      this.label = label;
    });
  }

  restore(events: readonly StoredEvent[]): Promise<boolean> {
    return this.calls.run(async () => {
      const { file, labels } = this.owned;

      try {
        if (this.isClosed || !file.isRemoved()) return false;

        this.renewLock();
        if (await this.isSuperseded(events)) return false;

        writePrivateFile(file.path, encodeRecords(HEADER, events), true);
        this.owned.file = new LogFile(file.path);
        file.close();
      } catch (error) {
        throw storageFailure(`store the session anew in ${file.path}`, error);
      }

      await labels.remove(this.sessionId);
      labels.write(this.sessionId, this.label);

      return true;
    });
  }

  close(): Promise<void> {
    return this.calls.run(() => {
      if (this.isClosed) return;
      this.isClosed = true;

      const { file, lock, logs, labels } = this.owned;

      try {
        file.close();
        labels.close(this.sessionId, this.label, logs.updatedAt(this.sessionId));
      } finally {
        lock.release();
      }
    });
  }

  /** The lock's file may have gone with the log, and a lock on that one keeps nobody out. */
  private renewLock(): void {
    const { lock, lockPath } = this.owned;
    const renewed = KernelLock.tryAcquire(lockPath);
    const holder = KernelLock.holderOf(lockPath) ?? process.pid;

    if (renewed) {
      lock.release();
      this.owned.lock = renewed;
    } else if (holder !== process.pid) {
      throw sessionLocked(this.sessionId, holder);
    }
  }

  /** Whether a file in the log's place holds more. Throws if each holds what the other lacks. */
  private async isSuperseded(events: readonly StoredEvent[]): Promise<boolean> {
    const { logs, file } = this.owned;
    const found = logs.has(this.sessionId) ? (await logs.read(this.sessionId)).events : [];

    if (startsWith(events, found)) return false;
    if (startsWith(found, events)) return true;

    throw new Failure(
      'storage',
      `${file.path} was replaced by another version of this session. To keep both, fork the open one. Then close it, and load the other.`,
    );
  }
}
