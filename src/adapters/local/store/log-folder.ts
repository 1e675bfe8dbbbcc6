import { stat } from 'node:fs/promises';
import { sep } from 'node:path';
import { isSessionId } from '../../../domain/runtime/ownership.js';
import type { RecordPage } from '../../../ports/session-store.js';
import { ignoreMissing } from '../files/disk-errors.js';
import { namesIn } from './private-files.js';

const EXTENSION = '.jsonl';

/** The folder of logs. A session exists exactly as long as its log does. */
export class LogFolder {
  constructor(readonly path: string) {}

  pathOf(sessionId: string): string {
    return this.path + sep + sessionId + EXTENSION;
  }

  /** The folder of all else that belongs to the session. */
  filesOf(sessionId: string): string {
    return `${this.path}${sep}${sessionId}.files`;
  }

  async ids(): Promise<string[]> {
    return (await namesIn(this.path))
      .filter((name) => name.endsWith(EXTENSION))
      .map((name) => name.slice(0, -EXTENSION.length));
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

  async read(sessionId: string, signal?: AbortSignal): Promise<RecordPage> {
    const { readLog } = await import('./read-log.js');

    return readLog(this.pathOf(sessionId), signal);
  }
}
