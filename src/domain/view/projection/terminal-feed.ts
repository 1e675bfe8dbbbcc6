import type { Limits } from '../../base/limits.js';
import { endsInHalfPair } from '../../base/text/cut.js';
import { OutputWindow } from './output-window.js';

/**
 * Output on its way to a display terminal. A flood is thinned out: once a card's allowance is
 * spent, each snapshot carries no more than a card's text would.
 */
export class TerminalFeed {
  private waiting: OutputWindow | undefined;
  private fed = 0;
  private halfPair = '';

  constructor(private readonly limits: Limits) {}

  get size(): number {
    return this.waiting?.size ?? 0;
  }

  append(text: string): void {
    const { cardCharacters, cardDisplayCharacters, cardChunks } = this.limits;
    const budget = Math.max(cardDisplayCharacters, Math.floor((cardCharacters - this.fed) / 2));

    this.waiting ??= new OutputWindow(budget, cardChunks);
    this.waiting.append(text);
  }

  /** What has arrived since the last call. */
  take(): string {
    const text = this.halfPair + (this.waiting?.text() ?? '');

    this.waiting = undefined;
    this.halfPair = endsInHalfPair(text) ? text.slice(-1) : '';
    this.fed += text.length;

    return text.slice(0, text.length - this.halfPair.length);
  }
}
