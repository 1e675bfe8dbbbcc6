import { utf8Length } from './size.js';

/** Enough of an oversized line to tell what it was. */
const KEPT_CHARACTERS = 256;
const MOST_BYTES_A_UNIT = 3;

interface LineListener {
  onLine(line: string): void;

  /** Called once a line, as soon as it passes the limit. The rest of it is thrown away. */
  onOversized(start: string): void;
}

/** Cuts a stream of text into lines, holding one at most. The limit is on its bytes as UTF-8. */
export class LineSplitter {
  private held = '';
  private bytes = 0;
  private isOversized = false;

  constructor(
    private readonly maxBytes: () => number,
    private readonly listener: LineListener,
  ) {}

  push(text: string): void {
    let start = 0;

    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
      this.finishLine(text.slice(start, end));
      start = end + 1;
    }

    this.hold(text.slice(start));
  }

  /** The last line of a stream may lack its newline. */
  end(): void {
    if (this.bytes > 0) this.finishLine('');
  }

  private finishLine(rest: string): void {
    // Most lines come whole, and are too short to need measuring.
    if (this.bytes === 0 && rest.length * MOST_BYTES_A_UNIT <= this.maxBytes()) {
      this.listener.onLine(rest);
      return;
    }

    this.hold(rest);

    const { held, isOversized } = this;

    this.held = '';
    this.bytes = 0;
    this.isOversized = false;

    if (!isOversized) this.listener.onLine(held);
  }

  private hold(piece: string): void {
    if (piece === '' || this.isOversized) return;

    this.bytes += utf8Length(piece);

    if (this.bytes <= this.maxBytes()) {
      this.held += piece;
      return;
    }

    const start = this.held.slice(0, KEPT_CHARACTERS) + piece.slice(0, KEPT_CHARACTERS);

    this.held = '';
    this.isOversized = true;
    this.listener.onOversized(start.slice(0, KEPT_CHARACTERS));
  }
}
