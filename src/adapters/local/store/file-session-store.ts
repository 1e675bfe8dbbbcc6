import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { unknownSession } from '../../../domain/base/failure.js';
import { type Label, labelAfter } from '../../../domain/runtime/listing.js';
import {
  cannotCreate,
  isSessionId,
  sessionLocked,
  waitForLock,
} from '../../../domain/runtime/ownership.js';
import type {
  SessionLog,
  SessionPage,
  SessionQuery,
  SessionStorePort,
  StoredSession,
} from '../../../ports/session-store.js';
import { SystemClock } from '../system-clock.js';
import { FileSessionLog } from './file-session-log.js';
import { KernelLock } from './kernel-lock.js';
import { LabelFiles } from './label-files.js';
import { LogFile } from './log-file.js';
import { LogFolder } from './log-folder.js';
import { encodeRecords, HEADER } from './log-format.js';
import { writePrivateFile } from './private-files.js';
import { SessionLister } from './session-lister.js';
import { storageFailure } from './storage-failure.js';

/** Sessions under Berth's home, as docs/stored-format.md describes them. */
export class FileSessionStore implements SessionStorePort {
  private readonly clock = new SystemClock();
  private readonly logs: LogFolder;
  private readonly labels: LabelFiles;
  private readonly lister: SessionLister;
  private readonly unknown: Label;

  constructor(private readonly home: string) {
    this.unknown = { cwd: home };
    this.logs = new LogFolder(join(home, 'sessions'));
    this.labels = new LabelFiles(join(home, 'labels'));
    this.lister = new SessionLister(this.logs, this.labels, this.clock, this.unknown);
  }

  create(sessionId: string, events: readonly StoredEvent[]): Promise<SessionLog> {
    return this.attempt('store a new session', () => {
      const isFree = isSessionId(sessionId) && !this.logs.has(sessionId);
      const lock = isFree ? KernelLock.tryAcquire(this.lockPathOf(sessionId)) : undefined;
      if (!lock) throw cannotCreate(sessionId);

      try {
        const label = labelAfter(this.unknown, events);

        // Until its first synced append, a session holds nothing that a power cut could cost.
        writePrivateFile(this.logs.pathOf(sessionId), encodeRecords(HEADER, events), false);
        this.labels.write(sessionId, label);

        return this.own(sessionId, lock, label);
      } catch (error) {
        rmSync(this.logs.pathOf(sessionId), { force: true });
        this.retire(sessionId, lock);
        throw error;
      }
    });
  }

  open(
    sessionId: string,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<StoredSession & { readonly log: SessionLog }> {
    return this.attempt('open the session', async () => {
      this.requireSession(sessionId);
      const lock = await this.lock(sessionId, waitMs, signal);

      try {
        // The last owner may have deleted it.
        this.requireSession(sessionId);
        const stored = await this.logs.read(sessionId, signal);
        const label = labelAfter(this.unknown, stored.events);
        await this.labels.open(sessionId, label, this.logs.updatedAt(sessionId));

        return { ...stored, log: this.own(sessionId, lock, label) };
      } catch (error) {
        lock.release();
        throw error;
      }
    });
  }

  read(sessionId: string): Promise<StoredSession> {
    return this.attempt('read the session', () => {
      this.requireSession(sessionId);

      return this.logs.read(sessionId);
    });
  }

  list(query: SessionQuery, pageSize: number): Promise<SessionPage> {
    return this.attempt('list the sessions', () => this.lister.page(query, pageSize));
  }

  delete(sessionId: string, waitMs: number): Promise<void> {
    return this.attempt('delete the session', async () => {
      const { HistoryFile } = await import('./history-file.js');
      const history = new HistoryFile(this.home);
      const stored = history.hasUnassigned
        ? await this.read(sessionId).catch(() => undefined)
        : undefined;

      // The log goes first: on a full disk, that makes the room to rewrite the history.
      await this.removeLog(sessionId, waitMs);
      await history.forget(sessionId, stored?.events);
    });
  }

  private async removeLog(sessionId: string, waitMs: number): Promise<void> {
    if (!this.logs.has(sessionId)) return;

    const lock = await this.lock(sessionId, waitMs, new AbortController().signal);

    try {
      await this.labels.remove(sessionId);
      rmSync(this.logs.pathOf(sessionId), { force: true });
    } catch (error) {
      lock.release();
      throw error;
    }

    this.retire(sessionId, lock);
  }

  private async attempt<T>(action: string, work: () => Promise<T> | T): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw storageFailure(`${action} in ${this.logs.path}`, error);
    }
  }

  private requireSession(sessionId: string): void {
    if (!this.logs.has(sessionId)) throw unknownSession(sessionId);
  }

  private async lock(sessionId: string, waitMs: number, signal: AbortSignal): Promise<KernelLock> {
    const path = this.lockPathOf(sessionId);
    const lock = await waitForLock(() => KernelLock.tryAcquire(path), this.clock, waitMs, signal);
    if (!lock) throw sessionLocked(sessionId, KernelLock.holderOf(path));

    return lock;
  }

  /** A lock's file goes only after its session, when there is nothing left for it to guard. */
  private retire(sessionId: string, lock: KernelLock): void {
    lock.release();
    rmSync(this.lockPathOf(sessionId), { force: true });
  }

  private own(sessionId: string, lock: KernelLock, label: Label): SessionLog {
    const { logs, labels } = this;
    const file = new LogFile(logs.pathOf(sessionId));
    const lockPath = this.lockPathOf(sessionId);

    return new FileSessionLog(sessionId, label, { file, lock, lockPath, logs, labels });
  }

  private lockPathOf(sessionId: string): string {
    return join(this.home, 'locks', `${sessionId}.lock`);
  }
}
