import { count } from '../../domain/base/text/format.js';
import { Draft } from '../terminal/draft.js';
import type { Key } from '../terminal/keys.js';
import type { Frame } from '../terminal/screen.js';
import { clip, hang, type Look, wrap } from '../view/layout.js';
import type { Choice, ChoiceQuestion, Question, TextQuestion } from './asker.js';

/** A longer list has no numbers, and is narrowed down by typing. */
const NUMBERED_CHOICES = 9;
const LONG_LIST_ROWS = 8;
/** The least room that is worth keeping for the answer. */
const ANSWER_ROWS = 3;
const REPEATED_ROWS = 3;

const STEPS: Readonly<Record<string, number>> = { up: -1, 'ctrl-p': -1, down: 1, 'ctrl-n': 1 };

export interface Window extends Look {
  readonly height: number;
}

/** A question on a terminal. */
export interface QuestionView<T> {
  /** Says which keys answer it. */
  readonly hint: string;
  /** The answer so far, in words. */
  readonly words: string;

  /** False for a key that looks meant for something else. */
  takes(key: Key): boolean;
  /** Whether this letter or digit is a whole answer. */
  isShortcut(key: Key): boolean;
  /** The answer, if this key gives it. */
  press(key: Key): T | undefined;
  layOut(room: Window): Frame;
}

/** The question, with the start of its subject again if that does not fit the window above it. */
export function layOutQuestion(
  { message, subject: printed = [] }: Question,
  view: QuestionView<unknown>,
  hint: string,
  { width, height, paint }: Window,
): Frame {
  const subject = printed.flatMap((row) => wrap(row, width, 'code'));
  let head = wrap(message, width).map((row) => paint('bold', row));
  let room = height - head.length - 1;

  // The window has one row more than a frame may take.
  if (room + 1 - subject.length >= ANSWER_ROWS) {
    room = Math.min(room, room + 1 - subject.length);
  } else if (subject.length > 0) {
    const repeated = Math.min(REPEATED_ROWS, Math.max(1, Math.floor(height / 4)));
    const above = paint('yellow', `↑ ${count(subject.length, 'line')}, starting:`);

    head = [...wrap(`${paint('bold', message)} ${above}`, width), ...subject.slice(0, repeated)];
    room = height - head.length - 1;
  }

  const { rows, cursor } = view.layOut({ width, paint, height: Math.max(1, room) });

  return {
    rows: [...head, ...rows, paint('dim', hint)],
    cursor: { row: head.length + cursor.row, column: cursor.column },
  };
}

/** Choices, of which one key picks one, or marks one of several. */
export class Menu implements QuestionView<number[]> {
  private readonly choices: readonly Choice[];
  private readonly marked: Set<number>;
  private readonly filter?: Draft;
  private current: number;

  constructor(
    { choices, initial = [] }: ChoiceQuestion,
    private readonly takesMany = false,
  ) {
    this.choices = choices;
    this.marked = new Set(initial);
    this.current = Math.max(0, initial[0] ?? 0);
    if (choices.length > NUMBERED_CHOICES && !takesMany) this.filter = new Draft();
  }

  get hint(): string {
    if (this.filter) return 'Type to filter · ↑↓ Enter · Esc';
    if (this.takesMany) return 'Number or Space marks · Enter · Esc';

    const letters = this.choices.flatMap(({ key }) => key ?? []);
    const numbers = this.choices.length > 1 ? `1-${this.choices.length}` : '1';

    return `Press ${[...letters, numbers].join(', ')} · ↑↓ Enter · Esc`;
  }

  get words(): string {
    const picked = this.picked.flatMap((index) => this.choices[index] ?? []);

    return picked.flatMap(({ label, needsWords }) => (needsWords ? [] : label)).join(', ');
  }

  takes(key: Key): boolean {
    if (key.text === '' || this.filter) return !(key.isBurst && key.chord === 'return');

    return !key.isBurst && (this.indexFor(key) >= 0 || (this.takesMany && key.chord === ' '));
  }

  isShortcut(key: Key): boolean {
    return !this.filter && !this.takesMany && this.indexFor(key) >= 0;
  }

