const NEWLINE = 0x0a;

/** Enough of an oversized line to tell what it was. */
const KEPT_BYTES = 256;

export interface LineListener {
  onLine(line: string): void;

  /** Called once a line, as soon as it passes the limit. The rest of it is thrown away. */
  onOversized(start: string): void;
}

/** Cuts a stream of bytes into lines, looking at each byte once and holding one line at most. */
export class LineSplitter {
  private pieces: Buffer[] = [];
  private bytes = 0;
  private isOversized = false;

  constructor(
    private readonly maxBytes: () => number,
    private readonly listener: LineListener,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;

    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.collect(chunk.subarray(start, end));
      this.endLine();
      start = end + 1;
    }

    this.collect(chunk.subarray(start));
  }

  /** Also for the end of the stream, whose last line may lack its newline. */
  endLine(): void {
    const { pieces } = this;

    this.pieces = [];
    this.bytes = 0;
    this.isOversized = false;

    if (pieces.length > 0) this.listener.onLine(Buffer.concat(pieces).toString());
  }

  private collect(piece: Buffer): void {
    if (piece.length === 0 || this.isOversized) return;

    this.pieces.push(piece);
    this.bytes += piece.length;
    if (this.bytes <= this.maxBytes()) return;

    const start = Buffer.concat(this.pieces, Math.min(this.bytes, KEPT_BYTES)).toString();

    this.pieces = [];
    this.isOversized = true;
    this.listener.onOversized(start);
  }
}
