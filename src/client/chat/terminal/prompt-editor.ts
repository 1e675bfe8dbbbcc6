import { readdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Key } from 'node:readline';
import { tail } from '../../../domain/base/text/cut.js';
import { label, type Look } from '../../view/layout.js';
import { sanitize } from '../../view/sanitizer.js';
import type { ChatControls, CommandHint } from '../chat-console.js';
import { Draft } from './draft.js';
import type { History } from './history.js';
import type { Frame } from './screen.js';

const COMMAND = /^\/\S*$/;
const MENTION = /(?<!\S)@(?:"([^"\n]*)|([^\s"]*))$/;
const LONGEST_PATH = 1000;

const MARKER = '› ';
const DRAFT_ROWS = 8;
const SUGGESTION_ROWS = 6;
const NO_COMPLETION: Completion = { word: '', suggestions: [] };

const SUGGESTION_KEYS = new Set(['tab', 'up', 'down', 'ctrl-p', 'ctrl-n']);

/** A key's name with its modifiers, as in `ctrl-a`. */
export function chordOf({ name = '', ctrl, meta, shift }: Key): string {
  if (name === 'escape') return name;

  return `${ctrl ? 'ctrl-' : ''}${meta ? 'alt-' : ''}${shift ? 'shift-' : ''}${name}`;
}

/** Edits the next prompt, which may have several lines. */
export class PromptEditor {
  private readonly draft = new Draft();
  private completion = NO_COMPLETION;
  /** The suggestion that the arrow keys have moved to. */
  private chosen?: number;
  /** While this entry of the history is untouched, the arrows go past it and not through it. */
  private recalled?: string;
  private pasted?: string[];
  /** The folder of the mention being typed. It has no entries until it has been read. */
  private listing?: Listing;
  /** A key that needs those entries, and the keys after it. */
  private held?: Key[];

  constructor(
    private readonly controls: ChatControls,
    private readonly history: Pick<History, 'add' | 'step' | 'rewind'>,
    private readonly cwd: string,
    private readonly refresh: () => void,
  ) {}

  get isPasting(): boolean {
    return this.pasted !== undefined;
  }

  press(key: Key): void {
    const chord = chordOf(key);

    // These two never wait for a disk.
    while (this.held && (chord === 'escape' || chord === 'ctrl-c')) this.takeEntries([]);

    const isReading = this.listing && !this.listing.entries;

    if (this.held) this.held.push(key);
    else if (chord === 'paste-start') this.pasted = [];
    else if (this.pasted) this.paste(this.pasted, key);
    else if (isReading && SUGGESTION_KEYS.has(chord)) this.held = [key];
    else if (!this.control(chord)) this.edit(chord, key);
  }

  /** The draft, and below it the suggestions if there are any. */
  layOut(look: Look): { draft: Frame; suggestions: string[] } {
    const { rows, cursor } = this.draft.layOut(look.width - MARKER.length, DRAFT_ROWS);
    const marked = rows.map((row, at) => (at === 0 ? look.paint('cyan', MARKER) : '  ') + row);

    return {
      draft: { rows: marked, cursor: { row: cursor.row, column: cursor.column + MARKER.length } },
      suggestions: this.suggestionRows(look),
    };
  }

  private paste(pasted: string[], { name, sequence = '' }: Key): void {
    if (name !== 'paste-end') {
      pasted.push(sequence);
      return;
    }

    this.draft.insert(sanitize(pasted.join('').replace(/\r\n?/g, '\n')));
    this.pasted = undefined;
    this.suggest(NO_COMPLETION);
  }

  /** Handles the keys that do more than edit. */
  private control(chord: string): boolean {
    const isEmpty = this.draft.text === '';

    if (chord === 'return' || chord === 'enter') this.enter();
    else if (chord === 'up' || chord === 'ctrl-p') this.moveVertically(-1);
    else if (chord === 'down' || chord === 'ctrl-n') this.moveVertically(1);
    else if (chord === 'tab') this.accept();
    else if (chord === 'shift-tab') this.controls.nextMode();
    else if (chord === 'escape') this.escape();
    else if (chord === 'ctrl-c') this.interrupt(isEmpty);
    else if (chord === 'ctrl-d' && isEmpty) this.controls.exit();
    else return false;

    return true;
  }

  private edit(chord: string, { ctrl, meta, sequence = '' }: Key): void {
    const { draft } = this;
    const motion = MOTIONS.get(chord);
    const removal = REMOVALS.get(chord);

    if (motion) draft.move(draft[motion]);
    else if (removal) draft.remove(draft[removal]);
    else if (chord === 'alt-return' || chord === 'alt-enter') draft.insert('\n');
    else if (!ctrl && !meta && !/\p{Cc}/u.test(sequence)) draft.insert(sequence);

    this.suggest(motion ? NO_COMPLETION : this.completeDraft());
  }

  private enter(): void {
    const { draft } = this;
    const { word, suggestions } = this.completion;
    const isHalfCommand =
      word.startsWith('/') &&
      suggestions.length > 0 &&
      suggestions.every(({ label }) => label !== word);

    if (this.chosen !== undefined || isHalfCommand) {
      this.accept();
    } else if (draft.before.endsWith('\\')) {
      draft.remove(-1);
      draft.insert('\n');
    } else if (draft.text.trim() !== '') {
      const { text } = draft;

      void this.history.add(text);
      this.replaceDraft('');
      void this.controls.submit(text);
    }
  }

  private moveVertically(direction: -1 | 1): void {
    const { length } = this.completion.suggestions;

    if (length > 0) this.chosen = ((this.chosen ?? 0) + direction + length) % length;
    else if (this.draft.before === this.recalled || !this.draft.moveLine(direction)) {
      this.recalled = this.history.step(direction, this.draft.text);
      this.replaceDraft(this.recalled);
    }
  }

  private accept(): void {
    const { word, suggestions } = this.completion;
    const suggestion = suggestions[this.chosen ?? 0];
    if (!suggestion) return;

    this.draft.remove(-word.length);
    this.draft.insert(suggestion.text);
    this.suggest(this.completeDraft());
  }

  private escape(): void {
    if (this.completion.suggestions.length > 0) this.suggest(NO_COMPLETION);
    else this.controls.stop();
  }

  private interrupt(isEmpty: boolean): void {
    if (isEmpty || this.controls.activity() !== undefined) {
      this.controls.interrupt();
    } else {
      this.history.rewind();
      this.replaceDraft('');
    }
  }

  private replaceDraft(text: string): void {
    this.draft.set(text);
    this.suggest(NO_COMPLETION);
  }

  private completeDraft(): Completion {
    return complete(this.draft.before, this.controls.commands(), (folder) =>
      this.entriesOf(resolve(this.cwd, folder)),
    );
  }

  private entriesOf(folder: string): readonly Entry[] {
    if (this.listing?.folder === folder) return this.listing.entries ?? [];

    const listing = (this.listing = { folder });

    void readEntries(folder).then((entries) => {
      if (this.listing !== listing) return;

      this.takeEntries(entries);
      this.refresh();
    });

    return [];
  }

  private takeEntries(entries: readonly Entry[]): void {
    const { listing, held = [] } = this;

    this.listing = listing && { ...listing, entries };
    this.held = undefined;
    this.suggest(this.completeDraft());

    for (const key of held) this.press(key);
  }

  private suggest(completion: Completion): void {
    this.completion = completion;
    this.chosen = undefined;
    if (!completion.word.startsWith('@')) this.listing = undefined;
  }

  private suggestionRows({ paint }: Look): string[] {
    const chosen = this.chosen ?? 0;
    const first = Math.max(0, chosen + 1 - SUGGESTION_ROWS);
    const shown = this.completion.suggestions.slice(first, first + SUGGESTION_ROWS);
    const widest = Math.max(...shown.map(({ label }) => label.length));

    return shown.map(({ label, hint = '' }, index) => {
      const name = label.padEnd(widest);
      const entry = first + index === chosen ? paint('cyan', `→ ${name}`) : `  ${name}`;

      return `${entry}  ${paint('dim', hint)}`;
    });
  }
}

type Distance = Extract<keyof Draft, `to${string}`>;

const MOTIONS: ReadonlyMap<string, Distance> = new Map([
  ['left', 'toPreviousCharacter'],
  ['ctrl-b', 'toPreviousCharacter'],
  ['right', 'toNextCharacter'],
  ['ctrl-f', 'toNextCharacter'],
  ['ctrl-left', 'toPreviousWord'],
  ['alt-left', 'toPreviousWord'],
  ['alt-b', 'toPreviousWord'],
  ['ctrl-right', 'toNextWord'],
  ['alt-right', 'toNextWord'],
  ['alt-f', 'toNextWord'],
  ['home', 'toLineStart'],
  ['ctrl-a', 'toLineStart'],
  ['end', 'toLineEnd'],
  ['ctrl-e', 'toLineEnd'],
]);

const REMOVALS: ReadonlyMap<string, Distance> = new Map([
  ['backspace', 'toPreviousCharacter'],
  ['delete', 'toNextCharacter'],
  ['ctrl-d', 'toNextCharacter'],
  ['ctrl-w', 'toPreviousWord'],
  ['alt-backspace', 'toPreviousWord'],
  ['alt-d', 'toNextWord'],
  ['ctrl-u', 'toLineStart'],
  ['ctrl-k', 'toLineEnd'],
]);

/** A folder's name ends in a slash. */
interface Entry {
  readonly name: string;
}

interface Listing {
  readonly folder: string;
  readonly entries?: readonly Entry[];
}

type EntriesOf = (folder: string) => readonly Entry[];

interface Suggestion {
  /** What replaces the word being typed. */
  readonly text: string;
  readonly label: string;
  readonly hint?: string;
}

interface Completion {
  /** The end of the typed text that a suggestion replaces. */
  readonly word: string;
  readonly suggestions: readonly Suggestion[];
}

/** What could follow the typed text: a `/command` at its start, or an `@file` anywhere. */
function complete(
  typed: string,
  commands: readonly CommandHint[],
  entriesOf: EntriesOf,
): Completion {
  const end = tail(typed, LONGEST_PATH);

  if (end === typed && COMMAND.test(end)) {
    const suggestions = matching(commands, end.slice(1)).map(({ name, description }) => ({
      text: `/${label(name)} `,
      label: `/${label(name)}`,
      hint: label(description),
    }));

    return { word: end, suggestions };
  }

  const [word = '', quoted, bare = ''] = MENTION.exec(end) ?? [];

  return { word, suggestions: word ? suggestFiles(quoted ?? bare, entriesOf) : [] };
}

function suggestFiles(path: string, entriesOf: EntriesOf): Suggestion[] {
  const folder = path.slice(0, path.lastIndexOf('/') + 1);
  const start = path.slice(folder.length);
  const entries = entriesOf(folder).filter(
    ({ name }) => sanitize(name) === name && (start.startsWith('.') || !name.startsWith('.')),
  );

  return matching(entries, start).map(({ name }) => {
    const quote = /\s/.test(folder + name) ? '"' : '';
    const end = name.endsWith('/') ? '' : `${quote} `;

    return { text: `@${quote}${folder}${name}${end}`, label: label(name) };
  });
}

async function readEntries(folder: string): Promise<Entry[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);

  return entries.map((entry) => ({ name: entry.isDirectory() ? `${entry.name}/` : entry.name }));
}

/** Those whose name starts with the text, or if there are none, those that contain it. */
function matching<T extends { name: string }>(items: readonly T[], text: string): T[] {
  const wanted = text.toLowerCase();
  const containing = items.filter(({ name }) => name.toLowerCase().includes(wanted));
  const starting = containing.filter(({ name }) => name.toLowerCase().startsWith(wanted));

  return starting.length > 0 ? starting : containing;
}
