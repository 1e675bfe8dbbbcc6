import { oneLine } from '../base/text/cut.js';
import type { Redactor } from '../base/text/redactor.js';

const LINE_CHARACTERS = 1000;
const MARKS = { ok: 'ok  ', warning: 'warn', failed: 'FAIL' };

export interface Finding {
  readonly topic: string;
  readonly status: keyof typeof MARKS;
  readonly detail: string;
  /** What to do about it, unless `detail` already says so. */
  readonly remedy?: string;
}

export function hasFailed(findings: readonly Finding[]): boolean {
  return findings.some(({ status }) => status === 'failed');
}

/** Plain text, with no key, no password of an address and no control character in it. */
export function formatFindings(findings: readonly Finding[], redactor: Redactor): string {
  const safe = (text: string): string =>
    oneLine(redactor.text(text), LINE_CHARACTERS).replace(/(?<=:\/\/)[^\s/]*@/g, '');

  return findings
    .map(({ topic, status, detail, remedy }) => {
      const lines = `${topic}: ${detail}${remedy === undefined ? '' : `\n${remedy}`}`.split('\n');

      return `${MARKS[status]}  ${lines.map(safe).join('\n      ')}`;
    })
    .join('\n');
}
