import type { RE2JS } from 're2js';
import { Failure, messageOf } from '../../base/failure.js';
import { oneLine } from '../../base/text/cut.js';

/** Matching takes time in proportion to the text and to the compiled pattern, so that is bounded. */
const MOST_CHARACTERS = 1000;
const MOST_INSTRUCTIONS = 1200;

const SHOWN_AROUND = 200;

function unusable(reason: string): Failure {
  return new Failure(
    'invalid_input',
    `wait_for is not a usable regular expression (${oneLine(reason, 200)}). Give a simple one, without lookaround or backreferences, and put \\ before a literal ( or [.`,
  );
}

/** A regular expression for lines of output. No pattern can make it backtrack. */
export class LinePattern {
  private constructor(private readonly expression: RE2JS) {}

  /** Rejects as `invalid_input`. */
  static async of(source: string): Promise<LinePattern> {
    if (source.length > MOST_CHARACTERS) throw unusable('it is too long');

    const { RE2JS } = await import('re2js');
    let expression: RE2JS;

    try {
      expression = RE2JS.compile(source, RE2JS.MULTILINE);
    } catch (error) {
      throw unusable(messageOf(error));
    }

    if (expression.programSize() > MOST_INSTRUCTIONS) throw unusable('it repeats too much');

    return new LinePattern(expression);
  }

  /** The first line that matches, or of a long one the part around the match. */
  lineIn(lines: string): string | undefined {
    const text = lines.endsWith('\n') ? lines.slice(0, -1) : lines;
    const matcher = this.expression.matcher(text);
    if (!this.expression.test(text) || !matcher.find()) return undefined;

    const at = matcher.start();
    const start = text.slice(0, at).lastIndexOf('\n') + 1;
    const [line = ''] = text.slice(Math.max(start, at - SHOWN_AROUND)).split('\n', 1);

    return oneLine(line.toWellFormed(), 3 * SHOWN_AROUND);
  }
}
