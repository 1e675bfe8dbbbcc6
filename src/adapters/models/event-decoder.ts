import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { isObject, parseShallowJson } from '../../domain/base/text/json.js';
import { BrokenStream, Refusal } from './faults.js';
import type { ReplyBuilder } from './reply-builder.js';
import type { ReplyReader } from './wires/wire.js';

const STARTS_AS_EVENTS = /^(data|event|id|retry|error)?:/;
const LONGEST_FIELD = 'event:'.length;

/** Lines that belong to no event are passed over, but the parser makes a costly error of each. */
const MOST_STRAY_LINES = 10_000;

/** Turns a response's bytes into calls of a wire's reader, whatever its content type claims. */
export class EventDecoder {
  private readonly utf8 = new StringDecoder();
  private readonly parser = createParser({
    onEvent: (event) => this.dispatch(event),
    onError: ({ field, value = '' }) => {
      // Older llama.cpp servers report a failure in a field of their own.
      if (field === 'error') throw new Refusal(parseShallowJson(value) ?? value);

      this.strayLines += 1;
      if (this.strayLines > MOST_STRAY_LINES) throw new BrokenStream({ kind: 'garbled' });
    },
  });

  private format: 'unknown' | 'events' | 'lines' | 'json' = 'unknown';
  /** The text so far, unless it is known to be events. Of lines, only the unfinished one. */
  private held = '';
  /** Plain words in the latest event: a keep-alive if more follows, else the reason for the end. */
  private lastWords = '';
  private strayLines = 0;

  constructor(
    private readonly reader: ReplyReader,
    private readonly reply: ReplyBuilder,
  ) {}

  feed(chunk: Buffer): void {
    const text = this.utf8.write(chunk);

    if (this.format === 'events') this.parser.feed(text);
    else if (this.format === 'lines') this.feedLines(text);
    else if (this.format === 'json') this.held += text;
    else this.recognise((this.held + text).trimStart());
  }

  /** For when the body has ended in good order. */
  end(): void {
    if (this.format === 'lines') {
      this.endLines();
      return;
    }

    // Some servers leave out the blank line after the last event.
    if (this.format === 'events') this.parser.feed('\n\n');
    this.refuseIfUnfinished();
    if (!this.held) return;

    // A server that does not stream sends an error, or the whole reply, as one value.
    for (const value of [parseShallowJson(this.held)].flat()) this.accept(value);
    if (!this.reply.stop) throw new BrokenStream({ kind: 'not_a_stream', start: this.held });
  }

  private recognise(start: string): void {
    this.held = start;

    if (STARTS_AS_EVENTS.test(start)) {
      this.format = 'events';
      this.held = '';
      this.parser.feed(start);
    } else if (this.reader.takesLines && start.startsWith('{')) {
      this.format = 'lines';
      this.held = '';
      this.feedLines(start);
    } else if (/^[{[]/.test(start)) {
      this.format = 'json';
    } else if (start.length >= LONGEST_FIELD) {
      throw new BrokenStream({ kind: 'not_a_stream', start });
    }
  }

  /** Only the new text is searched, so a long line costs no more than its length. */
  private feedLines(text: string): void {
    const pieces = text.split('\n');
    const rest = pieces.pop() ?? '';

    for (const piece of pieces) {
      const data = this.held + piece;

      this.held = '';
      if (data.trim()) this.dispatch({ data });
    }

    this.held += rest;
  }

  /** An error, or a reply that is not streamed, comes without a line break. */
  private endLines(): void {
    const value = parseShallowJson(this.held);

    this.accept(value);
    this.refuseIfUnfinished();

    if (value !== undefined && !this.reply.stop && !this.reply.hasOutput) {
      throw new BrokenStream({ kind: 'not_a_stream', start: this.held });
    }
  }

  private dispatch({ event, data }: EventSourceMessage): void {
    if (this.reply.isClosed) return;

    const value = data.startsWith('[DONE]') ? undefined : parseShallowJson(data);
    if (event === 'error' || typeof value === 'string') throw new Refusal(value ?? data);

    if (value !== undefined) {
      this.lastWords = '';
      this.accept(value);
    } else if (data.startsWith('[DONE]')) {
      this.refuseIfUnfinished();
      this.reader.done?.();
      this.reply.isClosed = true;
    } else if (data.trimStart().startsWith('{')) {
      // To skip it would drop a piece of the text, or of a file that is being written.
      throw new BrokenStream({ kind: 'garbled' });
    } else {
      this.lastWords = data.trim();
    }
  }

  private refuseIfUnfinished(): void {
    if (this.lastWords && !this.reply.stop) throw new Refusal(this.lastWords);
  }

  private accept(value: unknown): void {
    if (!isObject(value)) return;
    if (value.error || value.type === 'error' || value.object === 'error') throw new Refusal(value);

    this.reader.read(value);
  }
}
