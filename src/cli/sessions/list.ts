import stringWidth from 'fast-string-width';
import { storedSessions } from '../../composition/stored-sessions.js';
import type { SessionSummary } from '../../ports/session-store.js';
import { jsonText } from '../json-text.js';
import { field, localTime } from './stored.js';

export interface ListOptions {
  readonly cwd?: string;
  readonly limit: number;
  readonly all?: boolean;
  readonly json?: boolean;
}

/** Each page looks at every session's date, so pages are large. */
const LARGEST_PAGE = 100_000;

async function newest(
  cwd: string | undefined,
  most: number,
): Promise<{ sessions: SessionSummary[]; hasMore: boolean }> {
  const store = storedSessions(process.env);
  let sessions: SessionSummary[] = [];
  let cursor: string | undefined;

  do {
    const page = await store.list({ cwd, cursor }, Math.min(most - sessions.length, LARGEST_PAGE));

    sessions = sessions.concat(page.sessions);
    cursor = page.nextCursor;
  } while (cursor !== undefined && sessions.length < most);

  return { sessions, hasMore: cursor !== undefined };
}

function table(sessions: readonly SessionSummary[]): string {
  const heading = ['ID', 'UPDATED', 'FOLDER', 'TITLE'];

  const rows = [
    heading,
    ...sessions.map(({ sessionId, updatedAt, cwd, title = '(untitled)' }) =>
      [sessionId, localTime(updatedAt), cwd, title].map(field),
    ),
  ];

  const widths = heading.map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, stringWidth(row[column] ?? '')), 0),
  );

  const padded = (cell: string, column: number): string =>
    cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));

  return rows.map((row) => `${row.map(padded).join('  ').trimEnd()}\n`).join('');
}

export async function list({ cwd, limit, all, json }: ListOptions): Promise<void> {
  const { sessions, hasMore } = await newest(cwd, all ? Infinity : limit);

  if (json) {
    const dated = sessions.map(({ sessionId, cwd: folder, title = null, updatedAt }) => ({
      sessionId,
      title,
      cwd: folder,
      updatedAt: new Date(updatedAt).toISOString(),
    }));

    process.stdout.write(`${jsonText(dated)}\n`);
  } else if (sessions.length > 0) {
    process.stdout.write(table(sessions));
  } else {
    process.stderr.write(`No stored sessions${cwd === undefined ? '' : ` in ${field(cwd)}`}.\n`);
  }

  if (hasMore) process.stderr.write(`These are the newest ${limit}. --all lists every one.\n`);
}
