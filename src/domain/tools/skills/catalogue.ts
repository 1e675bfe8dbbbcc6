// How the model learns of skills and subagents: a list of bounded size, and a search for the rest.
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';

interface Described {
  readonly name: string;
  readonly description: string;
}

const MOST_DESCRIBED = 100;
/** With less room for each, fewer are described. */
const LEAST_SHARE = 80;
const MOST_MATCHES = 20;
const MATCH_CHARACTERS = 200;

function lines(items: readonly Described[], share: number): string {
  return items
    .map(({ name, description }) => `- ${name}: ${oneLine(description, share)}`)
    .join('\n');
}

function namesOf(items: readonly Described[]): string {
  return items.map(({ name }) => name).join(', ');
}

/** The characters for a list. At four to a token, it takes a sixteenth of a small window. */
export function listRoom({ skillListCharacters }: Limits, contextWindow: number): number {
  return Math.min(skillListCharacters, contextWindow / 4);
}

/** The last are the most specific, so of very many it is they that are described. */
export function listForModel(items: readonly Described[], characters: number): string {
  const most = Math.min(MOST_DESCRIBED, Math.ceil(characters / LEAST_SHARE));
  const rest = items.slice(0, -most);
  if (rest.length === 0) return lines(items, Math.ceil(characters / items.length));

  const described = lines(items.slice(rest.length), Math.ceil(characters / 2 / most));
  const named = oneLine(namesOf(rest), Math.ceil(characters / 4));

  return `${described}\n${rest.length} more: ${named}\nTo search them all, give words in place of a name.`;
}

/** What to say to a name that none has: those that fit its words best, or else every name. */
export function searchByWords(items: readonly Described[], words: string, noun: string): string {
  const wanted = new Set(
    oneLine(words, MATCH_CHARACTERS)
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu),
  );
  const scores = new Map<Described, number>();

  for (const word of wanted) {
    const fitting = items.filter(({ name, description }) =>
      `${name} ${description}`.toLowerCase().includes(word),
    );

    // A word that few have says the most.
    for (const item of fitting) scores.set(item, (scores.get(item) ?? 0) + 1 / fitting.length);
  }

  const best = [...scores].sort(([, a], [, b]) => b - a).map(([item]) => item);
  const miss = `There is no ${noun} "${oneLine(words, MATCH_CHARACTERS)}".`;

  return items.length > MOST_MATCHES && best.length > 0
    ? `${miss} These fit best:\n${lines(best.slice(0, MOST_MATCHES), MATCH_CHARACTERS)}`
    : `${miss} The ${noun}s are: ${namesOf(items) || 'none'}.`;
}
