import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pagesOf } from '../../../domain/agent/history.js';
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
import { FileSessionLog, LostStopMarker } from './file-session-log.js';
import { KernelLock } from './kernel-lock.js';
import { LabelFiles } from './label-files.js';
import { encodeRecords, HEADER, LogFile } from './log-file.js';
import { LogFolder } from './log-folder.js';
import { inStorage, writePrivateFile } from './private-files.js';
import { SessionLister } from './session-lister.js';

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

  create(sessionId: string, own: readonly StoredEvent[], origin?: Origin): Promise<SessionLog> {
    return this.attempt('store a new session', async () => {
      const inherited =
        origin && (await this.logs.has(origin.sessionId))
          ? (await this.logs.read(origin.sessionId)).events.filter(({ seq }) => seq <= origin.seq)
          : [];
      const events = [...inherited, ...own];
      const lock =
        isSessionId(sessionId) && (await KernelLock.tryAcquire(this.lockPathOf(sessionId)));
      if (!lock) throw cannotCreate(sessionId);

      let isNew = false;

      try {
        isNew = !(await this.logs.has(sessionId));
        if (!isNew) throw cannotCreate(sessionId);

        const label = labelAfter(this.unknown, events);

        // Until its first synced append, a session holds nothing that a power cut could cost.
        await writePrivateFile(this.logs.pathOf(sessionId), encodeRecords(HEADER, events), false);
        await this.labels.write(sessionId, label);

        return await this.own(sessionId, lock, label, this.lostStopOf(sessionId));
      } catch (error) {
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
        const stored = await this.logs.read(sessionId, signal);
        const label = labelAfter(this.unknown, stored.events);
        await this.labels.open(sessionId, label, await this.logs.updatedAt(sessionId));

        return {
          hasLostStop: lostStop.isSet,
          log: await this.own(sessionId, lock, label, lostStop),
        };
      } catch (error) {
        await lock.release();
        throw error;
      }
    });
  }

  async *pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage> {
    const { events, damagedRecords } = await this.attempt('read the session', async () => {
      await this.requireSession(sessionId);

      return this.logs.read(sessionId);
    });

    yield { events: [], damagedRecords };
    yield* pagesOf(events, query);
  }

  list(query: SessionQuery, pageSize: number): Promise<SessionPage> {
    return this.attempt('list the sessions', () => this.lister.page(query, pageSize));
  }

  delete(sessionId: string, waitMs: number): Promise<void> {
    return this.attempt('delete the session', async () => {
      const { HistoryFile } = await import('./history-file.js');
      const history = new HistoryFile(this.home);
      const stored = (await history.hasUnassigned())
        ? await this.logs.read(sessionId).catch(() => undefined)
        : undefined;

      // The log goes first: on a full disk, that makes the room to rewrite the history.
      if (await this.logs.has(sessionId)) {
        const lock = await this.lock(sessionId, waitMs, new AbortController().signal);

        await this.erase(sessionId, lock);
      } else if (isSessionId(sessionId)) {
        await rm(this.logs.filesOf(sessionId), { recursive: true, force: true });
      }

      await history.forget(sessionId, stored?.events);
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
      // First, so that a failure leaves a session that can be deleted again.
      await rm(this.logs.filesOf(sessionId), { recursive: true, force: true });
      await this.labels.remove(sessionId);
      await rm(this.logs.pathOf(sessionId), { force: true });
      await this.lostStopOf(sessionId).clear();
    } finally {
      await lock.release();
    }

    // A lock's file goes only after its session, when there is nothing left for it to guard.
    await rm(this.lockPathOf(sessionId), { force: true });
  }

  private async own(
    sessionId: string,
    lock: KernelLock,
    label: Label,
    lostStop: LostStopMarker,
  ): Promise<SessionLog> {
    const { logs, labels } = this;
    const file = await LogFile.open(logs.pathOf(sessionId));
    const lockPath = this.lockPathOf(sessionId);

    return new FileSessionLog(sessionId, label, { file, lock, lockPath, lostStop, logs, labels });
  }

  private lostStopOf(sessionId: string): LostStopMarker {
    return new LostStopMarker(join(this.home, 'locks', `${sessionId}.stopped`));
  }

  private lockPathOf(sessionId: string): string {
    return join(this.home, 'locks', `${sessionId}.lock`);
  }
}
