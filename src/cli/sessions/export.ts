import { open, rm, writeFile } from 'node:fs/promises';
import { sanitize } from '../../client/view/sanitizer.js';
import { knownSecrets } from '../../composition/known-secrets.js';
import { storedSessions } from '../../composition/stored-sessions.js';
import { Gaps } from '../../domain/agent/gaps.js';
import { type History, isActive } from '../../domain/agent/history.js';
import { loadState } from '../../domain/agent/load-state.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../domain/base/limits.js';
import { exportMarkdown } from '../../domain/session/export/export-markdown.js';
import { maskedStretches } from '../../domain/session/export/masked-events.js';
import type { RecordPage } from '../../ports/session-store.js';
import { jsonText, printPieces, printToStderr } from '../output.js';
import { field, localTime, namingUnknown } from './text.js';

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

  if (damaged > 0) printToStderr(`Damaged records left out: ${damaged}.`);
  if (gaps.missing > damaged) printToStderr(`Records missing: ${gaps.missing - damaged}.`);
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
    await printPieces(insideJsonString(markdownOf(transcript)));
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

  await printPieces([`${lines.join('\n')}\n\n`]);
  await printPieces(markdownOf(transcript));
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
  if (output === undefined) return printPieces(pieces);

  try {
    await writeNewFile(output, pieces);
  } catch (cause) {
    if (cause instanceof Failure) throw cause;

    const isTaken = messageOf(cause).startsWith('EEXIST');
    const problem = isTaken ? 'It exists already. Name a new file.' : messageOf(cause);

    throw new Failure('file_access', `Could not write ${output}. ${problem}`, { cause });
  }
}
