import { digest } from '../../base/text/digest.js';

const KEPT_CHARACTERS = 1024;

/** Stands for a text in bounded room. A short one stands for itself, which costs no time. */
function sealOf(text: string): string {
  return text.length <= KEPT_CHARACTERS ? text : digest(text);
}

/** The text of one channel of one message, as far as the editor has been given it. */
export class SentText {
  length = 0;
  /** Repeats come in order, so what a repeat has confirmed is rarely looked at again. */
  private confirmed = '';
  private recent = '';
  /** Stands for the text once the message is complete. */
  private seal: string | undefined;

  /** Whether `text`, placed at `offset`, agrees with what was sent. */
  agreesWith(offset: number, text: string): boolean {
    if (offset >= this.length) return true;
    if (this.seal !== undefined) return this.agreesWithSeal(offset, text);

    if (offset < this.confirmed.length) {
      this.recent = this.confirmed + this.recent;
      this.confirmed = '';
    }

    const start = offset - this.confirmed.length;
    const overlap = text.slice(0, this.length - offset);
    if (!this.recent.startsWith(overlap, start)) return false;

    this.confirmed += this.recent.slice(0, start + overlap.length);
    this.recent = this.recent.slice(start + overlap.length);

    return true;
  }

  /** Takes text that agrees, and returns the part of it that is new. */
  add(offset: number, text: string): string {
    if (offset > this.length) return '';

    const added = text.slice(this.length - offset);
    this.recent += added;
    this.length += added.length;

    return added;
  }

  /** Frees the text of a complete message. */
  complete(whole: string): void {
    this.seal = sealOf(whole);
    this.confirmed = '';
    this.recent = '';
  }

  /** A seal can vouch only for the whole text. */
  private agreesWithSeal(offset: number, text: string): boolean {
    const coversAll = offset === 0 && text.length >= this.length;

    return !coversAll || sealOf(text.slice(0, this.length)) === this.seal;
  }
}
