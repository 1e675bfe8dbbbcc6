import type { FileChange, Span } from '../base/events/file-change.js';
import { head, tail } from '../base/text/cut.js';
import { digest } from '../base/text/digest.js';
import type { Redactor } from '../base/text/redactor.js';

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

/** Unchanged text that is shorter than this is cheaper to store than another hunk. */
const PROBE_LENGTH = 64;
const PROBE_REACH = 4096;

/** Shares of a text, from its middle on. They are uneven, so that no regular pattern meets them all. */
const PROBE_PLACES = Array.from({ length: 16 }, (_, index) => {
  return 0.125 + 0.75 * ((0.5 + index * Math.SQRT2) % 1);
});

/** Where each text has a stretch that the other has too, as near to their middles as can be found. */
function sharedPlace(removed: string, inserted: string): [number, number] | undefined {
  if (Math.min(removed.length, inserted.length) < 2 * PROBE_LENGTH) return undefined;

  for (const share of PROBE_PLACES) {
    const at = head(removed, Math.floor((removed.length - PROBE_LENGTH) * share)).length;
    const probe = removed.slice(at, at + PROBE_LENGTH);
    const first = inserted.indexOf(probe);
    if (first < 0) continue;

    // Where a text repeats itself, the place that fits is the nearest.
    const expected = Math.round((at * inserted.length) / removed.length);
    const [nearest = first] = [expected, expected - PROBE_REACH, first]
      .map((from) => inserted.indexOf(probe, from))
      .filter((found) => found >= 0)
      .sort((a, b) => Math.abs(a - expected) - Math.abs(b - expected));

    return [at, nearest];
  }

  return undefined;
}

/** Halves the change at shared text for as long as there is any. A shortest diff would cost the square. */
function hunksOf(before: string, after: string, offset: number): Span[] {
  if (before === after) return [];

  const { removed, inserted, ...span } = changedSpan(before, after);
  const start = offset + span.start;
  const place = sharedPlace(removed, inserted);
  if (!place) return [{ start, removed, inserted }];

  const [old, fresh] = place;

  return [
    ...hunksOf(removed.slice(0, old), inserted.slice(0, fresh), start),
    ...hunksOf(removed.slice(old), inserted.slice(fresh), start + old),
  ];
}

/** The same where the new text adds secrets. Each lies whole in one hunk, so that it is masked. */
function hunksAround(before: string, pieces: readonly string[], offset: number): Span[] {
  const after = pieces.join('');
  const blanked = pieces.map((piece, index) => (index % 2 ? '\0'.repeat(piece.length) : piece));

  const hunks = before.includes('\0')
    ? [{ start: offset, removed: before, inserted: after }]
    : hunksOf(before, blanked.join(''), offset);

  let shift = -offset;

  return hunks.map(({ start, removed, inserted: { length } }) => {
    const inserted = after.slice(start + shift, start + shift + length);
    shift += length - removed.length;

    return { start, removed, inserted, insertedLength: length };
  });
}

/** A text cut at its secrets, which stand at the odd places. */
function piecesOf(text: string, redactor: Redactor): string[] {
  const cuts = [0, ...redactor.find(text).flat()];

  return cuts.map((start, index) => text.slice(start, cuts[index + 1]));
}

/** Spans that leave out every secret of `before`, since the log would mask it. None if one goes. */
function spansOf(before: string, after: string, redactor: Redactor): Span[] | undefined {
  const fresh = piecesOf(after, redactor);
  const old = piecesOf(before, redactor);
  const spans: Span[][] = [];
  let start = 0;
  let taken = 0;

  for (let index = 0; index < old.length; index += 2) {
    const [removed = '', secret] = old.slice(index, index + 2);
    const end = secret === undefined ? fresh.length : fresh.indexOf(secret, taken + 1);
    if (end < 0) return undefined;

    const pieces = fresh.slice(taken, end);
    const addsSecret = pieces.length > 1;

    spans.push(
      addsSecret ? hunksAround(removed, pieces, start) : hunksOf(removed, pieces.join(''), start),
    );
    start += removed.length + (secret?.length ?? 0);
    taken = end + 1;
  }

  return spans.flat();
}

/** `before` is undefined when the file is created. No change can be stored that removes a secret. */
export function describeChange(
  path: string,
  before: string | undefined,
  after: string,
  redactor: Redactor,
): FileChange | undefined {
  const spans = spansOf(before ?? '', after, redactor);
  if (!spans) return undefined;

  // A slice would keep the whole file's text alive for as long as the session.
  const [first = changedSpan('', ''), ...laterSpans] = structuredClone(spans);

  return {
    path,
    beforeDigest: before === undefined ? null : digest(before),
    afterDigest: digest(after),
    ...first,
    ...(laterSpans.length > 0 && { laterSpans }),
  };
}

/** A change, read in one direction. An absent file counts as empty, as it does for some editors. */
export interface Step {
  readonly from: string;
  readonly to: string;
  /** The pieces of text that it removes, and those that it inserts. */
  readonly takes: readonly string[];
  readonly gives: readonly string[];

  /** Undefined if the result is not what it once was, as when a secret in it is masked. */
  apply(text: string): string | undefined;
}

function step(change: FileChange, isForwards: boolean): Step {
  const before = change.beforeDigest ?? digest('');
  const [from, to] = isForwards ? [before, change.afterDigest] : [change.afterDigest, before];
  const spans = [change, ...(change.laterSpans ?? [])];
  const [old, fresh] = [spans.map((span) => span.removed), spans.map((span) => span.inserted)];
  const [takes, gives] = isForwards ? [old, fresh] : [fresh, old];

  function apply(text: string): string | undefined {
    let result = '';
    let done = 0;
    let lastEnd = 0;

    for (const span of spans) {
      const { start, removed, inserted, insertedLength = inserted.length } = span;
      const kept = done + start - lastEnd;

      result += text.slice(done, kept) + (isForwards ? inserted : removed);
      done = kept + (isForwards ? removed.length : insertedLength);
      lastEnd = start + removed.length;
    }

    result += text.slice(done);

    return digest(result) === to ? result : undefined;
  }

  return { from, to, takes, gives, apply };
}

export function forwards(change: FileChange): Step {
  return step(change, true);
}

export function backwards(change: FileChange): Step {
  return step(change, false);
}
