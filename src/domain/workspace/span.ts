import type { Span } from '../base/events/file-change.js';
import { head, tail } from '../base/text/cut.js';

/** The one stretch of `before` that must give way to make `after`. */
export function changedSpan(before: string, after: string): Span {
  const shortest = Math.min(before.length, after.length);

  let leading = 0;
  while (leading < shortest && before.charCodeAt(leading) === after.charCodeAt(leading)) {
    leading += 1;
  }

  let trailing = 0;
  while (
    leading + trailing < shortest &&
    before.charCodeAt(before.length - 1 - trailing) ===
      after.charCodeAt(after.length - 1 - trailing)
  ) {
    trailing += 1;
  }

  const start = head(before, leading).length;
  const kept = tail(before, trailing).length;

  return {
    start,
    removed: before.slice(start, before.length - kept),
    inserted: after.slice(start, after.length - kept),
  };
}
