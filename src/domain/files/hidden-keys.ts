// A model is shown a blank in place of each provider key, and may take it for the file's own text.
import { Failure } from '../failure.js';
import { BLANK, type Redactor } from '../text/redactor.js';
import { findMatches } from './find-matches.js';

function blanksIn(text: string): number {
  return text.split(BLANK).length - 1;
}

function keysIn(text: string, redactor: Pick<Redactor, 'text'>): number {
  return blanksIn(redactor.text(text)) - blanksIn(text);
}

function keyIsHidden(name: string): Failure {
  return new Failure(
    'hidden_key',
    `${name} was not changed: it holds a provider key, which you are shown as ${BLANK}. That word is not in the file, and must not replace the key. Use edit_file on the text around it, or ask the user to change the key.`,
  );
}

/** Refuses a change that loses a key and gains its blank. In a diff the two would look alike. */
export function checkKeysSurvive(
  name: string,
  before: string,
  after: string,
  redactor: Pick<Redactor, 'text'>,
): void {
  const gainsBlank = after.includes(BLANK) && blanksIn(after) > blanksIn(before);

  if (gainsBlank && keysIn(after, redactor) < keysIn(before, redactor)) throw keyIsHidden(name);
}

/** Refuses a search for a blank that stands for a key, which no retry could ever match. */
export function checkKeyIsNotSought(
  name: string,
  text: string,
  sought: string,
  redactor: Pick<Redactor, 'text'>,
): void {
  if (!sought.includes(BLANK) || findMatches(text, sought).length > 0) return;
  if (keysIn(text, redactor) > 0) throw keyIsHidden(name);
}
