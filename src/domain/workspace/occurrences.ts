/** `indexOf` is the quickest way to a start this short, and cannot be slow with one. */
const START_LENGTH = 8;

/**
 * Every offset at which `needle` occurs, overlaps included, in linear time (Knuth-Morris-Pratt).
 * `indexOf` can take minutes over a long needle in a large, repetitive file.
 */
export function* occurrences(text: string, needle: string): Generator<number> {
  // For each length matched so far, the length that still stands after a mismatch.
  const fallbacks = new Uint32Array(needle.length + 1);

  const extend = (matched: number, unit: number): number => {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== unit) length = fallbacks[length] ?? 0;

    return needle.charCodeAt(length) === unit ? length + 1 : 0;
  };

  for (let index = 1, matched = 0; index < needle.length; index += 1) {
    matched = extend(matched, needle.charCodeAt(index));
    fallbacks[index + 1] = matched;
  }

  const start = needle.slice(0, START_LENGTH);

  for (let index = 0, matched = 0; index < text.length; index += 1) {
    if (matched === 0) index = text.indexOf(start, index);
    if (index === -1) return;

    matched = extend(matched, text.charCodeAt(index));
    if (matched < needle.length) continue;

    yield index + 1 - matched;
    matched = fallbacks[matched] ?? 0;
  }
}
