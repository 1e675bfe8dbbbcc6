import { rename, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { runAll } from '../../../domain/base/async.js';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { unknownSession } from '../../../domain/base/failure.js';
import type { CopyingStore, Draft } from '../../../domain/runtime/copy-session.js';
import { type Label, labelAfter } from '../../../domain/runtime/listing.js';
import {
  cannotCreate,
  FORMAT_VERSION,
  isSessionId,
  sessionLocked,
  waitForLock,
} from '../../../domain/runtime/ownership.js';
import type {
  OpenedLog,
  Origin,
  RecordPage,
  RecordQuery,
  SessionLog,
  SessionPage,
  SessionQuery,
  SessionStorePort,
} from '../../../ports/session-store.js';
import { SystemClock } from '../system-clock.js';
import { createLog, FileSessionLog, LostStopMarker, type OwnedFiles } from './file-session-log.js';
import { Forks } from './forks.js';
import { KernelLock } from './kernel-lock.js';
import { LabelFiles } from './label-files.js';
import { LogFile } from './log-file.js';
import { LogFolder } from './log-folder.js';
import { inStorage, storageFailure, syncFolder, writePrivateFile } from './private-files.js';
import { SessionLister } from './session-lister.js';

/** Sessions under Berth's home, as docs/stored-format.md describes them. */
export class FileSessionStore implements CopyingStore {
  private readonly clock = new SystemClock();
  private readonly logs: LogFolder;
  private readonly labels: LabelFiles;
  private readonly lister: SessionLister;
  private readonly unknown: Label;

  constructor(readonly home: string) {
    this.unknown = { cwd: home };
    this.logs = new LogFolder(join(home, 'sessions'));
    this.labels = new LabelFiles(join(home, 'labels'));
    this.lister = new SessionLister(this.logs, this.labels, this.clock, this.unknown);
  }

  create(sessionId: string, events: readonly StoredEvent[], origin?: Origin): Promise<SessionLog> {
    return this.attempt('store a new session', async () => {
      const lock =
        isSessionId(sessionId) && (await KernelLock.tryAcquire(this.lockPathOf(sessionId)));
      if (!lock) throw cannotCreate(sessionId);

      let isNew = false;
      let file: LogFile | undefined;

      try {
        isNew = !(await this.logs.isTaken(sessionId));
        if (!isNew) throw cannotCreate(sessionId);

        // Until its first synced append, a session holds nothing that a power cut could cost.
        file = await createLog(this.logs, sessionId, events, origin);

        const label = origin ? await this.labelOf(sessionId) : labelAfter(this.unknown, events);
        await this.labels.write(sessionId, label);

        return this.own(sessionId, label, {
          file,
          lock,
          origin,
          lostStop: this.lostStopOf(sessionId),
        });
      } catch (error) {
        await file?.close();
        await (isNew ? this.erase(sessionId, lock) : lock.release());
        throw error;
      }
    });
  }

  open(sessionId: string, waitMs: number, signal: AbortSignal): Promise<OpenedLog> {
    return this.attempt('open the session', async () => {
      await this.requireSession(sessionId);
      const lock = await this.lock(sessionId, waitMs, signal);

      try {
        // The last owner may have deleted it.
        await this.requireSession(sessionId);

        const lostStop = await this.lostStopOf(sessionId).load();
        const label = await this.labelOf(sessionId, signal);
        const origin = await this.logs.originOf(sessionId);
        await this.labels.open(sessionId, label, await this.logs.updatedAt(sessionId));

        const file = await LogFile.open(
          this.logs.pathOf(sessionId),
          this.logs.contentOf(sessionId),
        );

        return {
          hasLostStop: lostStop.isSet,
          log: this.own(sessionId, label, { file, lock, origin, lostStop }),
        };
      } catch (error) {
        await lock.release();
        throw error;
      }
    });
  }

  async *pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage> {
    const { readLog } = await import('./read-log.js');

    try {
      yield* readLog(this.logs, sessionId, query);
    } catch (error) {
      throw storageFailure(`read the session in ${this.logs.path}`, error);
    }
  }

  /** What its log and its files take. Content that a fork shares counts for both. */
  bytesOf(sessionId: string): Promise<number> {
    return this.attempt('measure the session', () => this.logs.bytesOf(sessionId));
  }

  list(query: SessionQuery, pageSize: number): Promise<SessionPage> {
    return this.attempt('list the sessions', () => this.lister.page(query, pageSize));
  }

  delete(sessionId: string, waitMs: number): Promise<void> {
    return this.deleteWithTraces(sessionId, this, async () => {
      if (!(await this.logs.has(sessionId))) return;

      await this.erase(sessionId, await this.lock(sessionId, waitMs, new AbortController().signal));
    });
  }

  /**
   * Has `remove` delete a session from a store, and then removes what this machine keeps beside it.
   * That stays while the other store has a copy of the session.
   */
  deleteWithTraces(
    sessionId: string,
    store: Pick<SessionStorePort, 'pages'>,
    remove: () => Promise<void>,
  ): Promise<void> {
    return this.attempt('delete the session', async () => {
      const { HistoryFile } = await import('./history-file.js');
      const history = new HistoryFile(this.home);
      const prompts = store.pages(sessionId, { omitsState: true });
      const unassigned = await history.unassignedIn(prompts).catch(() => undefined);
      const hasLog = await this.logs.has(sessionId);

      // The log goes first: on a full disk, that makes the room to rewrite the history.
      await remove();

      if (store !== this && (await this.logs.isInDatabase(sessionId))) {
        await rm(this.logs.copyMarkOf(sessionId), { force: true });
      }

      if (store === this ? await this.logs.isInDatabase(sessionId) : hasLog) return;
      if (!hasLog && isSessionId(sessionId)) await new Forks(this.logs).remove(sessionId);

      await history.forget(sessionId, unassigned);

      // A session that died during a command has left its file among those of the running ones.
      const { Neighbours } = await import('../checkpoints/neighbours.js');
      await new Neighbours(this.home, '').clearUp();
    });
  }

  /** From now on, deleting the log leaves the checkpoints and output that the copy uses. */
  noteCopyInDatabase(sessionId: string): Promise<void> {
    return this.attempt('note the copy', () =>
      writePrivateFile(this.logs.copyMarkOf(sessionId), '', true),
    );
  }

  updatedAt(sessionId: string): Promise<number | undefined> {
    return this.attempt('read the session', () => this.logs.updatedAt(sessionId));
  }

  backdate(sessionId: string, updatedAt: number): Promise<void> {
    // The middle of the millisecond, which no rounding takes into another.
    const seconds = (updatedAt + 0.5) / 1000;

    return this.attempt('save the session', () =>
      utimes(this.logs.pathOf(sessionId), seconds, seconds),
    );
  }

  draft(sessionId: string): Promise<Draft> {
    const { logs, labels } = this;
    const path = join(logs.filesOf(sessionId), 'draft');
    const attempt = <T>(work: () => Promise<T>): Promise<T> => this.attempt('store the copy', work);

    return attempt(async () => {
      const lock =
        isSessionId(sessionId) && (await KernelLock.tryAcquire(this.lockPathOf(sessionId)));
      if (!lock) throw cannotCreate(sessionId);

      try {
        if (await logs.isTaken(sessionId)) throw cannotCreate(sessionId);

        await this.lostStopOf(sessionId).clear();

        const file = await LogFile.create(path, logs.contentOf(sessionId), []);

        return {
          append: (events, { sync }) => attempt(() => file.append(events, sync)),
          noteLostStop: () => attempt(() => this.lostStopOf(sessionId).set()),

          // The next listing makes the label.
          publish: () =>
            attempt(async () => {
              await file.close();
              await labels.remove(sessionId);
              await rename(path, logs.pathOf(sessionId));
              await syncFolder(logs.path);
            }),

          close: () =>
            attempt(() =>
              runAll([() => file.close(), () => rm(path, { force: true }), () => lock.release()]),
            ),
        };
      } catch (error) {
        await lock.release();
        throw error;
      }
    });
  }

  /**
   * Deletes a session that was last changed before this time. Decides while it owns the session, so
   * nothing can be added meanwhile, and waits for no owner. One that another format began stays.
   */
  expire(sessionId: string, before: number, isUnused: () => Promise<boolean>): Promise<void> {
    return this.attempt('delete the session', async () => {
      const lock = await this.lock(sessionId, 0, new AbortController().signal);
      let goes = false;

      try {
        goes =
          ((await this.logs.updatedAt(sessionId)) ?? Infinity) < before &&
          (await this.logs.headerOf(sessionId))?.version === FORMAT_VERSION &&
          (await isUnused());
      } finally {
        await (goes ? this.erase(sessionId, lock) : lock.release());
      }
    });
  }

  private attempt<T>(action: string, work: () => Promise<T>): Promise<T> {
    return inStorage(`${action} in ${this.logs.path}`, work);
  }

  private async requireSession(sessionId: string): Promise<void> {
    if (!(await this.logs.has(sessionId))) throw unknownSession(sessionId);
  }

  private async lock(sessionId: string, waitMs: number, signal: AbortSignal): Promise<KernelLock> {
    const path = this.lockPathOf(sessionId);
    const lock = await waitForLock(() => KernelLock.tryAcquire(path), this.clock, waitMs, signal);
    if (!lock) throw sessionLocked(sessionId, await KernelLock.holderOf(path));

    return lock;
  }

  private async erase(sessionId: string, lock: KernelLock): Promise<void> {
    try {
      await this.labels.remove(sessionId);
      await new Forks(this.logs).remove(sessionId);
      await this.lostStopOf(sessionId).clear();
    } finally {
      await lock.release();
    }

    // A lock's file goes only after its session, when there is nothing left for it to guard.
    await rm(this.lockPathOf(sessionId), { force: true });
  }

  private async labelOf(sessionId: string, signal?: AbortSignal): Promise<Label> {
    const { readLabel } = await import('./read-log.js');

    return readLabel(this.logs, sessionId, this.unknown, signal);
  }

  private own(
    sessionId: string,
    label: Label,
    held: Pick<OwnedFiles, 'file' | 'lock' | 'origin' | 'lostStop'>,
  ): SessionLog {
    const { logs, labels } = this;
    const lockPath = this.lockPathOf(sessionId);

    return new FileSessionLog(sessionId, label, { ...held, lockPath, logs, labels });
  }

  private lostStopOf(sessionId: string): LostStopMarker {
    return new LostStopMarker(join(this.home, 'locks', `${sessionId}.stopped`));
  }

  private lockPathOf(sessionId: string): string {
    return join(this.home, 'locks', `${sessionId}.lock`);
  }
}
