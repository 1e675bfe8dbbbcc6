import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { StoredEvent } from '../../../domain/base/events/session-event.js';
import { isObject, parseJson } from '../../../domain/base/text/json.js';
import { MASK } from '../../../domain/base/text/redactor.js';
import type { HistoryEntry, PromptHistoryPort } from '../../../ports/prompt-history.js';
import { writePrivateFile } from './private-files.js';
import { withLock } from './with-lock.js';

function parseEntry(line: string): HistoryEntry[] {
  const value = parseJson(line);
  if (typeof value === 'string') return [{ text: value }];

  const { text, sessionId }: Record<string, unknown> = isObject(value) ? { ...value } : {};

  return typeof text === 'string' && typeof sessionId === 'string' ? [{ text, sessionId }] : [];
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

  /** Whether some entries can be told to be a session's only by the prompts in its log. */
  get hasUnassigned(): boolean {
    return this.read().some(({ sessionId }) => sessionId === undefined);
  }

  read(): readonly HistoryEntry[] {
    try {
      return this.entries() ?? [];
    } catch {
      return [];
    }
  }

  async change(revise: Parameters<PromptHistoryPort['change']>[0]): Promise<void> {
    const found = this.read();
    if (isDeepStrictEqual(revise(found), found)) return;

    await withLock(this.path, () => {
      const entries = this.entries();
      const path = existsSync(this.path) ? realpathSync(this.path) : this.path;

      if (entries) writePrivateFile(path, revise(entries).map(formatEntry).join(''), false);
    });
  }

  forget(sessionId: string, events: readonly StoredEvent[] = []): Promise<void> {
    const prompts = promptsIn(events);

    const isOfSession = (entry: HistoryEntry): boolean => {
      if (entry.sessionId !== undefined) return entry.sessionId === sessionId;

      const words = wordsOf(entry.text);

      return prompts.some((prompt) => isSame(prompt, words));
    };

    return this.change((entries) => entries.filter((entry) => !isOfSession(entry)));
  }

  /** Undefined if something else has the name, such as a link to `/dev/null` to keep no history. */
  private entries(): HistoryEntry[] | undefined {
    const stats = statSync(this.path, { throwIfNoEntry: false });
    if (!stats) return [];

    return stats.isFile()
      ? readFileSync(this.path, 'utf8').split('\n').flatMap(parseEntry)
      : undefined;
  }
}
