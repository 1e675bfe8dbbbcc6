const LONGEST_NAME = 64;

/** The fewest letters to add, drop or change to turn one text into the other. */
export function distance(from: string, to: string): number {
  let previous = Array.from({ length: to.length + 1 }, (_, index) => index);

  for (let row = 0; row < from.length; row += 1) {
    const current = [row + 1];

    for (let column = 0; column < to.length; column += 1) {
      const changed = (previous[column] ?? 0) + (from[row] === to[column] ? 0 : 1);
      const added = (current[column] ?? 0) + 1;
      const dropped = (previous[column + 1] ?? 0) + 1;

      current.push(Math.min(changed, added, dropped));
    }

    previous = current;
  }

  return previous[to.length] ?? 0;
}

/** The known name that was most likely meant. */
export function nearestName(name: string, known: readonly string[]): string {
  const typed = name.slice(0, LONGEST_NAME).toLowerCase();

  // Relative to the length, or short names would be near to everything.
  const gap = (candidate: string): number =>
    distance(typed, candidate.toLowerCase()) / Math.max(typed.length, candidate.length);

  return known.toSorted((a, b) => gap(a) - gap(b))[0] ?? name;
}
