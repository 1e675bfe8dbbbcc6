import stringWidth from 'fast-string-width';
import { storedSessions } from '../../composition/stored-sessions.js';
import { KIB, MIB } from '../../domain/base/limits.js';
import { usedSessions } from '../../domain/runtime/used-sessions.js';
import type { SessionSummary } from '../../ports/session-store.js';
import { printJson, printPieces, printToStderr } from '../output.js';
import { field, localTime } from './text.js';

export interface ListOptions {
  readonly cwd?: string;
  readonly limit: number;
  readonly all?: boolean;
  readonly json?: boolean;
}

type MeasuredSession = SessionSummary & { readonly bytes: number };

function sizeText(bytes: number): string {
  return bytes < MIB ? `${Math.ceil(bytes / KIB)} KiB` : `${(bytes / MIB).toFixed(1)} MiB`;
}

function table(sessions: readonly MeasuredSession[]): string {
  const heading = ['ID', 'UPDATED', 'SIZE', 'FOLDER', 'TITLE'];

  const rows = [
    heading,
    ...sessions.map(({ sessionId, updatedAt, bytes, cwd, title = '(untitled)' }) =>
      [sessionId, localTime(updatedAt), sizeText(bytes), cwd, title].map(field),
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
  const store = storedSessions(process.env);
  const page = await usedSessions(store, { cwd }, all ? Infinity : limit);
  const sessions: MeasuredSession[] = [];

  for (const session of page.sessions) {
    sessions.push({ ...session, bytes: await store.bytesOf(session.sessionId) });
  }

  if (json) {
    const dated = sessions.map(({ sessionId, cwd: folder, title = null, updatedAt, bytes }) => ({
      sessionId,
      title,
      cwd: folder,
      updatedAt: new Date(updatedAt).toISOString(),
      bytes,
    }));

    await printJson(dated);
  } else if (sessions.length > 0) {
    await printPieces([table(sessions)]);
  } else {
    printToStderr(`No stored sessions${cwd === undefined ? '' : ` in ${field(cwd)}`}.`);
  }

  if (page.nextCursor) printToStderr(`These are the newest ${limit}. --all lists every one.`);
}
