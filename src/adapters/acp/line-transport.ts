import type { Readable, Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import type { AnyMessage, JsonRpcId } from '@agentclientprotocol/sdk/unstable';
import { Deferred } from '../../domain/base/async.js';
import { wellFormedJson } from '../../domain/base/text/json.js';
import { LineSplitter } from '../../domain/base/text/line-splitter.js';
import type { Transport, TransportRules } from './link.js';
import { INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR } from './wire-errors.js';

/** Messages that wait for their handler before reading pauses. */
const WAITING_MESSAGES = 64;

const RESULT_START =
  /^\s*\{(?:\s*"jsonrpc"\s*:\s*"2\.0"\s*,|\s*"id"\s*:\s*\d+\s*,){1,2}\s*"result"/;

interface TransportOptions extends TransportRules {
  readonly input: Readable;
  readonly output: Writable;
}

/** The SDK checks the envelope itself, and answers a wrong one. */
function mayBeMessage(value: unknown): value is AnyMessage {
  return typeof value === 'object' && value !== null;
}

/**
 * JSON-RPC, one message a line. Unlike the SDK's framing it outlives an oversized line, counts a
 * message as sent only once it has been written, and tells when a response has gone out.
 */
export class LineTransport implements Transport {
  readonly readable: ReadableStream<AnyMessage>;

  private readonly decoder = new StringDecoder();
  private readonly splitter: LineSplitter;
  private readonly watched = new Map<JsonRpcId, Deferred>();
  private incoming: ReadableStreamDefaultController<AnyMessage> | undefined;

  constructor(private readonly options: TransportOptions) {
    const { input, output, maxBytes } = options;

    this.splitter = new LineSplitter(maxBytes, {
      onLine: (line) => this.receive(line),
      onOversized: (start) => this.receiveOversized(start),
    });

    this.readable = new ReadableStream<AnyMessage>(
      {
        start: (controller) => {
          this.incoming = controller;
        },
        pull: () => {
          if (this.incoming) input.resume();
        },
        cancel: () => this.stopReading(),
      },
      { highWaterMark: WAITING_MESSAGES },
    );

    input.on('data', this.onData).on('end', this.onEnd);
    for (const stream of [input, output]) stream.on('error', this.onEnd).on('close', this.onEnd);
  }

  send(message: AnyMessage): Promise<void> {
    const { presentError } = this.options;
    const shown = 'error' in message ? { ...message, error: presentError(message.error) } : message;
    const written = this.write([shown]);

    if (!('method' in message)) {
      this.watched.get(message.id)?.resolve();
      this.watched.delete(message.id);
    }

    return written;
  }

  whenAnswered(requestId: JsonRpcId): Promise<void> {
    const answered = this.watched.get(requestId) ?? new Deferred();
    this.watched.set(requestId, answered);

    return answered.promise;
  }

  /** In one write, past the SDK's web streams, which cost more than the write itself. */
  notify(method: string, notifications: readonly unknown[]): Promise<void> {
    if (!this.incoming) return Promise.reject(new Error('The connection is closed.'));

    return this.write(notifications.map((params) => ({ jsonrpc: '2.0', method, params })));
  }

  private readonly onData = (chunk: Buffer | string): void => {
    this.splitter.push(this.decoder.write(chunk));
  };

  private readonly onEnd = (): void => {
    if (!this.incoming) return;

    this.splitter.end();
    this.incoming.close();
    this.stopReading();
  };

  private stopReading(): void {
    this.incoming = undefined;
    this.options.input.off('data', this.onData).pause();
  }

  private receive(line: string): void {
    // Trimming also removes a byte-order mark and a carriage return.
    const text = line.trim();
    if (text === '') return;

    let value: unknown;

    try {
      value = JSON.parse(text);
    } catch {
      this.refuse(PARSE_ERROR, 'A line is not valid JSON. Send one JSON-RPC message a line.');
      return;
    }

    if (mayBeMessage(value)) this.deliver(value);
    else this.refuse(INVALID_REQUEST, 'A line is not a JSON-RPC message. Send one object a line.');
  }

  private receiveOversized(start: string): void {
    const message = `A message is longer than ${this.options.maxBytes()} bytes (the limit messageBytes), so it was dropped. Send less at a time.`;

    this.refuse(INVALID_REQUEST, message);

    // If it was the editor's reply, such as a huge file, its request must not wait for ever.
    const id = RESULT_START.exec(start)?.[0].match(/"id"\s*:\s*(\d+)/)?.[1];
    if (id) {
      this.deliver({ jsonrpc: '2.0', id: Number(id), error: { code: INTERNAL_ERROR, message } });
    }
  }

  private deliver(message: AnyMessage): void {
    if (!this.incoming) return;

    this.incoming.enqueue(message);
    if ((this.incoming.desiredSize ?? 0) <= 0) this.options.input.pause();
  }

  private refuse(code: number, message: string): void {
    const { output, maxBytes } = this.options;

    // Refusals must not pile up for an editor that sends garbage and reads nothing.
    if (output.writableLength > maxBytes()) return;

    const error = { code, message, data: { details: message } };
    this.send({ jsonrpc: '2.0', id: null, error }).catch(this.onEnd);
  }

  private write(messages: readonly AnyMessage[]): Promise<void> {
    return new Promise((resolve, reject) => {
      const lines = messages.map((message) => `${wellFormedJson(message)}\n`).join('');

      this.options.output.write(lines, (error) => (error ? reject(error) : resolve()));
    });
  }
}
