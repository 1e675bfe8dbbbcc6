import type { FileChange } from '../events/file-change.js';
import { digest } from '../text/digest.js';
import { changedSpan } from './span.js';

/** `before` is undefined when the file is created. */
export function describeChange(
  path: string,
  before: string | undefined,
  after: string,
): FileChange {
  return {
    path,
    beforeDigest: before === undefined ? null : digest(before),
    afterDigest: digest(after),
    // A slice would keep the whole file's text alive for as long as the session.
    ...structuredClone(changedSpan(before ?? '', after)),
  };
}

/** A change, read in one direction. An absent file counts as empty, as it does for some editors. */
export interface Step {
  readonly from: string;
  readonly to: string;

  /** Undefined if the result is not what it once was, as when a key was blanked out of the log. */
  apply(text: string): string | undefined;
}

function step(from: string, to: string, start: number, removed: string, inserted: string): Step {
  return {
    from,
    to,
    apply(text) {
      const result = text.slice(0, start) + inserted + text.slice(start + removed.length);

      return digest(result) === to ? result : undefined;
    },
  };
}

export function forwards(change: FileChange): Step {
  const { beforeDigest, afterDigest, start, removed, inserted } = change;

  return step(beforeDigest ?? digest(''), afterDigest, start, removed, inserted);
}

export function backwards(change: FileChange): Step {
  const { beforeDigest, afterDigest, start, removed, inserted } = change;

  return step(afterDigest, beforeDigest ?? digest(''), start, inserted, removed);
}
