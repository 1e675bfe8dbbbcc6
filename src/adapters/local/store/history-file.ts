import { readFileSync, statSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { objectOf, parseJson } from '../../../domain/base/text/json.js';
import { MASK } from '../../../domain/base/text/redactor.js';
import type { HistoryEntry, PromptHistoryPort } from '../../../ports/prompt-history.js';
import type { RecordPage } from '../../../ports/session-store.js';
import { ignoreMissing } from '../files/disk-errors.js';
import { realPathOf } from '../files/real-path.js';
import { withLock } from './kernel-lock.js';
import { writePrivateFile } from './private-files.js';

function parseEntry(line: string): HistoryEntry[] {
  const value = parseJson(line);
  if (typeof value === 'string') return [{ text: value }];

  const { text, sessionId } = objectOf(value);

  return typeof text === 'string' && typeof sessionId === 'string' ? [{ text, sessionId }] : [];
}

function parseEntries(text: string): HistoryEntry[] {
  return text.split('\n').flatMap(parseEntry);
}

function formatEntry(entry: HistoryEntry): string {
  return `${JSON.stringify(entry.sessionId === undefined ? entry.text : entry)}\n`;
}

function wordsOf(text: string): string[] {
  return text.trim().split(/\s+/);
}

function promptsIn(events: readonly StoredEvent[]): string[][] {
  return events
    .flatMap((event) => {
      if (event.type === 'input_queued' && event.entry.source === 'user') return event.entry.parts;

      return event.type === 'command_entered' ? event.parts : [];
    })
    .flatMap((part) => (part.type === 'text' ? [wordsOf(part.text)] : []));
}

/** A secret may be masked in one of the two only. */
function isSame(words: readonly string[], others: readonly string[]): boolean {
  const fits = (word: string, other = ''): boolean =>
    word === other || word.includes(MASK) || other.includes(MASK);

  return words.length === others.length && words.every((word, at) => fits(word, others[at]));
}

/** The chat's history in Berth's home, one JSON value a line. */
export class HistoryFile implements PromptHistoryPort {
  private readonly path: string;

  constructor(home: string) {
    this.path = join(home, 'chat-history');
  }

  /** The texts of the entries that name no session, and are among the prompts of these records. */
  async unassignedIn(pages: AsyncIterable<RecordPage>): Promise<ReadonlySet<string>> {
    const unassigned = (await this.load())
      .filter(({ sessionId }) => sessionId === undefined)
      .map(({ text }) => ({ text, words: wordsOf(text) }));

    const found = new Set<string>();

    for await (const { events } of unassigned.length > 0 ? pages : []) {
      for (const prompt of promptsIn(events)) {
        for (const { text, words } of unassigned) if (isSame(prompt, words)) found.add(text);
      }
    }

    return found;
  }

  /** For the chat's own process, which answers a key with it. */
  read(): readonly HistoryEntry[] {
    try {
      return statSync(this.path).isFile() ? parseEntries(readFileSync(this.path, 'utf8')) : [];
    } catch {
      return [];
    }
  }

  async change(revise: Parameters<PromptHistoryPort['change']>[0]): Promise<void> {
    const found = await this.load();
    if (isDeepStrictEqual(revise(found), found)) return;

    await withLock(this.path, async () => {
      const entries = await this.entries();
      if (!entries) return;

      const text = revise(entries).map(formatEntry).join('');
      await writePrivateFile(await realPathOf(this.path), text, false);
    });
  }

  forget(sessionId: string, unassigned?: ReadonlySet<string>): Promise<void> {
    const isOfSession = (entry: HistoryEntry): boolean | undefined =>
      entry.sessionId === undefined ? unassigned?.has(entry.text) : entry.sessionId === sessionId;

    return this.change((entries) => entries.filter((entry) => !isOfSession(entry)));
  }

  private async load(): Promise<readonly HistoryEntry[]> {
    return (await this.entries().catch(() => undefined)) ?? [];
  }

  /** Undefined if something else has the name, such as a link to `/dev/null` to keep no history. */
  private async entries(): Promise<HistoryEntry[] | undefined> {
    const stats = await stat(this.path).catch(ignoreMissing);
    if (!stats) return [];

    return stats.isFile() ? parseEntries(await readFile(this.path, 'utf8')) : undefined;
  }
}
