import { rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Sequencer } from '../../../domain/base/async.js';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import { type Label, labelAfter } from '../../../domain/runtime/listing.js';
import { logClosed, sessionLocked } from '../../../domain/runtime/ownership.js';
import type { AppendOptions, Origin, SessionLog } from '../../../ports/session-store.js';
import { ignoreMissing } from '../files/disk-errors.js';
import { Forks } from './forks.js';
import { KernelLock } from './kernel-lock.js';
import type { LabelFiles } from './label-files.js';
import { LogFile } from './log-file.js';
import type { LogFolder } from './log-folder.js';
import { inStorage, PRIVATE_FILE, storageFailure, syncFolder } from './private-files.js';

/** An empty file that stands for a stop that could not be appended. It needs no room on the disk. */
export class LostStopMarker {
  isSet = false;

  constructor(private readonly path: string) {}

  async load(): Promise<this> {
    this.isSet = (await stat(this.path).catch(ignoreMissing)) !== undefined;

    return this;
  }

  async set(): Promise<void> {
    await writeFile(this.path, '', { mode: PRIVATE_FILE });
    this.isSet = true;
    await syncFolder(dirname(this.path));
  }

  async clear(): Promise<void> {
    await rm(this.path, { force: true });
    this.isSet = false;
  }
}

export interface OwnedFiles {
  file: LogFile;
  lock: KernelLock;
  readonly lockPath: string;
  readonly lostStop: LostStopMarker;
  readonly logs: LogFolder;
  readonly labels: LabelFiles;
  readonly origin: Origin | undefined;
}

/** Writes a log that holds these events, in the place of any other. */
export async function createLog(
  logs: LogFolder,
  sessionId: string,
  events: readonly StoredEvent[],
  origin?: Origin,
): Promise<LogFile> {
  const content = logs.contentOf(sessionId);
  const lines = await content.pack(events, origin && logs.contentOf(origin.sessionId));

  if (origin) await new Forks(logs).add(sessionId, origin);

  return LogFile.create(logs.pathOf(sessionId), content, lines, origin);
}

export class FileSessionLog implements SessionLog {
  readonly alwaysAnswers = true;

  /** Keeps a close from taking the descriptor away under a sync. */
  private readonly calls = new Sequencer();
  private isClosed = false;

  constructor(
    private readonly sessionId: string,
    private label: Label,
    private readonly owned: OwnedFiles,
  ) {}

  append(events: readonly StoredEvent[], { sync, signal }: AppendOptions): Promise<void> {
    return this.calls.run(async () => {
      const { file, labels, lostStop } = this.owned;
      if (this.isClosed) throw logClosed(this.sessionId);

      // An empty append succeeds even on a full disk.
      const replacesMarker = lostStop.isSet && events.length > 0;

      await inStorage(`save the session to ${file.path}`, () =>
        file.append(events, sync || replacesMarker, signal),
      );

      // The events are stored, so this must not fail. The next append tries again.
      if (replacesMarker) await lostStop.clear().catch(() => undefined);

      const label = labelAfter(this.label, events);
      if (label !== this.label) await labels.change(this.sessionId, this.label, label);
      this.label = label;
    });
  }

  restore(events: readonly StoredEvent[]): Promise<boolean> {
    return this.calls.run(async () => {
      const { file, logs, labels, origin } = this.owned;
      const { sessionId } = this;

      try {
        if (this.isClosed || (await file.size()) !== undefined) return false;

        await this.renewLock();

        const lacking = await this.lackedByFile(events);
        if (lacking === 'superseded') return false;

        // An older copy is added to, since it may hold earlier records than memory does.
        const anew = lacking
          ? await LogFile.open(file.path, logs.contentOf(sessionId))
          : await createLog(logs, sessionId, events, origin);

        try {
          await anew.append(lacking ?? [], true);
        } catch (error) {
          await anew.close();
          throw error;
        }

        this.owned.file = anew;
        await file.close();
      } catch (error) {
        throw storageFailure(`store the session anew in ${file.path}`, error);
      }

      await labels.remove(this.sessionId);
      await labels.write(this.sessionId, this.label);

      return true;
    });
  }

  noteLostStop(): Promise<void> {
    return this.calls.run(async () => {
      const { lockPath, lostStop } = this.owned;
      if (this.isClosed) throw logClosed(this.sessionId);

      await inStorage(`note a stop beside ${lockPath}`, () => lostStop.set());
    });
  }

  close(): Promise<void> {
    return this.calls.run(async () => {
      if (this.isClosed) return;
      this.isClosed = true;

      const { file, lock, logs, labels } = this.owned;

      try {
        await file.close();
        await labels.close(this.sessionId, this.label, await logs.updatedAt(this.sessionId));
      } finally {
        await lock.release();
      }
    });
  }

  /** The lock's file may have gone with the log, and a lock on that one keeps nobody out. */
  private async renewLock(): Promise<void> {
    const { lock, lockPath } = this.owned;
    const renewed = await KernelLock.tryAcquire(lockPath);
    const holder = (await KernelLock.holderOf(lockPath)) ?? process.pid;

    if (renewed) {
      await lock.release();
      this.owned.lock = renewed;
    } else if (holder !== process.pid) {
      throw sessionLocked(this.sessionId, holder);
    }
  }

  /**
   * The events that a file in the log's place lacks. Undefined if there is none, or an empty one.
   * Throws if each holds what the other lacks.
   */
  private async lackedByFile(
    events: readonly StoredEvent[],
  ): Promise<readonly StoredEvent[] | 'superseded' | undefined> {
    const { logs, file } = this.owned;
    if (!(await stat(file.path).catch(ignoreMissing))?.size) return undefined;

    const { readLog } = await import('./read-log.js');
    const after = (events[0]?.seq ?? 1) - 1;
    let shared = 0;

    for await (const page of readLog(logs, this.sessionId, { after, omitsState: true })) {
      for (const { seq, at } of page.events) {
        const own = events[shared];
        if (!own) return 'superseded';

        if (own.seq !== seq || own.at !== at) {
          throw new Failure(
            'storage',
            `${file.path} was replaced by another version of this session. To keep both, fork the open one. Then close it, and load the other.`,
          );
        }

        shared += 1;
      }
    }

    return events.slice(shared);
  }
}
