import stringWidth from 'fast-string-width';
import { head, tail } from '../../domain/base/text/cut.js';
import { expandTabs } from '../view/layout.js';
import type { Key } from './keys.js';
import type { Frame } from './screen.js';

/** Only this much on each side of the cursor is looked at, so a huge paste stays quick to edit. */
const NEARBY = 1500;
const LONGEST_GRAPHEME = 64;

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
  ['ctrl-backspace', 'toPreviousWord'],
  ['alt-backspace', 'toPreviousWord'],
  ['alt-d', 'toNextWord'],
  ['ctrl-u', 'toLineStart'],
  ['ctrl-k', 'toLineEnd'],
]);

const NEW_LINE = ['ctrl-j', 'shift-return', 'alt-return', 'ctrl-return', 'ctrl-alt-j'];

/** The text being typed, as the parts before and after the cursor. */
export class Draft {
  before = '';
  after = '';
  private readonly segmenter = new Intl.Segmenter();

  get text(): string {
    return this.before + this.after;
  }

  set(text: string): void {
    this.before = text;
    this.after = '';
  }

  insert(text: string): void {
    this.before += text;
  }

  /** Edits as a shell does. True if the key is one that changes the text. */
  press({ chord, text }: Key): boolean {
    const motion = MOTIONS.get(chord);
    const removal = REMOVALS.get(chord);
    const typed = NEW_LINE.includes(chord) ? '\n' : text;

    if (motion) this.move(this[motion]);
    else if (removal) this.remove(this[removal]);
    else this.insert(typed);

    return removal !== undefined || typed !== '';
  }

  /** Moves the cursor by a distance, backwards if that is negative. */
  move(distance: number): void {
    const { text } = this;
    const cursor = this.before.length + distance;

    this.before = text.slice(0, cursor);
    this.after = text.slice(cursor);
  }

  /** Removes the text that `move` would pass over. */
  remove(distance: number): void {
    if (distance < 0) this.before = this.before.slice(0, distance);
    else this.after = this.after.slice(distance);
  }

  get toPreviousCharacter(): number {
    return -(this.graphemes(tail(this.before, LONGEST_GRAPHEME)).at(-1)?.length ?? 0);
  }

  get toNextCharacter(): number {
    return this.graphemes(head(this.after, LONGEST_GRAPHEME))[0]?.length ?? 0;
  }

  get toPreviousWord(): number {
    const nearby = tail(this.before, NEARBY);

    return nearby.trimEnd().search(/(?<!\S)\S*$/) - nearby.length;
  }

  get toNextWord(): number {
    return /^\s*\S*/.exec(this.after)?.[0].length ?? 0;
  }

  get toLineStart(): number {
    return this.before.lastIndexOf('\n') + 1 - this.before.length;
  }

  get toLineEnd(): number {
    return `${this.after}\n`.indexOf('\n');
  }

  /** Moves to the same column of the line above or below. False if there is no such line. */
  moveLine(direction: -1 | 1): boolean {
    if (!(direction < 0 ? this.before : this.after).includes('\n')) return false;

    const column = -this.toLineStart;

    this.move(direction < 0 ? this.toLineStart - 1 : this.toLineEnd + 1);
    this.move(this.toLineStart);
    this.move(head(this.after, Math.min(column, this.toLineEnd)).length);

    return true;
  }

  /** At most `height` rows around the cursor, the first of them after a marker. */
  layOutAfter(marker: string, width: number, height: number): Frame {
    const margin = stringWidth(marker);
    const { rows, cursor } = this.layOut(width - margin, height);

    return {
      rows: rows.map((row, at) => (at === 0 ? marker : ' '.repeat(margin)) + row),
      cursor: { row: cursor.row, column: cursor.column + margin },
    };
  }

  private layOut(width: number, height: number): Frame {
    const rows: string[] = [];
    let row = '';
    let column = 0;

    const add = (text: string): void => {
      for (const grapheme of this.graphemes(expandTabs(text))) {
        const columns = stringWidth(grapheme);

        if (grapheme === '\n' || column + columns > width) {
          rows.push(row);
          row = '';
          column = 0;
        }

        if (grapheme !== '\n') {
          row += grapheme;
          column += columns;
        }
      }
    };

    add(tail(this.before, NEARBY));
    const cursor = { row: rows.length, column };
    add(head(this.after, NEARBY));

    const first = Math.max(0, cursor.row + 1 - height);

    return {
      rows: [...rows, row].slice(first, first + height),
      cursor: { row: cursor.row - first, column: cursor.column },
    };
  }

  private graphemes(text: string): string[] {
    if (/^\p{ASCII}*$/u.test(text)) return text.split('');

    return Array.from(this.segmenter.segment(text), ({ segment }) => segment);
  }
}
