import { open, rm, writeFile } from 'node:fs/promises';
import stringWidth from 'fast-string-width';
import { EXIT } from '../client/options.js';
import { sanitize } from '../client/view/sanitizer.js';
import type { Adapters } from '../composition/adapters.js';
import { configured } from '../composition/configured.js';
import { knownSecrets } from '../composition/known-secrets.js';
import { localAdapters } from '../composition/local-adapters.js';
import { storedSessions } from '../composition/stored-sessions.js';
import { Gaps } from '../domain/agent/gaps.js';
import { type History, isActive } from '../domain/agent/history.js';
import { loadState } from '../domain/agent/load-state.js';
import type { StoredEvent } from '../domain/base/events/session-event.js';
import { Failure, isFailure, messageOf } from '../domain/base/failure.js';
import { DEFAULT_LIMITS, KIB, MIB } from '../domain/base/limits.js';
import { oneLine } from '../domain/base/text/cut.js';
import { type CopyOutcome, copySession } from '../domain/runtime/copy-session.js';
import { requireSession } from '../domain/runtime/ownership.js';
import { usedSessions } from '../domain/runtime/used-sessions.js';
import { exportMarkdown } from '../domain/session/export/export-markdown.js';
import { maskedStretches } from '../domain/session/export/masked-events.js';
import type { RecordPage, SessionStorePort, SessionSummary } from '../ports/session-store.js';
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

type MeasuredSession = SessionSummary & { readonly bytes: number };

/** Stored text as one line that a terminal can show. */
function field(text: string): string {
  return oneLine(sanitize(text), FIELD_CHARACTERS);
}

/** The user's own time, to the minute. */
function localTime(ms: number): string {
  const offset = new Date(ms).getTimezoneOffset() * 60_000;

  return new Date(ms - offset).toISOString().slice(0, 16).replace('T', ' ');
}

