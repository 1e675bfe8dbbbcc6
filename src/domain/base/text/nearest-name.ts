import { distance } from 'fastest-levenshtein';

const LONGEST_NAME = 64;

/** The known name that was most likely meant. */
export function nearestName(name: string, known: readonly string[]): string {
  const typed = name.slice(0, LONGEST_NAME).toLowerCase();

  // Relative to the length, or short names would be near to everything.
  const gap = (candidate: string): number =>
    distance(typed, candidate.toLowerCase()) / Math.max(typed.length, candidate.length);

  // Swapped letters count as two edits, which would make "modle" nearer to "mode" than to "model".
  const letters = (word: string): string => word.toLowerCase().split('').sort().join('');
  const shuffled = known.find((candidate) => letters(candidate) === letters(typed));

  return shuffled ?? known.toSorted((a, b) => gap(a) - gap(b))[0] ?? name;
}
