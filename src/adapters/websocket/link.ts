import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import type { RawData, WebSocket } from 'ws';
import type { Limits } from '../../domain/base/limits.js';
import type { ClockPort } from '../../ports/clock.js';

export const CLOSE = { done: 1000, goingAway: 1001, tooLarge: 1009 } as const;

/** Pings in one `serverSilenceSeconds`. They are counted, since a process that slept heard nothing. */
const PINGS = 4;

/** Frames that are read while one write is stuck. Their answers would pile up without end. */
const UNANSWERED_FRAMES = 1024;

/** An end that is asked for a sign of life and gives none for this long is away. */
const AWAY_MS = 1500;

/** After a stall of this process, timers run before what has arrived is read. */
const LAST_READ_MS = 50;

const RECEIPT_MS = 20;
const RECEIPT = /^\d{1,15}$/;

const ONLY_TEXT = 'A frame is binary. Send one JSON-RPC message in each text frame.';

const BINARY_REFUSAL = `${JSON.stringify({
  jsonrpc: '2.0',
  id: null,
  error: { code: -32600, message: ONLY_TEXT, data: { details: ONLY_TEXT } },
})}\n`;

/** A WebSocket, and the socket under it. */
export interface Wire {
  readonly socket: WebSocket;
  readonly raw: Socket;
}

export interface LinkDependencies {
  readonly clock: ClockPort;
  readonly limits: Limits;
}

function textOf(data: RawData): string {
  return Buffer.isBuffer(data) ? data.toString() : '';
}

/**
 * One connection's messages, as lines of JSON. It ends by being destroyed.
 *
 * Emits `presence` when `isAway` changes.
 */
export abstract class Link extends Duplex {
  /** The other end is cut off or silent, but has not been given up. */
  isAway = false;

  protected wire: Wire | undefined;
  private stopPinging: (() => void) | undefined;
  private stopDoubting: (() => void) | undefined;
  private finishWrite: (() => void) | undefined;
  private framesSinceWrite = 0;

  constructor(protected readonly dependencies: LinkDependencies) {
    super({ readableObjectMode: true, decodeStrings: false });
  }

  get isConnected(): boolean {
    return this.wire !== undefined;
  }

  private get isFull(): boolean {
    return this.readableLength >= this.readableHighWaterMark;
  }

  /** Takes the place of an earlier wire. */
  attach(wire: Wire): void {
    const { socket } = wire;

    this.detach()?.socket.terminate();
    this.wire = wire;
    this.setAway(false);
    this.ping(wire, wire.raw.bytesRead, 0);

    socket.on('pong', () => this.wire === wire && this.setAway(false));

    socket.on('message', (data, isBinary) => {
      if (this.wire !== wire) return;

      this.setAway(false);
      if (this.finishWrite && ++this.framesSinceWrite > UNANSWERED_FRAMES) socket.pause();

      if (isBinary) this.write(BINARY_REFUSAL);
      else this.receive(textOf(data));
    });

    // The other end broke a rule, and would do so again. `ws` has told it which.
    socket.on('error', () => this.wire === wire && this.destroy());

    if (!this.isFull) socket.resume();

    socket.on('close', (code, reason) => {
      if (this.wire !== wire) return;

      this.detach();
      this.doubt();
      this.onClose(code, reason.toString());
    });
  }

  /** Finds out now whether the other end is away. */
  probe(): void {
    if (!this.wire) {
      this.setAway(true);
      return;
    }

    this.wire.socket.ping();
    this.doubt();
  }

  /** Ends it, and tells the other end why. */
  close(code: number, reason: string): void {
    this.detach()?.socket.close(code, reason);
    this.destroy();
  }

  override _read(): void {
    this.wire?.socket.resume();
  }

  override _write(lines: string, _encoding: string, done: () => void): void {
    const finish = (): void => {
      if (this.finishWrite !== finish) return;

      this.finishWrite = undefined;
      if (this.framesSinceWrite > UNANSWERED_FRAMES) this.wire?.socket.resume();
      this.framesSinceWrite = 0;
      done();
    };

    this.finishWrite = finish;
    this.send(lines, finish);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.stopDoubting?.();
    this.detach()?.socket.close(CLOSE.done);
    done(error);
  }

  protected abstract receive(frame: string): void;
  protected abstract send(lines: string, done: () => void): void;
  protected abstract onClose(code: number, reason: string): void;

  /** Whether the other end has stopped reading, though it may still send. */
  protected isStuck(): boolean {
    return false;
  }

  protected deliver(lines: string): void {
    if (!this.push(lines)) this.wire?.socket.pause();
  }

