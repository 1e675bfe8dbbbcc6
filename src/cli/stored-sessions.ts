import { writeFile } from 'node:fs/promises';
import stringWidth from 'fast-string-width';
import { EXIT } from '../client/options.js';
import { sanitize } from '../client/view/sanitizer.js';
import type { Adapters } from '../composition/adapters.js';
import { configured } from '../composition/configured.js';
import { knownSecrets } from '../composition/known-secrets.js';
import { localAdapters } from '../composition/local-adapters.js';
import { storedSessions } from '../composition/stored-sessions.js';
import { loadState } from '../domain/agent/load-state.js';
import type { StoredEvent } from '../domain/base/events/session-event.js';
import { Failure, isFailure, messageOf } from '../domain/base/failure.js';
import { DEFAULT_LIMITS } from '../domain/base/limits.js';
import { oneLine } from '../domain/base/text/cut.js';
import { requireSession } from '../domain/runtime/ownership.js';
import { exportMarkdown } from '../domain/session/export/export-markdown.js';
import { maskedEvents } from '../domain/session/export/masked-events.js';
import type { SessionSummary } from '../ports/session-store.js';
import { jsonText } from './json-text.js';

export interface ListOptions {
  readonly cwd?: string;
  readonly limit: number;
  readonly all?: boolean;
  readonly json?: boolean;
}

/** Each page looks at every session's date, so pages are large. */
const LARGEST_PAGE = 100_000;

const FIELD_CHARACTERS = 4096;

/** Stored text as one line that a terminal can show. */
function field(text: string): string {
  return oneLine(sanitize(text), FIELD_CHARACTERS);
}

/** The user's own time, to the minute. */
function localTime(ms: number): string {
  const offset = new Date(ms).getTimezoneOffset() * 60_000;

  return new Date(ms - offset).toISOString().slice(0, 16).replace('T', ' ');
}

async function namingUnknown<T>(id: string, reading: Promise<T>): Promise<T> {
  try {
    return await reading;
  } catch (error) {
    if (!isFailure(error, 'unknown_session')) throw error;

    throw new Failure(
      error.code,
      `There is no session "${field(id)}". "berth sessions" lists them.`,
    );
  }
}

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

export interface ExportOptions {
  readonly output?: string;
  readonly json?: boolean;
}

const parseEvents: (json: string) => StoredEvent[] = JSON.parse;

interface Transcript {
  readonly events: readonly StoredEvent[];
  readonly title?: string;
  readonly cwd: string;
  readonly settings: { readonly model: string; readonly mode: string };
}

async function transcriptOf(sessionId: string): Promise<Transcript> {
  const store = storedSessions(process.env);
  const loading = loadState((query) => store.pages(sessionId, query), DEFAULT_LIMITS);
  const { state, damagedRecords } = await namingUnknown(sessionId, loading);
  const secrets = await knownSecrets(process.env);
  const { title, cwd, settings } = state;
  const events: StoredEvent[] = [];

  for await (const record of state.history.active()) events.push(record);
  if (damagedRecords > 0) process.stderr.write(`Damaged records left out: ${damagedRecords}.\n`);

  return { events: maskedEvents(events, secrets), ...secrets.data({ title, cwd, settings }) };
}

/** Cleaned first: a sequence taken out afterwards could join backticks into a code fence. */
function markdownOf({ events, title = '' }: Transcript, sessionId?: string): string {
  const clean = JSON.stringify(events, (_key, value: unknown) =>
    typeof value === 'string' ? sanitize(value) : value,
  );

  return exportMarkdown(parseEvents(clean), { sessionId, title: sanitize(title) });
}

export async function show(sessionId: string, json: boolean): Promise<void> {
  const transcript = await transcriptOf(sessionId);
  const { events, title = null, cwd } = transcript;
  const { model, mode } = transcript.settings;
  const [created, updated] = [events[0]?.at ?? 0, events.at(-1)?.at ?? 0];
  const markdown = markdownOf(transcript);

  if (json) {
    const createdAt = new Date(created).toISOString();
    const updatedAt = new Date(updated).toISOString();
    const facts = { sessionId, title, cwd, model, mode, createdAt, updatedAt, markdown };

    process.stdout.write(`${jsonText(facts)}\n`);
    return;
  }

  const lines = [
    `Session  ${sessionId}`,
    `Folder   ${field(cwd)}`,
    `Model    ${field(model)}`,
    `Mode     ${mode}`,
    `Created  ${localTime(created)}`,
    `Updated  ${localTime(updated)}`,
  ];

  process.stdout.write(`${lines.join('\n')}\n\n${markdown}`);
}

export async function exportSession(sessionId: string, options: ExportOptions): Promise<void> {
  const { output, json } = options;
  const transcript = await transcriptOf(sessionId);
  const text = json ? `${jsonText(transcript.events)}\n` : markdownOf(transcript, sessionId);

  if (output === undefined) {
    process.stdout.write(text);
    return;
  }

  try {
    await writeFile(output, text, { flag: 'wx', mode: 0o600 });
  } catch (cause) {
    const isTaken = messageOf(cause).startsWith('EEXIST');
    const problem = isTaken ? 'It exists already. Name a new file.' : messageOf(cause);

    throw new Failure('file_access', `Could not write ${output}. ${problem}`, { cause });
  }
}

async function removeOne({ store, limits }: Adapters, sessionId: string): Promise<void> {
  // A mistyped id must not be reported as deleted, but an unreadable session may go.
  await namingUnknown(sessionId, requireSession(store, sessionId)).catch((error: unknown) => {
    if (isFailure(error, 'unknown_session')) throw error;
  });

  await store.delete(sessionId, limits.lockWaitSeconds * 1000);
}

/** Goes on through failures, and then exits 1. */
export async function remove(sessionIds: readonly string[], json: boolean): Promise<void> {
  const adapters = await configured(localAdapters(process.env), process.env);
  const deleted: string[] = [];

  for (const sessionId of new Set(sessionIds)) {
    try {
      await removeOne(adapters, sessionId);
      deleted.push(sessionId);
      if (!json) process.stdout.write(`Deleted ${sessionId}\n`);
    } catch (error) {
      process.stderr.write(`berth: ${sanitize(messageOf(error))}\n`);
      process.exitCode = EXIT.failure;
    }
  }

  if (json) process.stdout.write(`${jsonText({ deleted })}\n`);
}
