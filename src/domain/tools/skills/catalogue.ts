// How the model learns of skills and subagents: a list of bounded size, and a search for the rest.
import { oneLine } from '../../base/text/cut.js';

interface Described {
  readonly name: string;
  readonly description: string;
}

const MOST_DESCRIBED = 100;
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

/** The last are the most specific, so of very many it is they that are described. */
export function listForModel(items: readonly Described[], characters: number): string {
  const rest = items.slice(0, -MOST_DESCRIBED);
  if (rest.length === 0) return lines(items, Math.ceil(characters / items.length));

  const described = lines(items.slice(rest.length), Math.ceil(characters / 2 / MOST_DESCRIBED));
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
