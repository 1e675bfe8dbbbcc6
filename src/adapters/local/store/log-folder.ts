import { lstat, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { isSessionId } from '../../../domain/runtime/ownership.js';
import type { Origin } from '../../../ports/session-store.js';
import { ignoreMissing } from '../files/disk-errors.js';
import { ContentFolder } from './content-folder.js';
import type { Header } from './log-format.js';
import { LogLines } from './log-lines.js';
import { namesIn } from './private-files.js';

const LOG = '.jsonl';
const REMAINS = '.deleted';

/** Follows no link. What goes meanwhile counts as nothing. */
async function bytesUnder(path: string): Promise<number> {
  const stats = await lstat(path).catch(ignoreMissing);
  if (!stats?.isDirectory()) return stats?.size ?? 0;

  const names = await namesIn(path);
  const sizes = await Promise.all(names.map((name) => bytesUnder(join(path, name))));

  return sizes.reduce((sum, size) => sum + size, 0);
}

/** The folder of logs. A session exists exactly as long as its log does. */
export class LogFolder {
  constructor(readonly path: string) {}

  pathOf(sessionId: string): string {
    return this.path + sep + sessionId + LOG;
  }

  /** What forks need of a deleted session's log. */
  remainsOf(sessionId: string): string {
    return this.path + sep + sessionId + REMAINS;
  }

  /** The folder of all else that belongs to the session. */
  filesOf(sessionId: string): string {
    return `${this.path}${sep}${sessionId}.files`;
  }

  /** An empty file, which says that a copy of the session in a database uses its files too. */
  copyMarkOf(sessionId: string): string {
    return join(this.filesOf(sessionId), 'in-database');
  }

  async isInDatabase(sessionId: string): Promise<boolean> {
    if (!isSessionId(sessionId)) return false;

    return (await stat(this.copyMarkOf(sessionId)).catch(ignoreMissing)) !== undefined;
  }

  contentOf(sessionId: string): ContentFolder {
    return new ContentFolder(join(this.filesOf(sessionId), 'content'));
  }

  ids(): Promise<string[]> {
    return this.idsWith(LOG);
  }

  async deletedIds(): Promise<string[]> {
    return (await this.idsWith(REMAINS)).filter(isSessionId);
  }

  /** Whether there is a log of that name, or the remains of one. */
  async isTaken(sessionId: string): Promise<boolean> {
    if (!isSessionId(sessionId)) return false;

    const paths = [this.pathOf(sessionId), this.remainsOf(sessionId)];

    return (await Promise.all(paths.map((path) => stat(path).catch(ignoreMissing)))).some(Boolean);
  }

  async has(sessionId: string): Promise<boolean> {
    return (await this.updatedAt(sessionId)) !== undefined;
  }

  /** When it was last appended to. Undefined if there is no such session. */
  async updatedAt(sessionId: string): Promise<number | undefined> {
    if (!isSessionId(sessionId)) return undefined;

    const stats = await stat(this.pathOf(sessionId)).catch(ignoreMissing);

    return stats?.isFile() ? Math.floor(stats.mtimeMs) : undefined;
  }

  /** The caller closes them. Undefined if there is no such log. */
  async lines(sessionId: string, orRemains = false): Promise<LogLines | undefined> {
    const live = (await this.has(sessionId))
      ? await LogLines.open(this.pathOf(sessionId)).catch(ignoreMissing)
      : undefined;

    return live || !orRemains
      ? live
      : LogLines.open(this.remainsOf(sessionId)).catch(ignoreMissing);
  }

  /** Also of a deleted session whose remains are kept. */
  async headerOf(sessionId: string): Promise<Header | undefined> {
    const lines = await this.lines(sessionId, true);

    try {
      return await lines?.headerAt(0);
    } finally {
      await lines?.close();
    }
  }

  async originOf(sessionId: string): Promise<Origin | undefined> {
    return (await this.headerOf(sessionId))?.origin;
  }

  async bytesOf(sessionId: string): Promise<number> {
    return (await bytesUnder(this.pathOf(sessionId))) + (await bytesUnder(this.filesOf(sessionId)));
  }

  private async idsWith(extension: string): Promise<string[]> {
    return (await namesIn(this.path))
      .filter((name) => name.endsWith(extension))
      .map((name) => name.slice(0, -extension.length));
  }
}
