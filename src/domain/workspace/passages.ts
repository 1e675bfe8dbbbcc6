// What a model has seen of a file is kept as digests of its pages, and checked against the file.
import type { Passage } from '../base/events/file-change.js';
import { digest } from '../base/text/digest.js';
import { toLf, withoutMark } from './line-endings.js';

function linesOf(text: string): string[] {
  return text === '' ? [] : toLf(text).replace(/\n$/, '').split('\n');
}

/** `text` is whole lines of the file, from `line` on. */
export function passageOf(path: string, text: string, line = 1): Passage {
  const lines = linesOf(withoutMark(text));

  return { path, line, lines: lines.length, digest: digest(lines.join('\n')) };
}

/** The first line of `text` that is in none of the passages as it now stands, if there is one. */
export function firstUnseenLine(text: string, passages: readonly Passage[]): number | undefined {
  if (text === '') return undefined;
  if (passages.length === 0) return 1;

  const lines = linesOf(text);
  let next = 1;

  // Of those that start together, the latest is the likeliest to fit.
  for (const passage of passages.toReversed().sort((a, b) => a.line - b.line)) {
    const end = passage.line + passage.lines;
    if (passage.line > next || next > lines.length) break;

    if (
      end > next &&
      digest(lines.slice(passage.line - 1, end - 1).join('\n')) === passage.digest
    ) {
      next = end;
    }
  }

  return next > lines.length ? undefined : next;
}
