import type { PromptPart } from '../base/events/messages.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { head, oneLine } from '../base/text/cut.js';
import { decodeOnce } from '../workspace/file-uri.js';

export const UNTITLED = 'Untitled';

function wordsOf(part: PromptPart, typed: string, limits: Limits): string {
  if (part.type === 'text') return head(part.text.trimStart(), limits.titleCharacters * 8);

  // A scheme alone, such as that of piped input, names nothing.
  if (part.type === 'image' || part.uri.endsWith(':')) return '';

  // Some clients leave a mention in the text, and others put it between two texts.
  const name = decodeOnce(part.uri.split('/').findLast(Boolean) ?? '');

  return typed.includes(name) ? '' : `@${name}`;
}

/** A session's first title, taken from its first prompt. */
export function titleFrom(parts: readonly PromptPart[], limits: Limits): string {
  const typed = parts.find((part) => part.type === 'text')?.text ?? '';
  const words = parts.map((part) => wordsOf(part, typed, limits)).join(' ');

  return oneLine(words, limits.titleCharacters) || UNTITLED;
}

/** A title that the user chose, as it is stored. */
export function chosenTitle(title: string, limits: Limits): string {
  const line = oneLine(title, limits.titleCharacters * 4);
  if (line === '') throw new Failure('invalid_input', 'A title cannot be blank.');

  return line;
}
