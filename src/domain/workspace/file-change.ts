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

/** A text cut at its secrets, which stand at the odd places. */
function piecesOf(text: string, redactor: Redactor): string[] {
  const cuts = [0, ...redactor.find(text).flat()];

  return cuts.map((start, index) => text.slice(start, cuts[index + 1]));
}

/** Spans that leave out every secret of `before`, since the log would mask it. None if one goes. */
function spansOf(before: string, after: string, redactor: Redactor): Span[] | undefined {
  const fresh = piecesOf(after, redactor);
  const old = piecesOf(before, redactor);
  const spans: Span[] = [];
  let start = 0;
  let taken = 0;

  for (let index = 0; index < old.length; index += 2) {
    const [removed = '', secret] = old.slice(index, index + 2);
    const end = secret === undefined ? fresh.length : fresh.indexOf(secret, taken + 1);
    if (end < 0) return undefined;

    const inserted = fresh.slice(taken, end).join('');
    const addsSecret = end > taken + 1;
    const span = addsSecret
      ? { start: 0, removed, inserted, insertedLength: inserted.length }
      : changedSpan(removed, inserted);

    if (removed !== inserted) spans.push({ ...span, start: start + span.start });
    start += removed.length + (secret?.length ?? 0);
    taken = end + 1;
  }

  return spans;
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

  /** Undefined if the result is not what it once was, as when a secret in it is masked. */
  apply(text: string): string | undefined;
}

function step(change: FileChange, isForwards: boolean): Step {
  const before = change.beforeDigest ?? digest('');
  const [from, to] = isForwards ? [before, change.afterDigest] : [change.afterDigest, before];

  function apply(text: string): string | undefined {
    let result = '';
    let done = 0;
    let lastEnd = 0;

    for (const span of [change, ...(change.laterSpans ?? [])]) {
      const { start, removed, inserted, insertedLength = inserted.length } = span;
      const kept = done + start - lastEnd;

      result += text.slice(done, kept) + (isForwards ? inserted : removed);
      done = kept + (isForwards ? removed.length : insertedLength);
      lastEnd = start + removed.length;
    }

    result += text.slice(done);

    return digest(result) === to ? result : undefined;
  }

  return { from, to, apply };
}

export function forwards(change: FileChange): Step {
  return step(change, true);
}

export function backwards(change: FileChange): Step {
  return step(change, false);
}
