import { distance } from 'fastest-levenshtein';

const LONGEST_NAME = 64;

/** The known name that was most likely meant. */
export function nearestName(name: string, known: readonly string[]): string {
  const typed = name.slice(0, LONGEST_NAME).toLowerCase();

  // Relative to the length, or short names would be near to everything.
  const gap = (candidate: string): number =>
    distance(typed, candidate.toLowerCase()) / Math.max(typed.length, candidate.length);

  return known.toSorted((a, b) => gap(a) - gap(b))[0] ?? name;
}
