import { rename, rm, truncate, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Origin } from '../../../ports/session-store.js';
import { ignoreMissing } from '../files/disk-errors.js';
import type { LogFolder } from './log-folder.js';
import { makePrivateFolder, namesIn, PRIVATE_FILE, syncFolder } from './private-files.js';

const WHOLLY = { recursive: true, force: true };

/**
 * Keeps the records that forks refer to. A deleted origin's log is renamed, and cut down to what
 * its forks need. That takes no room on the disk, and changes no file of any fork.
 */
export class Forks {
  constructor(private readonly logs: LogFolder) {}

  /** Leaves the fork's name with its origin, so that a deletion need not look into every log. */
  async add(forkId: string, origin: Origin): Promise<void> {
    if (!(await this.logs.isTaken(origin.sessionId))) return;

    const folder = this.folderOf(origin.sessionId);

    await makePrivateFolder(folder);
    await writeFile(join(folder, forkId), '', { mode: PRIVATE_FILE });
    await Promise.all([folder, dirname(folder)].map(syncFolder));
  }

  /** Removes a session's log and files, and all that was kept of others for its sake alone. */
  async remove(sessionId: string): Promise<void> {
    const { logs } = this;
    const [log, remains] = [logs.pathOf(sessionId), logs.remainsOf(sessionId)];

    if ((await namesIn(this.folderOf(sessionId))).length > 0) {
      await rename(log, remains).catch(ignoreMissing);
    }

    const deleted = await logs.deletedIds();

    if (deleted.includes(sessionId)) await this.trim(sessionId);
    else await this.erase(sessionId, log);

    // Every deletion looks at all of them, and so finishes what a crash or a failure has left.
    for (const id of deleted) if (id !== sessionId) await this.trim(id).catch(() => undefined);
  }

  private async trim(sessionId: string): Promise<void> {
    const { logs } = this;
    const needed = await this.lastNeeded(sessionId);
    if (needed === 0) return this.erase(sessionId, logs.remainsOf(sessionId));

    const content = logs.contentOf(sessionId);
    const kept = this.foldersOfLog(sessionId).map((path) => basename(path));
    const isShared = await logs.isInDatabase(sessionId);

    for (const name of isShared ? [] : await namesIn(logs.filesOf(sessionId))) {
      if (!kept.includes(name)) await rm(join(logs.filesOf(sessionId), name), WHOLLY);
    }

    const lines = await logs.lines(sessionId, true);

    try {
      if (lines?.path !== logs.remainsOf(sessionId)) return;

      // The header stays even if no record does, since it may name an origin.
      const end = (await lines.boundary(needed)).end || (await lines.startingIn(0, 1))[0]?.end;
      if (end === undefined || end === lines.size) return;

      await content.keepOnly(lines.forwards(0, end));
      await truncate(lines.path, end).catch(ignoreMissing);
    } finally {
      await lines?.close();
    }
  }

  /** The files go first, so that a failure leaves something that can be deleted again. */
  private async erase(sessionId: string, log: string): Promise<void> {
    const isShared = await this.logs.isInDatabase(sessionId);

    for (const folder of isShared ? this.foldersOfLog(sessionId) : [this.logs.filesOf(sessionId)]) {
      await rm(folder, WHOLLY);
    }

    await rm(log, { force: true });
  }

  /** Of a session's files, those that only its log needs. A copy in a database uses the rest. */
  private foldersOfLog(sessionId: string): string[] {
    return [this.logs.contentOf(sessionId).path, this.folderOf(sessionId)];
  }

  /** The `seq` of the last record that a living fork has from it, directly or not. 0 for none. */
  private async lastNeeded(sessionId: string, origins: readonly string[] = []): Promise<number> {
    let last = 0;

    for (const forkId of await namesIn(this.folderOf(sessionId))) {
      const origin = origins.includes(forkId) ? undefined : await this.logs.originOf(forkId);
      if (origin?.sessionId !== sessionId) continue;

      const isAlive = await this.logs.has(forkId);
      const wanted = isAlive ? Infinity : await this.lastNeeded(forkId, [...origins, sessionId]);

      last = Math.max(last, Math.min(origin.seq, wanted));
    }

    return last;
  }

  private folderOf(sessionId: string): string {
    return join(this.logs.filesOf(sessionId), 'forks');
  }
}
