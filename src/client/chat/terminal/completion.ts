import stringWidth from 'fast-string-width';
import { tail } from '../../../domain/base/text/cut.js';
import type { Draft } from '../../terminal/draft.js';
import { label, type Look } from '../../view/layout.js';
import { sanitize } from '../../view/sanitizer.js';
import { LINE_RANGE } from '../attachments.js';
import type { CommandHint } from '../chat-console.js';
import type { ProjectFiles } from './project-files.js';

const COMMAND = /^\/\S*$/;
const MENTION = /(?<!\S)@(?:"([^"\n]*)|((?:\\ |[^\s"])*))$/;
const LONGEST_PATH = 1000;
const MOST_ROWS = 6;

interface Suggestion {
  /** What replaces the word being typed. */
  readonly text: string;
  readonly label: string;
  readonly hint?: string;
}

/** What could follow the typed text: a `/command` at its start, or an `@file` anywhere. */
export class Completion {
  /** The suggestions are still those of an earlier word. */
  isStale = false;
  /** The end of the typed text that a suggestion replaces. */
  private word = '';
  private suggestions: readonly Suggestion[] = [];
  /** The suggestion that the arrow keys have moved to. */
  private chosen?: number;
  private search?: AbortController;

  /** `onFound` is called when files have been found, which is never at once. */
  constructor(
    private readonly draft: Draft,
    private readonly commands: () => readonly CommandHint[],
    private readonly files: Pick<ProjectFiles, 'refresh' | 'find'>,
    private readonly onFound: () => void,
  ) {}

  get isOpen(): boolean {
    return this.suggestions.length > 0;
  }

  /** Whether Enter should complete the word, and not send it. */
  get isWanted(): boolean {
    const name = this.word.replace(/^@"?/, '').replace(LINE_RANGE, '').replaceAll('\\ ', ' ');
    const isFolder = this.word.startsWith('@') && /^$|\/$/.test(name);
    const isWhole =
      isFolder || this.suggestions.some(({ label }) => label === name || label === `${name}/`);

    return this.chosen !== undefined || (this.isOpen && !this.isStale && !isWhole);
  }

  update(): void {
    const end = tail(this.draft.before, LONGEST_PATH);
    const [mention, quoted, bare = ''] = MENTION.exec(end) ?? [];

    if (mention) {
      this.findFiles(mention, quoted ?? bare.replaceAll('\\ ', ' '));
      return;
    }

    this.close();
    if (end !== this.draft.before || !COMMAND.test(end)) return;

    this.word = end;
    this.suggestions = matching(this.commands(), end.slice(1)).map(({ name, description }) => ({
      text: `/${label(name)} `,
      label: `/${label(name)}`,
      hint: label(description),
    }));
  }

  close(): void {
    this.search?.abort();
    this.word = '';
    this.suggestions = [];
    this.chosen = undefined;
    this.isStale = false;
  }

  move(direction: -1 | 1): void {
    const { length } = this.suggestions;

    this.chosen = ((this.chosen ?? 0) + direction + length) % length;
  }

  accept(): void {
    const suggestion = this.suggestions[this.chosen ?? 0];
    if (!suggestion) return;

    this.draft.remove(-this.word.length);
    this.draft.insert(suggestion.text);
    this.update();
  }

  layOut({ width, paint }: Look, height: number): string[] {
    const most = Math.min(MOST_ROWS, height);
    const chosen = this.chosen ?? 0;
    const first = Math.max(0, chosen + 1 - most);
    const shown = this.suggestions.slice(first, first + most);
    const widest = Math.max(...shown.map(({ label }) => label.length));

    return shown.map(({ label, hint }, index) => {
      const name = hint ? label.padEnd(widest) : endOf(label, width - 2);
      const entry = first + index === chosen ? paint('cyan', `→ ${name}`) : `  ${name}`;

      return hint ? `${entry}  ${paint('dim', hint)}` : entry;
    });
  }

  private findFiles(word: string, typed: string): void {
    if (!this.word.startsWith('@')) {
      this.suggestions = [];
      this.files.refresh();
    }

    this.search?.abort();
    this.search = new AbortController();
    this.word = word;
    this.chosen = undefined;
    this.isStale = true;

    void this.follow(typed, this.search.signal);
  }

  private async follow(typed: string, signal: AbortSignal): Promise<void> {
    const [range = ''] = LINE_RANGE.exec(typed) ?? [];
    // A range that is half typed is no part of the name either.
    const query = typed.replace(/(?::|#L?)[\dL-]*$/, '');

    for await (const paths of this.files.find(query, signal)) {
      if (signal.aborted || this.chosen !== undefined) return;

      this.suggestions = paths.filter(canBeMentioned).map((path) => mentionOf(path, range));
      this.isStale = false;
      this.onFound();
    }
  }
}

function canBeMentioned(path: string): boolean {
  return sanitize(path) === path && !/["\n\t]/.test(path);
}

/** A folder's stays open, so that the search goes on inside it. */
function mentionOf(path: string, range: string): Suggestion {
  const quote = /\s/.test(path) ? '"' : '';
  const end = path.endsWith('/') ? '' : `${quote}${range} `;

  return { text: `@${quote}${path}${end}`, label: path };
}

/** A path's end says the most. */
function endOf(path: string, width: number): string {
  if (stringWidth(path) <= width) return path;

  let end = tail(path, width - 1);
  while (end !== '' && stringWidth(end) >= width) end = tail(end, end.length - 1);

  return `…${end}`;
}

/** Those whose name starts with the text, or if there are none, those that contain it. */
function matching(commands: readonly CommandHint[], text: string): CommandHint[] {
  const wanted = text.toLowerCase();
  const containing = commands.filter(({ name }) => name.toLowerCase().includes(wanted));
  const starting = containing.filter(({ name }) => name.toLowerCase().startsWith(wanted));

  return starting.length > 0 ? starting : containing;
}