function sizeText(bytes: number): string {
  return bytes < MIB ? `${Math.ceil(bytes / KIB)} KiB` : `${(bytes / MIB).toFixed(1)} MiB`;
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
): Promise<{ sessions: MeasuredSession[]; hasMore: boolean }> {
  const store = storedSessions(process.env);
  const sessions: MeasuredSession[] = [];
  let cursor: string | undefined;

  do {
    const page = await usedSessions(
      store,
      { cwd, cursor },
      Math.min(most - sessions.length, LARGEST_PAGE),
    );

    for (const session of page.sessions) {
      sessions.push({ ...session, bytes: await store.bytesOf(session.sessionId) });
    }

    cursor = page.nextCursor;
  } while (cursor !== undefined && sessions.length < most);

  return { sessions, hasMore: cursor !== undefined };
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
  const { sessions, hasMore } = await newest(cwd, all ? Infinity : limit);

  if (json) {
    const dated = sessions.map(({ sessionId, cwd: folder, title = null, updatedAt, bytes }) => ({
      sessionId,
      title,
      cwd: folder,
      updatedAt: new Date(updatedAt).toISOString(),
      bytes,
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
  readonly history: History;
  /** The active history, masked. It is read as it is taken, once. */
  readonly stretches: AsyncIterable<readonly StoredEvent[]>;
  readonly title?: string;
  readonly cwd: string;
  readonly settings: { readonly model: string; readonly mode: string };
}

async function* activeRecords(
  pages: AsyncIterable<RecordPage>,
  { skipped, watermark }: History,
): AsyncIterable<StoredEvent> {
  const gaps = new Gaps();
  let damaged = 0;

  for await (const { events, damagedRecords } of pages) {
    damaged += damagedRecords;
    gaps.follow(events);

    // What its owner has added since may have been rewound by now.
    yield* events.filter((record) => record.seq <= watermark && isActive(record, skipped));
  }

  if (damaged > 0) process.stderr.write(`Damaged records left out: ${damaged}.\n`);
  if (gaps.missing > damaged) process.stderr.write(`Records missing: ${gaps.missing - damaged}.\n`);
}

async function transcriptOf(sessionId: string): Promise<Transcript> {
  const store = storedSessions(process.env);
  const loading = loadState((query) => store.pages(sessionId, query), DEFAULT_LIMITS);
  const { history, title, cwd, settings } = (await namingUnknown(sessionId, loading)).state;
  const secrets = await knownSecrets(process.env);
  const records = activeRecords(store.pages(sessionId, { omitsState: true }), history);
  const stretches = maskedStretches(records, secrets);

  return { history, stretches, ...secrets.data({ title, cwd, settings }) };
}

/** Cleaned first: a sequence taken out afterwards could join backticks into a code fence. */
async function* cleaned({ stretches }: Transcript): AsyncIterable<readonly StoredEvent[]> {
  const clean = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? sanitize(value) : value;

  for await (const events of stretches) yield parseEvents(JSON.stringify(events, clean));
}

function markdownOf(transcript: Transcript, sessionId?: string): AsyncIterable<string> {
  const { title = '', history } = transcript;
  const options = { sessionId, title: sanitize(title), skipped: history.skipped };

  return exportMarkdown(cleaned(transcript), options);
}

/** The pieces of one JSON list. */
async function* recordsOf({ stretches }: Transcript): AsyncIterable<string> {
  let separator = '';

  yield '[';

  for await (const events of stretches) {
    if (events.length === 0) continue;

    yield separator + jsonText(events).slice('['.length, -'\n]'.length);
    separator = ',';
  }

  yield '\n]\n';
}

/** Goes only as fast as its reader, and ends quietly if that leaves, as `head` does. */
async function print(pieces: AsyncIterable<string>): Promise<void> {
  for await (const piece of pieces) {
    const cause = await new Promise((resolve) => process.stdout.write(piece, resolve));
    if (!cause) continue;
    if (messageOf(cause).includes('EPIPE')) return;

    throw new Failure('file_access', `Could not write the output. ${messageOf(cause)}`, { cause });
  }
}

async function* insideJsonString(pieces: AsyncIterable<string>): AsyncIterable<string> {
  for await (const piece of pieces) yield jsonText(piece).slice(1, -1);
}

async function timeOfFirst(records: AsyncIterable<StoredEvent>): Promise<number> {
  for await (const { at } of records) return at;

  return 0;
}

export async function show(sessionId: string, json: boolean): Promise<void> {
  const transcript = await transcriptOf(sessionId);
  const { history, title = null, cwd } = transcript;
  const { model, mode } = transcript.settings;
  const created = await timeOfFirst(history.active());
  const updated = await timeOfFirst(history.active({ newestFirst: true }));

  if (json) {
    const createdAt = new Date(created).toISOString();
    const updatedAt = new Date(updated).toISOString();
    const facts = { sessionId, title, cwd, model, mode, createdAt, updatedAt, markdown: '' };
    const end = '"\n}';

    process.stdout.write(jsonText(facts).slice(0, -end.length));
    await print(insideJsonString(markdownOf(transcript)));
    process.stdout.write(`${end}\n`);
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

  process.stdout.write(`${lines.join('\n')}\n\n`);
  await print(markdownOf(transcript));
}

/** Leaves no half of an export behind. */
async function writeNewFile(path: string, pieces: AsyncIterable<string>): Promise<void> {
  const file = await open(path, 'wx', 0o600);

  try {
    await writeFile(file, pieces).finally(() => file.close());
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
}

export async function exportSession(sessionId: string, options: ExportOptions): Promise<void> {
  const { output, json } = options;
  const transcript = await transcriptOf(sessionId);
  const pieces = json ? recordsOf(transcript) : markdownOf(transcript, sessionId);
  if (output === undefined) return print(pieces);

  try {
    await writeNewFile(output, pieces);
  } catch (cause) {
    if (cause instanceof Failure) throw cause;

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

export interface CopyOptions {
  readonly to: string;
  readonly all?: boolean;
  readonly json?: boolean;
}

const COPY_REPORTS: Readonly<Record<CopyOutcome, string>> = {
  copied: 'Copied',
  updated: 'Brought up to date',
  unchanged: 'Already there',
  newer: 'Left alone, since it is newer there',
};

async function* usedIds(store: SessionStorePort): AsyncIterable<string> {
  let cursor: string | undefined;

  do {
    const page = await usedSessions(store, { cursor }, LARGEST_PAGE);

    yield* page.sessions.map(({ sessionId }) => sessionId);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
}

/** Goes on through failures, and then exits 1. */
export async function copy(sessionIds: readonly string[], options: CopyOptions): Promise<void> {
  const { to, all = false, json } = options;

  // What was given is not quoted, since it may be an address with its password.
  if (to !== 'postgres' && to !== 'files') {
    throw new Failure(
      'usage',
      '--to takes "postgres" or "files". The address goes in BERTH_STORE.',
    );
  }

  if (all === sessionIds.length > 0) {
    throw new Failure('usage', 'Give either the ids of the sessions to copy, or --all.');
  }

  const { limits } = await configured(localAdapters(process.env), process.env);
  const route = await storedSessions(process.env).routeTo(to);
  const done: Record<CopyOutcome, string[]> = { copied: [], updated: [], unchanged: [], newer: [] };

  for await (const sessionId of all ? usedIds(route.source) : new Set(sessionIds)) {
    try {
      const copying = copySession(route, sessionId, limits.lockWaitSeconds * 1000);
      const { outcome, damagedRecords } = await copying;
      const damage = `Damaged records left out of ${sessionId}: ${damagedRecords}.\n`;

      done[outcome].push(sessionId);
      if (damagedRecords > 0) process.stderr.write(damage);
      if (!json) process.stdout.write(`${COPY_REPORTS[outcome]}: ${sessionId}\n`);
    } catch (error) {
      const problem = isFailure(error, 'unknown_session')
        ? `It is not in ${to === 'files' ? 'the database' : 'the files'}.`
        : sanitize(messageOf(error));

      process.stderr.write(`berth: Did not copy "${field(sessionId)}". ${problem}\n`);
      process.exitCode = EXIT.failure;
    }
  }

  if (json) process.stdout.write(`${jsonText(done)}\n`);
}
