import { MIB } from '../../domain/base/limits.js';
import { head } from '../../domain/base/text/cut.js';
import type { ClockPort } from '../../ports/clock.js';
import { sanitize } from '../view/sanitizer.js';

export interface Key {
  /** Its name after its modifiers, as in `ctrl-a`. A whole paste is one key, `paste`. */
  readonly chord: string;
  /** What it types, if anything. */
  readonly text: string;
  /** It came at once with other text, as a paste does where the terminal does not mark it. */
  readonly isBurst?: boolean;
}

const ESC = '\u001b';
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;

/** How long a lone Escape may still turn out to start another key. */
const ESCAPE_MS = 50;

const UNFINISHED = new RegExp(`^${ESC}{1,2}(?:O|\\[[0-?]{0,40})?$`);
const TOKEN = new RegExp(
  `^(?:${ESC}${ESC}\\[[A-D]|${ESC}(?:\\[\\[?[0-?]*[$@-~]|O[A-Z]|[^${ESC}])?|[^])`,
  'u',
);
const LONGEST_TOKEN = 64;
const LONGEST_PASTE = 8 * MIB;

const [SHIFT, ALT, CTRL] = [1, 2, 4];
/** Super, Hyper and Meta. Caps Lock and Num Lock come after them, and mean nothing. */
const OTHER_MODIFIERS = 8 | 16 | 32;

/** By the end of their sequence. */
const SEQUENCES: Readonly<Record<string, string>> = {
  ...{ A: 'up', B: 'down', C: 'right', D: 'left', H: 'home', F: 'end', Z: 'shift-tab' },
  ...{ '1~': 'home', '7~': 'home', '4~': 'end', '8~': 'end', '3~': 'delete', M: 'return' },
};

/** By their code. Kitty's protocol has the keypad's in Unicode's private area. */
const CODES: Readonly<Record<number, string>> = {
  ...{ 8: 'backspace', 9: 'tab', 13: 'return', 27: 'escape', 127: 'backspace' },
  ...{ 57414: 'return', 57417: 'left', 57418: 'right', 57419: 'up', 57420: 'down' },
  ...{ 57423: 'home', 57424: 'end', 57426: 'delete' },
};
const KEYPAD = { first: 57399, characters: '0123456789./*-+' };

/** Without the newer protocols, a terminal sends the same for both, and users rely on that. */
const ALIASES: Readonly<Record<string, string>> = {
  'ctrl-h': 'backspace',
  'ctrl-i': 'tab',
  'ctrl-m': 'return',
  'ctrl-[': 'escape',
  'shift-backspace': 'backspace',
};

const UNKNOWN: Key = { chord: '', text: '' };

function named(name: string | undefined, modifiers: number): Key {
  if (name === undefined || modifiers & OTHER_MODIFIERS) return UNKNOWN;

  const held = (bit: number, word: string): string => (modifiers & bit ? `${word}-` : '');
  const chord = held(CTRL, 'ctrl') + held(ALT, 'alt') + held(SHIFT, 'shift') + name;

  return { chord: ALIASES[chord] ?? chord, text: '' };
}

/** `latin` is the key in the same place of a US keyboard, so that Ctrl-C works in any script. */
function coded(code: number, modifiers: number, shifted = code, latin = code): Key {
  if (code in CODES) return named(CODES[code], modifiers);
  if (code > 0 && code < 27) return named(String.fromCharCode(code + 96), modifiers | CTRL);

  const isCommand = (modifiers & (CTRL | ALT | OTHER_MODIFIERS)) !== 0;
  const meant = isCommand ? (code < 128 ? code : latin) : shifted;
  const text = KEYPAD.characters[code - KEYPAD.first] ?? characterOf(meant);

  if (isCommand) return named(text.toLowerCase(), modifiers);

  return /^[^\p{Cc}\p{Co}\p{Cs}]$/u.test(text) ? { chord: text, text } : UNKNOWN;
}

function characterOf(code: number): string {
  return code <= 0x10ffff ? String.fromCodePoint(code) : '';
}

function keyOf(token: string): Key {
  if (!token.startsWith(ESC) || token === ESC) return coded(token.codePointAt(0) ?? 0, 0);
  if (token.startsWith(ESC + ESC)) return named(SEQUENCES[token.slice(-1)], ALT);
  // The Linux console's function keys end as the arrows do.
  if (token.startsWith(`${ESC}[[`)) return UNKNOWN;
  if (!/^.[[O]./.test(token)) return coded(token.codePointAt(1) ?? 0, ALT);

  const end = token.slice(-1);
  const fields = token.slice(2, -1).split(';');
  const [[code = 0, shifted, latin] = [], [held = 1] = [], [other = 0] = []] = fields.map((field) =>
    field.split(':').map((digits) => Number(digits) || undefined),
  );
  const modifiers = held - 1;

  // The first is kitty's protocol, and the second xterm's modifyOtherKeys.
  if (end === 'u') return coded(code, modifiers, shifted, latin);
  if (end === '~' && code === 27) return coded(other, modifiers);

  return named(SEQUENCES[end === '~' ? `${code}~` : end], modifiers);
}

/** Reads keys from what a terminal sends. Node's own reader cuts the newer protocols into text. */
export class KeyReader {
  private unread = '';
  private pasted?: string;
  private unschedule?: () => void;

  constructor(
    private readonly clock: ClockPort,
    private readonly onKey: (key: Key) => void,
  ) {}

  push(chunk: string): void {
    this.unschedule?.();
    this.unread += chunk;
    this.read(true);

    if (this.unread !== '' && this.pasted === undefined) {
      this.unschedule = this.clock.schedule(ESCAPE_MS, () => this.read(false));
    }
  }

  private read(mayContinue: boolean): void {
    const keys: Key[] = [];

    while (this.unread !== '') {
      if (this.pasted !== undefined) {
        const paste = this.readPaste(this.pasted);
        if (!paste) break;

        keys.push(paste);
        continue;
      }

      const start = this.unread.slice(0, LONGEST_TOKEN);
      if (mayContinue && UNFINISHED.test(start)) break;

      const [token = start] = TOKEN.exec(start) ?? [];
      this.unread = this.unread.slice(token.length);

      if (token === PASTE_START) this.pasted = '';
      else keys.push(keyOf(token));
    }

    const isBurst = keys.length > 1 && keys.some(({ text }) => text !== '');

    for (const key of keys) this.onKey(isBurst ? { ...key, isBurst } : key);
  }

  /** Undefined until the paste has ended. */
  private readPaste(earlier: string): Key | undefined {
    const end = this.unread.indexOf(PASTE_END);
    const length = end < 0 ? Math.max(0, this.unread.length - PASTE_END.length) : end;
    const text = earlier + head(this.unread, Math.min(length, LONGEST_PASTE - earlier.length));

    this.unread = this.unread.slice(end < 0 ? length : end + PASTE_END.length);
    this.pasted = end < 0 ? text : undefined;

    return end < 0 ? undefined : { chord: 'paste', text: sanitize(text.replace(/\r\n?/g, '\n')) };
  }
}
