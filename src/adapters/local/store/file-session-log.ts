import { Sequencer } from '../../../domain/async/sequencer.js';
import type { StoredEvent } from '../../../domain/events/session-event.js';
import { type Label, labelAfter } from '../../../domain/storage/listing.js';
import { logClosed } from '../../../domain/storage/ownership.js';
import type { SessionLog } from '../../../ports/session-store.js';
import type { KernelLock } from './kernel-lock.js';
import type { LabelFiles } from './label-files.js';
import type { LogFile } from './log-file.js';
import type { LogFolder } from './log-folder.js';
import { storageFailure } from './storage-failure.js';

interface OwnedFiles {
  readonly file: LogFile;
  readonly lock: KernelLock;
  readonly logs: LogFolder;
  readonly labels: LabelFiles;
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
    const { file, labels } = this.owned;

    return this.calls.run(async () => {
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
}
