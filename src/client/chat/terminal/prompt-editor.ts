import { Draft } from '../../terminal/draft.js';
import type { Key } from '../../terminal/keys.js';
import type { Frame } from '../../terminal/screen.js';
import type { Look } from '../../view/layout.js';
import type { ChatControls } from '../chat-console.js';
import { Completion } from './completion.js';
import type { History } from './history.js';
import type { ProjectFiles } from './project-files.js';

const DRAFT_ROWS = 8;

const SUGGESTION_KEYS = new Set(['tab', 'up', 'down', 'ctrl-p', 'ctrl-n']);
const BACKING_OUT = new Set(['escape', 'ctrl-c', 'ctrl-g']);

/** A search backwards through earlier prompts. The draft shows what it has found. */
interface Search {
  readonly texts: readonly string[];
  readonly query: Draft;
  readonly unsent: string;
  /** How many newer matches have been passed over. */
  skipped: number;
  hasMatch: boolean;
}

/** Edits the next prompt, which may have several lines. */
export class PromptEditor {
  private readonly draft = new Draft();
  private readonly completion: Completion;
  /** While this entry of the history is untouched, the arrows go past it and not through it. */
  private recalled?: string;
  private search?: Search;
  /** A key that needs the suggestions which are being looked for, and the keys after it. */
  private held?: Key[];

  constructor(
    private readonly controls: ChatControls,
    private readonly history: Pick<History, 'add' | 'step' | 'rewind' | 'texts'>,
    files: Pick<ProjectFiles, 'refresh' | 'find'>,
    refresh: () => void,
  ) {
    const found = (): void => {
      this.pressHeld();
      refresh();
    };

    this.completion = new Completion(this.draft, () => controls.commands(), files, found);
  }

  get hasDraft(): boolean {
    return this.draft.text.trim() !== '' || this.search !== undefined;
  }

  press(key: Key): void {
    // These never wait for a disk.
    while (this.held && BACKING_OUT.has(key.chord)) {
      this.completion.close();
      this.pressHeld();
    }

    if (this.held) this.held.push(key);
    else if (this.search) this.pressInSearch(this.search, key);
    else if (this.completion.isStale && SUGGESTION_KEYS.has(key.chord)) this.held = [key];
    else if (!this.control(key.chord)) this.edit(key);
  }

  /** The draft, and what goes below it in place of the status, within `height` rows. */
  layOut(look: Look, height: number): { draft: Frame; below: string[] } {
    const { width, paint } = look;
    const most = Math.max(1, Math.min(DRAFT_ROWS, height - 1));
    const draft = this.draft.layOutAfter(paint('cyan', '› '), width, most);
    const room = Math.max(1, height - draft.rows.length);
    if (!this.search) return { draft, below: this.completion.layOut(look, room) };

    const { query, hasMatch } = this.search;
    const marker = hasMatch ? paint('dim', 'Search history: ') : paint('yellow', 'No match: ');
    const { rows, cursor } = query.layOutAfter(marker, width, 1);

    return { draft: { ...draft, cursor: { ...cursor, row: draft.rows.length } }, below: [...rows] };
  }

  private pressHeld(): void {
    const { held = [] } = this;

    this.held = undefined;
    for (const key of held) this.press(key);
  }

  /** Handles the keys that do more than edit. */
  private control(chord: string): boolean {
    const isEmpty = this.draft.text === '';

    if (chord === 'return') this.enter();
    else if (chord === 'up' || chord === 'ctrl-p') this.moveVertically(-1);
    else if (chord === 'down' || chord === 'ctrl-n') this.moveVertically(1);
    else if (chord === 'tab') this.completion.accept();
    else if (chord === 'shift-tab') this.controls.nextMode();
    else if (chord === 'escape') this.escape();
    else if (chord === 'ctrl-r') this.startSearch();
    else if (chord === 'ctrl-c') this.interrupt(isEmpty);
    else if (chord === 'ctrl-d' && isEmpty) this.controls.exit();
    else return false;

    return true;
  }

  private edit(key: Key): void {
    if (this.draft.press(key) && key.chord !== 'paste') this.completion.update();
    else this.completion.close();
  }

  private enter(): void {
    const { draft } = this;

    if (this.completion.isWanted) {
      this.completion.accept();
    } else if (draft.before.endsWith('\\')) {
      draft.remove(-1);
      this.edit({ chord: 'ctrl-j', text: '' });
    } else if (draft.text.trim() !== '') {
      const { text } = draft;

      void this.history.add(text);
      this.replaceDraft('');
      void this.controls.submit(text);
    }
  }

  private moveVertically(direction: -1 | 1): void {
    if (this.completion.isOpen) this.completion.move(direction);
    else if (this.draft.before === this.recalled || !this.draft.moveLine(direction)) {
      this.recalled = this.history.step(direction, this.draft.text);
      this.replaceDraft(this.recalled);
    }
  }

  private escape(): void {
    const { isOpen } = this.completion;

    this.completion.close();
    if (!isOpen) this.controls.escape();
  }

  private interrupt(isEmpty: boolean): void {
    if (isEmpty || this.controls.activity() !== undefined) {
      this.controls.interrupt();
    } else {
      this.history.rewind();
      this.replaceDraft('');
    }
  }

  private startSearch(): void {
    const texts = [...new Set(this.history.texts().reverse())];

    this.completion.close();
    this.history.rewind();
    this.search = {
      texts,
      query: new Draft(),
      unsent: this.draft.text,
      skipped: 0,
      hasMatch: true,
    };
  }

  private pressInSearch(search: Search, key: Key): void {
    const { chord, text } = key;

    if (chord === 'ctrl-r' || chord === 'up') {
      this.showMatch(search, this.draft.text === search.unsent ? 0 : search.skipped + 1);
    } else if (chord === 'ctrl-s' || chord === 'down') {
      this.showMatch(search, search.skipped - 1);
    } else if (text !== '' || ['backspace', 'ctrl-w', 'ctrl-u'].includes(chord)) {
      search.query.press(key);
      this.showMatch(search, 0);
    } else {
      this.search = undefined;

      // Enter only takes it, since a prompt is seldom sent twice unchanged.
      if (BACKING_OUT.has(chord)) this.replaceDraft(search.unsent);
      else if (chord !== 'return') this.press(key);
    }
  }

  private showMatch(search: Search, skipped: number): void {
    const wanted = search.query.text.toLowerCase();
    const matches = search.texts.filter((text) => text.toLowerCase().includes(wanted));

    search.skipped = Math.max(0, Math.min(skipped, matches.length - 1));
    search.hasMatch = matches.length > 0;
    this.draft.set(matches[search.skipped] ?? search.unsent);
  }

  private replaceDraft(text: string): void {
    this.draft.set(text);
    this.completion.close();
  }
}
