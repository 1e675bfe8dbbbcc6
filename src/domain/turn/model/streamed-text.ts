import { endsInHalfPair } from '../../text/cut.js';
import type { Redactor } from '../../text/redactor.js';

/**
 * Passes streamed text on in pieces that are fit to show. It holds back half a surrogate pair, or
 * what could be the start of a key, until the rest has come.
 */
export class StreamedText {
  /** Whether a key has been blanked out of it. */
  wasBlanked = false;

  private held = '';

  constructor(private readonly redactor: Redactor) {}

  push(piece: string): string {
    const raw = this.held + piece;
    const text = this.redactor.text(raw);
    const end = endsInHalfPair(text) ? text.length - 1 : this.redactor.safeLength(text);

    this.wasBlanked ||= text !== raw;
    this.held = text.slice(end);

    return text.slice(0, end).toWellFormed();
  }

  /** Gives up what looked like the start of a key. Half a pair goes on waiting. */
  release(): string {
    const { held } = this;
    if (!held.isWellFormed()) return '';

    this.held = '';

    return held;
  }
}
