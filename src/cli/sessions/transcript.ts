import { writeFile } from 'node:fs/promises';
import { sanitize } from '../../client/view/sanitizer.js';
import { knownSecrets } from '../../composition/known-secrets.js';
import { storedSessions } from '../../composition/stored-sessions.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { exportMarkdown } from '../../domain/session/export/export-markdown.js';
import { maskedEvents } from '../../domain/session/export/masked-events.js';
import { jsonText } from '../json-text.js';
import { field, localTime, readSession } from './stored.js';

export interface ExportOptions {
  readonly output?: string;
  readonly json?: boolean;
}

const parseEvents: (json: string) => StoredEvent[] = JSON.parse;

async function eventsOf(sessionId: string): Promise<readonly StoredEvent[]> {
  const { events, damagedRecords } = await readSession(storedSessions(process.env), sessionId);

  if (damagedRecords > 0) process.stderr.write(`Damaged records left out: ${damagedRecords}.\n`);

  return maskedEvents(events, await knownSecrets(process.env));
}

/** Cleaned first: a sequence taken out afterwards could join backticks into a code fence. */
function markdownOf(events: readonly StoredEvent[], sessionId?: string): string {
  const clean = JSON.stringify(events, (_key, value: unknown) =>
    typeof value === 'string' ? sanitize(value) : value,
  );

  return exportMarkdown(parseEvents(clean), { sessionId });
}

export async function show(sessionId: string, json: boolean): Promise<void> {
  const events = await eventsOf(sessionId);
  const title = events.findLast((event) => event.type === 'title_changed')?.title ?? null;
  const cwd = events.findLast((event) => 'cwd' in event)?.cwd ?? '';
  const { model = '', mode = '' } = events.findLast((event) => 'settings' in event)?.settings ?? {};
  const [created, updated] = [events[0]?.at ?? 0, events.at(-1)?.at ?? 0];
  const markdown = markdownOf(events);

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
  const events = await eventsOf(sessionId);
  const text = json ? `${jsonText(events)}\n` : markdownOf(events, sessionId);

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
