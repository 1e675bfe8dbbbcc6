import type { Socket } from 'node:net';
import type { Link, LinkListener } from '../rpc-channel.js';

const HEADER_BYTES = 4;

/** Frames on a socket: each is its length as four bytes, high byte first, then its UTF-8. */
export class SocketLink implements Link {
  private chunks: Buffer[] = [];
  private received = 0;
  /** The length of the frame that is arriving, once its header has. */
  private length: number | undefined;

  constructor(
    private readonly socket: Socket,
    private readonly frameBytes: number,
  ) {
    // Whatever the error, the close that follows says all that matters.
    socket.on('error', () => undefined);
  }

  listen(listener: LinkListener): void {
    if (this.socket.closed) listener.onClose();

    this.socket.on('data', (chunk) => this.receive(chunk, listener));
    this.socket.on('end', () => this.close());
    this.socket.on('close', () => listener.onClose());
  }

  send(frame: string): void {
    const length = Buffer.byteLength(frame);

    if (this.socket.writableLength + length > 2 * this.frameBytes) {
      this.close();
      return;
    }

    const bytes = Buffer.allocUnsafe(HEADER_BYTES + length);

    bytes.writeUInt32BE(length);
    bytes.write(frame, HEADER_BYTES);
    this.socket.write(bytes);
  }

  close(): void {
    this.socket.destroy();
  }

  private receive(chunk: Buffer, listener: LinkListener): void {
    this.chunks.push(chunk);
    this.received += chunk.length;

    while (!this.socket.destroyed && this.received >= (this.length ?? HEADER_BYTES)) {
      if (this.length === undefined) {
        this.length = this.take(HEADER_BYTES).readUInt32BE();
        if (this.length > this.frameBytes) this.close();
      } else {
        const frame = this.take(this.length).toString();

        this.length = undefined;
        listener.onFrame(frame);
      }
    }
  }

  private take(count: number): Buffer {
    const [first, second] = this.chunks;
    const bytes = first && !second ? first : Buffer.concat(this.chunks);

    this.chunks = bytes.length > count ? [bytes.subarray(count)] : [];
    this.received -= count;

    return bytes.subarray(0, count);
  }
}