  press(key: Key): number[] | undefined {
    const { shown } = this;
    const step = STEPS[key.chord];
    const named = this.filter ? -1 : this.indexFor(key);

    if (key.chord === 'return') return this.takesMany || shown.length > 0 ? this.picked : undefined;

    if (step) {
      this.current = shown.at((shown.indexOf(this.current) + step) % shown.length) ?? 0;
    } else if (this.filter?.press(key)) {
      if (!this.shown.includes(this.current)) this.current = this.shown[0] ?? 0;
    } else if (named >= 0 || (this.takesMany && key.chord === ' ')) {
      if (named >= 0) this.current = named;
      if (!this.takesMany) return this.picked;
      if (!this.marked.delete(this.current)) this.marked.add(this.current);
    }

    return undefined;
  }

  layOut(room: Window): Frame {
    if (!this.filter) return this.list(room);

    const typed = this.filter.layOutAfter('Filter: ', room.width, 1);
    const height = Math.max(1, Math.min(LONG_LIST_ROWS, room.height - 1));
    const rows = this.shown.length > 0 ? this.list({ ...room, height }).rows : ['  No match.'];

    return { rows: [...typed.rows, ...rows], cursor: typed.cursor };
  }

  private get picked(): number[] {
    return this.takesMany ? [...this.marked].sort((a, b) => a - b) : [this.current];
  }

  private get shown(): number[] {
    const words = this.filter?.text.toLowerCase().split(/\s+/) ?? [];

    return this.choices.flatMap(({ label, hint = '' }, index) =>
      words.every((word) => `${label} ${hint}`.toLowerCase().includes(word)) ? [index] : [],
    );
  }

  private indexFor({ chord }: Key): number {
    return this.choices.findIndex(
      ({ key }, index) => chord === String(index + 1) || chord.toLowerCase() === key,
    );
  }

  /** Where room is short, only the current choice is whole, and the list scrolls. */
  private list(room: Window): Frame {
    const { shown } = this;
    const at = shown.indexOf(this.current);
    const first = Math.max(0, at - room.height);
    const all = shown.slice(first, at + room.height + 1).map((index) => this.rowsOf(index, room));
    const isWhole = all.flat().length <= room.height;
    const fitted = all.map((rows, index) =>
      isWhole || first + index === at || rows.length === 1
        ? rows
        : [clip(`${rows[0]}…`, room.width)],
    );

    const top = fitted.slice(0, at - first).flat().length;
    const bottom = top + (fitted[at - first]?.length ?? 0);
    // One more choice stays in sight below, to show that there is one.
    const last = Math.min(bottom + 1, fitted.flat().length);
    const start = Math.min(top, Math.max(0, last - room.height));

    return {
      rows: fitted.flat().slice(start, start + room.height),
      cursor: { row: top - start, column: 0 },
    };
  }

  private rowsOf(index: number, { width, paint }: Look): string[] {
    const { label = '', hint, key } = this.choices[index] ?? {};
    const isCurrent = index === this.current;
    const number = index < NUMBERED_CHOICES ? `${index + 1} ` : '  ';
    const box = this.marked.has(index) ? '[x] ' : '[ ] ';
    const marker =
      (isCurrent ? paint('cyan', '→ ') : '  ') +
      (this.filter ? '' : paint('dim', number)) +
      (this.takesMany ? box : '');
    const aside = key ?? hint;
    const text = isCurrent ? paint('cyan', label) : label;

    return hang(marker, aside ? `${text} ${paint('dim', `(${aside})`)}` : text, width);
  }
}

/** An answer in the user's own words. */
export class TextField implements QuestionView<string> {
  private readonly draft = new Draft();
  private problem?: string;

  constructor(private readonly question: TextQuestion) {
    this.draft.set(question.initial ?? '');
  }

  readonly hint = 'Enter sends · Esc goes back';

  get words(): string {
    return this.draft.text;
  }

  takes({ chord, isBurst }: Key): boolean {
    return !(isBurst && chord === 'return');
  }

  isShortcut(): boolean {
    return false;
  }

  press(key: Key): string | undefined {
    const isEnter = key.chord === 'return';

    this.draft.press(key);
    this.problem = isEnter ? this.question.check(this.draft.text) : undefined;

    return isEnter && this.problem === undefined ? this.draft.text : undefined;
  }

  layOut({ width, height, paint }: Window): Frame {
    const problem = this.problem ? wrap(this.problem, width).map((row) => paint('red', row)) : [];
    const room = Math.max(1, height - problem.length);
    const { rows, cursor } = this.draft.layOutAfter(paint('cyan', '› '), width, room);

    return { rows: [...rows, ...problem], cursor };
  }
}
