import { endsInHalfPair } from '../../domain/base/text/cut.js';

type State = 'text' | 'escape' | 'parameters' | 'string';

const ESCAPE = '\u001b';
const CSI = '\u009b';
const STRING_OPENERS = '\u0090\u0098\u009d\u009e\u009f';
const STRING_CLOSERS = '\u0007\u009c';
const ESCAPED_STRING_OPENERS = ']PX^_';

/** Control characters but tab and line feed, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/u;

/** What takes no room. The joiners count only after ASCII, where they shape nothing. */
const INVISIBLE =
  /[\u00ad\u200b\u200e\u200f\u2028\u2029\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]|(?<=\p{ASCII})(?:\u200c|\u200d)/u;
const EVERY_HIDDEN = new RegExp(`${UNSAFE.source}|${INVISIBLE.source}`, 'gu');

/**
 * Takes control sequences out of a stream of text, also those split across chunks. A sequence
 * ends with its line at the latest, so an unfinished one cannot hide the rest of a message.
 */
export class Sanitizer {
  private state: State = 'text';
  private halfPair = '';

  /** `kept` names further control characters to let through. */
  constructor(private readonly kept = '') {}

  push(chunk: string): string {
    const joined = this.halfPair + chunk;
    this.halfPair = endsInHalfPair(joined) ? joined.slice(-1) : '';

    const text = (this.halfPair ? joined.slice(0, -1) : joined).toWellFormed();
    if (this.state === 'text' && !UNSAFE.test(text)) return text;

    let clean = '';
    for (const character of text) if (this.passes(character)) clean += character;

    return clean;
  }

  private passes(character: string): boolean {
    const isText = this.state === 'text' || character === '\n';
    this.state = nextState(this.state, character);

    return isText && (!UNSAFE.test(character) || this.kept.includes(character));
  }
}

function nextState(state: State, character: string): State {
  if (character === ESCAPE) return 'escape';
  if (character === '\n') return 'text';

  switch (state) {
    case 'text':
      if (character === CSI) return 'parameters';
      return STRING_OPENERS.includes(character) ? 'string' : 'text';
    case 'escape':
      if (character === '[') return 'parameters';
      if (ESCAPED_STRING_OPENERS.includes(character)) return 'string';
      return character < '0' ? 'escape' : 'text';
    case 'parameters':
      return character < '@' ? 'parameters' : 'text';
    case 'string':
      return STRING_CLOSERS.includes(character) ? 'text' : 'string';
  }
}

export function sanitize(text: string): string {
  return new Sanitizer().push(text);
}

/** Spells control characters out. What a person approves must have no hidden part. */
export function reveal(text: string): string {
  return text.replace(
    EVERY_HIDDEN,
    (character) => `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`,
  );
}

/** Does so in JSON, whose value stays the same. */
export function revealInJson(json: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

  return json.replace(EVERY_HIDDEN, (character) => character.split('').map(escape).join(''));
}