  private doubt(): void {
    const { clock } = this.dependencies;

    this.stopDoubting ??= clock.schedule(AWAY_MS, () => {
      this.stopDoubting = clock.schedule(LAST_READ_MS, () => this.setAway(true));
    });
  }

  private setAway(isAway: boolean): void {
    this.stopDoubting?.();
    this.stopDoubting = undefined;
    if (this.isAway === isAway) return;

    this.isAway = isAway;
    this.emit('presence');
  }

  private detach(): Wire | undefined {
    const { wire } = this;

    this.wire = undefined;
    this.stopPinging?.();
    this.finishWrite?.();

    return wire;
  }

  /** Any byte is a sign of life, since a pong may wait behind a large frame. */
  private ping(wire: Wire, bytesRead: number, unanswered: number): void {
    const { clock, limits } = this.dependencies;
    const { socket, raw } = wire;

    this.stopPinging = clock.schedule((limits.serverSilenceSeconds * 1000) / PINGS, () => {
      const isAlive = raw.bytesRead > bytesRead || this.isFull;
      const silent = isAlive ? 0 : unanswered + 1;
      if (silent >= PINGS || this.isStuck()) {
        socket.terminate();
        return;
      }

      this.probe();
      this.ping(wire, raw.bytesRead, silent);
    });
  }
}

/** Plain ACP: one message a frame, for as long as one socket lasts. */
export class PlainLink extends Link {
  private writingSince: number | undefined;

  protected override isStuck(): boolean {
    const { clock, limits } = this.dependencies;

    return clock.now() - (this.writingSince ?? Infinity) > limits.updateWriteSeconds * 1000;
  }

  protected receive(frame: string): void {
    // JSON treats both alike, so a message may be spread over lines.
    this.deliver(`${frame.replaceAll('\n', '\r')}\n`);
  }

  protected send(lines: string, done: () => void): void {
    if (!this.wire) {
      done();
      return;
    }

    const { socket, raw } = this.wire;
    const messages = lines.trimEnd().split('\n');
    const last = messages.pop() ?? '';

    this.writingSince = this.dependencies.clock.now();
    raw.cork();
    for (const message of messages) socket.send(message);
    socket.send(last, () => {
      this.writingSince = undefined;
      done();
    });
    raw.uncork();
  }

  protected onClose(): void {
    this.destroy();
  }
}

/**
 * Between two Berths, where a connection outlives its socket. A frame holds whole lines, or is a
 * receipt: the number of such frames received so far. Each end keeps what it has no receipt for.
 * A new socket starts with a receipt each way, which says what to send again.
 *
 * Emits `cut` when it needs a new socket.
 */
export class ResumableLink extends Link {
  /** How the other end closed it. */
  farewell: { readonly code: number; readonly reason: string } | undefined;

  private readonly unconfirmed: string[] = [];
  private unconfirmedSize = 0;
  private confirmed = 0;
  private received = 0;
  /** The wire on which the other end has said how far it got. */
  private inStep: Wire | undefined;
  private isReceiptDue = false;

  override attach(wire: Wire): void {
    super.attach(wire);
    this.sendReceipt();
  }

  protected receive(frame: string): void {
    if (RECEIPT.test(frame)) {
      this.confirm(Number(frame));
      return;
    }

    this.received += 1;
    this.deliver(frame);
    if (this.isReceiptDue) return;

    this.isReceiptDue = true;
    this.dependencies.clock.schedule(RECEIPT_MS, () => this.sendReceipt());
  }

  protected send(lines: string, done: () => void): void {
    if (this.unconfirmedSize > this.dependencies.limits.serverResendBytes) {
      this.destroy();
      return;
    }

    this.unconfirmed.push(lines);
    this.unconfirmedSize += lines.length;

    if (this.wire && this.wire === this.inStep) this.wire.socket.send(lines, done);
    else done();
  }

  protected onClose(code: number, reason: string): void {
    // A proxy that restarts says that it is going away, though neither end is.
    if (code !== CLOSE.done && code !== CLOSE.tooLarge) {
      this.emit('cut');
      return;
    }

    this.farewell = { code, reason };
    this.destroy();
  }

  private sendReceipt(): void {
    this.isReceiptDue = false;
    this.wire?.socket.send(String(this.received));
  }

  private confirm(count: number): void {
    const fresh = count - this.confirmed;

    if (fresh < 0 || fresh > this.unconfirmed.length) {
      this.destroy();
      return;
    }

    for (const { length } of this.unconfirmed.splice(0, fresh)) this.unconfirmedSize -= length;
    this.confirmed = count;
    if (this.inStep === this.wire) return;

    this.inStep = this.wire;
    for (const lines of this.unconfirmed) this.wire?.socket.send(lines);
  }
}
