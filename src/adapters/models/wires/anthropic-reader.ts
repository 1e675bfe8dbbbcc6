import {
  countOf,
  isObject,
  type JsonObject,
  objectOf,
  stringOf,
} from '../../../domain/base/text/json.js';
import type { ModelReply } from '../../../ports/model.js';
import type { Draft, ReplyBuilder } from '../reply-builder.js';
import type { ReplyReader } from './wire.js';

type Fields = Readonly<JsonObject>;

export class AnthropicReader implements ReplyReader {
  /** By index, since llama.cpp starts a block before it has stopped the last. */
  private readonly blocks = new Map<unknown, Draft>();

  constructor(private readonly reply: ReplyBuilder) {}

  read(event: Fields): void {
    switch (event.type) {
      case 'content_block_delta':
        this.extend(event.index, objectOf(event.delta));
        break;

      case 'content_block_start':
        this.start(event.index, objectOf(event.content_block));
        break;

      case 'message_start':
        this.readUsage(objectOf(event.message).usage);
        break;

      case 'message_delta':
        this.readUsage(event.usage);
        this.reply.stop ??= stopOf(stringOf(objectOf(event.delta).stop_reason));
        break;

      case 'message_stop':
        this.reply.stop ??= 'end';
        this.reply.isClosed = true;
    }
  }

  private start(index: unknown, block: Fields): void {
    const { reply } = this;
    this.blocks.delete(index);

    if (block.type === 'tool_use') {
      const call = reply.openCall(stringOf(block.id), stringOf(block.name));
      const hasInput = Object.keys(objectOf(block.input)).length > 0;

      this.blocks.set(index, call);
      if (hasInput) reply.append(call, JSON.stringify(block.input));
    } else if (block.type === 'redacted_thinking') {
      reply.open('thought').opaque = { redacted: stringOf(block.data) };
      reply.countKept(stringOf(block.data));
    } else {
      this.extend(index, block);
    }
  }

  private extend(index: unknown, { text, thinking, signature, partial_json }: Fields): void {
    const { reply } = this;

    if (text) reply.append(this.blockAt(index, 'text'), stringOf(text));
    if (thinking) reply.append(this.blockAt(index, 'thought'), stringOf(thinking));

    if (signature) {
      const thought = this.blockAt(index, 'thought');

      thought.opaque = {
        signature: stringOf(objectOf(thought.opaque).signature) + stringOf(signature),
      };
      reply.countKept(signature);
    }

    if (partial_json) {
      const call = this.blocks.get(index);
      if (call?.type === 'call') reply.append(call, stringOf(partial_json));
    }
  }

  private blockAt(index: unknown, type: 'text' | 'thought'): Draft {
    const known = this.blocks.get(index);
    if (known?.type === type) return known;

    const draft = this.reply.open(type);
    this.blocks.set(index, draft);

    return draft;
  }

  /** Counts are running totals, and a later event may leave some out. */
  private readUsage(usage: unknown): void {
    if (!isObject(usage)) return;

    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = this.reply.usage ?? {};

    this.reply.usage = {
      input: countOf(usage.input_tokens) || input,
      output: countOf(usage.output_tokens) || output,
      cacheRead: countOf(usage.cache_read_input_tokens) || cacheRead,
      cacheWrite: countOf(usage.cache_creation_input_tokens) || cacheWrite,
    };
  }
}

function stopOf(reason: string): ModelReply['stop'] | undefined {
  if (reason === 'max_tokens' || reason === 'model_context_window_exceeded') return 'length';
  if (reason === 'refusal') return 'refusal';

  return reason ? 'end' : undefined;
}
