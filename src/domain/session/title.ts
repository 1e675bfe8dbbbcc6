import type { PromptPart } from '../events/messages.js';
import { Failure } from '../failure.js';
import type { Limits } from '../limits/index.js';
import { head, oneLine } from '../text/cut.js';

function wordsOf(part: PromptPart, limits: Limits): string {
  if (part.type === 'text') return head(part.text.trimStart(), limits.titleCharacters * 8);

  return part.type === 'image' ? '' : `@${part.uri.slice(part.uri.lastIndexOf('/') + 1)}`;
}

/** A session's first title, taken from its first prompt. */
export function titleFrom(parts: readonly PromptPart[], limits: Limits): string {
  const words = parts.map((part) => wordsOf(part, limits)).join(' ');

  return oneLine(words, limits.titleCharacters) || 'Untitled';
}

/** A title that the user chose, as it is stored. */
export function chosenTitle(title: string, limits: Limits): string {
  const line = oneLine(title, limits.titleCharacters * 4);
  if (line === '') throw new Failure('invalid_input', 'A title cannot be blank.');

  return line;
}
