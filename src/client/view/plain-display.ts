import { isTooDeep, TOO_DEEP } from '../../domain/base/text/json.js';
import type { Environment } from '../../ports/configuration.js';
import type { Display, Output, TextStream } from './display.js';
import { paintFor, type Paint } from './layout.js';
import { revealInJson } from './sanitizer.js';

/** A log: the agent's words go to `answers` just as they are, and all else to `progress`. */
export class PlainDisplay implements Display {
  readonly isLive = false;
  readonly paint: Paint;
  /** The last two characters of the answers, which tell how they ended. */
  private ending = '\n\n';

  constructor(
    private readonly answers: Output | undefined,
    private readonly progress: Output,
    environment: Environment,
  ) {
    this.paint = paintFor(progress, environment);
  }

  get width(): number {
    return this.progress.columns || Infinity;
  }

  print(rows: readonly string[]): void {
    if (rows.length === 0) return;

    const isOneScreen = this.answers === this.progress || this.answers?.isTTY;
    if (isOneScreen) this.endAnswerLine();

    this.progress.write(`${rows.join('\n')}\n`);
  }

  separate(): void {
    // A log is denser without blank lines.
  }

  refresh(): void {
    // Nothing is ever redrawn.
  }

  openAnswer(): TextStream {
    let lead = this.ending === '\n\n' ? '' : '\n';

    return {
      push: (text) => {
        if (text === '') return;

        this.answer(lead + text);
        lead = '';
      },
      end: () => this.endAnswerLine(),
      pending: () => [],
    };
  }

  private endAnswerLine(): void {
    if (!this.ending.endsWith('\n')) this.answer('\n');
  }

  private answer(text: string): void {
    this.answers?.write(text);
    this.ending = (this.ending + text).slice(-2);
  }
}

/** An update as one line. JSON leaves some control characters as they are: they are escaped too. */
export function jsonLine(sessionId: string, update: object): string {
  const members = Object.entries({ ...update, sessionId }).map(
    ([name, value]): [string, unknown] => [name, isTooDeep(value) ? TOO_DEEP : value],
  );

  return `${revealInJson(JSON.stringify(Object.fromEntries(members)))}\n`;
}
