import { tail } from '../../domain/base/text/cut.js';

const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** The end of a command's output, within a number of bytes. */
export class OutputBuffer {
  private text = '';
  private wasCut = false;

  constructor(private readonly maxBytes: number) {}

  append(text: string, reset: boolean): void {
    this.text = reset ? text : this.text + text;

    // Cutting only at twice the limit keeps the cost linear.
    if (this.text.length > this.maxBytes * 2) {
      this.text = tail(this.text, this.maxBytes);
      this.wasCut = true;
    }
  }

  snapshot(): { output: string; truncated: boolean } {
    const bytes = Buffer.from(this.text);

    let start = Math.max(0, bytes.length - this.maxBytes);
    while (isContinuationByte(bytes[start])) start += 1;

    return { output: bytes.toString('utf8', start), truncated: this.wasCut || start > 0 };
  }
}
