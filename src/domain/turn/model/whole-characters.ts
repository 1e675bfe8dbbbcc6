/** Passes streamed text on in well-formed pieces, holding back half a pair for its other half. */
export class WholeCharacters {
  private held = '';

  push(piece: string): string {
    const text = this.held + piece;
    const last = text.charCodeAt(text.length - 1);
    const end = last >= 0xd800 && last <= 0xdbff ? text.length - 1 : text.length;

    this.held = text.slice(end);

    return text.slice(0, end).toWellFormed();
  }
}
