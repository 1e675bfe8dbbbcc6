import { KIB } from '../../base/limits.js';
import { oneLine, tail } from '../../base/text/cut.js';
import type { Redactor } from '../../base/text/redactor.js';

const KEPT_CHARACTERS = 16 * KIB;
const LINE_CHARACTERS = 300;

/** The end of a server's error output, kept to explain a failure. */
export class ServerLog {
  private text = '';

  constructor(private readonly redactor: Redactor) {}

  add(text: string): void {
    this.text = tail(this.text + text, KEPT_CHARACTERS);
  }

  /** The cause, with the last line. A crash names its error some lines earlier, so that too. */
  explain(cause: string): string {
    const lines = this.redactor
      .text(this.text)
      .split(/[\r\n]+/)
      .filter((line) => line.trim() !== '');
    const error = lines.findLast((line) => /^\S*(?:error|exception)\b/i.test(line));
    const telling = [...new Set([error, lines.at(-1)])].filter((line) => line !== undefined);
    const sentence = oneLine(this.redactor.text(cause), 2 * LINE_CHARACTERS).replace(/[.…]?$/, '.');

    return telling.length === 0
      ? sentence
      : `${sentence} Its last output: ${telling.map((line) => oneLine(line, LINE_CHARACTERS)).join(' … ')}`;
  }
}
