import {
  cursorAt,
  isAfterCursor,
  type Label,
  newestFirst,
  type Position,
} from '../../../domain/runtime/listing.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { SessionPage, SessionQuery, SessionSummary } from '../../../ports/session-store.js';
import { folderKeyOf, folderKeysFor, type LabelFiles, type LabelName } from './label-files.js';
import type { LogFolder } from './log-folder.js';

const SESSIONS_BETWEEN_YIELDS = 2000;

interface Entry extends Position {
  readonly names: readonly LabelName[];
}

/** Of several labels, none can be trusted. */
function soleName(names: readonly LabelName[]): LabelName | undefined {
  return names.length === 1 ? names[0] : undefined;
}

/** What a listing had left, so that paging through it does not scan the folder for each page. */
interface Remainder extends SessionQuery {
  readonly entries: readonly Entry[];
}

/** Orders sessions by the names of their labels, and opens only those of one page. */
export class SessionLister {
  private remainder: Remainder | undefined;

  constructor(
    private readonly logs: LogFolder,
    private readonly labels: LabelFiles,
    private readonly clock: ClockPort,
    /** Stands for the folder of a session whose log no longer names one. */
    private readonly unknown: Label,
  ) {}

  async page({ cwd, cursor }: SessionQuery, pageSize: number): Promise<SessionPage> {
    const { remainder } = this;
    const goesOn = remainder && remainder.cursor === cursor && remainder.cwd === cwd;
    const entries = goesOn ? remainder.entries : await this.scan({ cwd, cursor });
    const sessions: SessionSummary[] = [];
    this.remainder = undefined;

    for (const [index, { sessionId, updatedAt, names }] of entries.entries()) {
      if (!(await this.logs.has(sessionId))) continue;

      const last = sessions.at(-1);

      if (last && sessions.length >= pageSize) {
        this.remainder = { cwd, cursor: cursorAt(last), entries: entries.slice(index) };

        return { sessions, nextCursor: cursorAt(last) };
      }

      const name = soleName(names);
      const label =
        (name && (await this.labels.read(name.file))) ?? (await this.rebuild(sessionId, names));
      sessions.push({ ...label, sessionId, updatedAt });
    }

    return { sessions };
  }

  private async scan({ cwd, cursor }: SessionQuery): Promise<readonly Entry[]> {
    const isDue = isAfterCursor(cursor);
    const wanted = cwd === undefined ? undefined : folderKeysFor(cwd);
    const [ids, labels] = await Promise.all([this.logs.ids(), this.labels.names()]);
    const entries: Entry[] = [];
    let seen = 0;

    for (const sessionId of ids) {
      seen += 1;
      if (seen % SESSIONS_BETWEEN_YIELDS === 0) await this.clock.yield();

      const names = labels.get(sessionId) ?? [];
      const name = soleName(names);

      if (wanted !== undefined) {
        const key = name?.folderKey ?? folderKeyOf((await this.rebuild(sessionId, names)).cwd);
        if (!wanted.includes(key)) continue;
      }

      const updatedAt = name?.updatedAt ?? (await this.logs.updatedAt(sessionId));
      if (updatedAt !== undefined) entries.push({ sessionId, updatedAt, names });
    }

    return entries.filter(isDue).sort(newestFirst);
  }

  /** Only a lost or damaged label makes a listing read a log. */
  private async rebuild(sessionId: string, names: readonly LabelName[]): Promise<Label> {
    try {
      const before = await this.logs.updatedAt(sessionId);
      if (before === undefined) return this.unknown;

      const { readLabel } = await import('./read-log.js');
      const label = await readLabel(this.logs, sessionId, this.unknown);

      // An owner that has appended meanwhile knows better.
      if ((await this.logs.updatedAt(sessionId)) === before) {
        await this.labels.write(sessionId, label, names);
      }

      return label;
    } catch {
      // Loading it will say what is wrong. The other sessions must still be listed.
      return { ...this.unknown, title: '(unreadable)' };
    }
  }
}
