import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { CLIENT_LIMITS } from '../../limits.js';
import { sanitize } from '../../view/sanitizer.js';

const { historyEntries, historyEntryCharacters } = CLIENT_LIMITS;
const PRIVATE = { mode: 0o600 };

/** Earlier prompts, kept in a file with one JSON string a line. It works without the file too. */
export class History {
  private readonly entries: string[];
  private position: number;
  private unsent = '';

  constructor(private readonly path: string) {
    const stored = attempt(() => readFileSync(path, 'utf8').split('\n')) ?? [];

    this.entries = stored.flatMap(parseEntry).slice(-historyEntries);
    this.position = this.entries.length;

    if (stored.length > historyEntries * 2) {
      attempt(() => writeFileSync(path, this.entries.map(formatEntry).join(''), PRIVATE));
    }
  }

  add(text: string): void {
    const isKept = !text.startsWith(' ') && text.length <= historyEntryCharacters;

    if (isKept && text !== this.entries.at(-1)) {
      this.entries.push(text);
      if (this.entries.length > historyEntries) this.entries.shift();

      attempt(() => {
        mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
        appendFileSync(this.path, formatEntry(text), PRIVATE);
      });
    }

    this.rewind();
  }

  rewind(): void {
    this.position = this.entries.length;
  }

  /** The entry before or after the one shown. Past the newest is what was being typed. */
  step(direction: -1 | 1, shown: string): string {
    const position = this.position + direction;
    if (position < 0 || position > this.entries.length) return shown;

    if (this.position === this.entries.length) this.unsent = shown;
    this.position = position;

    return this.entries[position] ?? this.unsent;
  }
}

function formatEntry(text: string): string {
  return `${JSON.stringify(text)}\n`;
}

function parseEntry(line: string): string[] {
  const entry = attempt(() => z.string().parse(JSON.parse(line)));

  return entry ? [sanitize(entry)] : [];
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
