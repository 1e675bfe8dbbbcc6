import {
  countOf,
  isObject,
  type JsonObject,
  listOf,
  objectOf,
  stringOf,
} from '../../../domain/base/text/json.js';
import { Refusal } from '../faults.js';
import type { Draft, ReplyBuilder } from '../reply-builder.js';
import { ChatCalls } from './chat-calls.js';
import { type ReplyReader, splitUsage } from './wire.js';

export class ChatReader implements ReplyReader {
  private readonly calls: ChatCalls;
  private readonly details: JsonObject[] = [];
  /** What must go back with the reasoning. The first thought carries it for all. */
  private readonly opaque: JsonObject = {};
  private firstThought: Draft | undefined;
  private hasRefused = false;

  constructor(private readonly reply: ReplyBuilder) {
    this.calls = new ChatCalls(reply);
  }

  read(event: Readonly<JsonObject>): void {
    const choice = objectOf(listOf(event.choices)[0]);
    const delta = objectOf(choice.delta ?? choice.message);

    if (choice.error) throw new Refusal(choice);
    if (isObject(event.usage)) this.readUsage(event.usage);

    this.readReasoning(delta);
    this.readContent(delta.content);

    if (delta.refusal) {
      this.hasRefused = true;
      this.readContent(delta.refusal);
    }

    if (delta.tool_calls) {
      for (const fragment of listOf(delta.tool_calls)) this.calls.read(objectOf(fragment));
    }

    if (choice.finish_reason) this.finish(stringOf(choice.finish_reason));
  }

  done(): void {
    if (!this.reply.stop) this.finish('stop');
  }

  private readContent(content: unknown): void {
    if (typeof content === 'string') {
      if (content) this.reply.append(this.reply.continuing('text'), content);
      return;
    }

    // Mistral sends a list of parts, with its thinking among them.
    for (const part of listOf(content).map(objectOf)) {
      for (const inner of listOf(part.thinking)) this.think(stringOf(objectOf(inner).text));
      this.readContent(part.text);
    }
  }

  /** Servers name the same text in up to three ways, and some send them all. */
  private readReasoning(delta: Readonly<JsonObject>): void {
    const content = stringOf(delta.reasoning_content);
    const detailed = delta.reasoning_details ? this.readDetails(delta.reasoning_details) : '';

    this.think(content || stringOf(delta.reasoning) || detailed);
    if (content) this.keep('reasoning_content', true);
  }

  /** Puts the pieces of each detail together again, since a signature covers the whole. */
  private readDetails(details: unknown): string {
    let shown = '';

    for (const detail of listOf(details).filter(isObject)) {
      const field = detail.type === 'reasoning.summary' ? 'summary' : 'text';
      const text = stringOf(detail[field]);
      const last = this.details.at(-1);

      if (last && continues(last, detail)) {
        Object.assign(last, detail, { [field]: stringOf(last[field]) + text });
      } else {
        this.details.push(detail);
        this.reply.countKept(detail);
      }

      shown += text;
      this.keep('reasoning_details', this.details);
    }

    return shown;
  }

  private think(text: string): void {
    if (!text) return;

    const thought = this.reply.continuing('thought');
    this.firstThought ??= thought;
    this.reply.append(thought, text);
  }

  private keep(field: string, value: true | JsonObject[]): void {
    this.opaque[field] = value;
    this.firstThought ??= this.reply.continuing('thought');
    this.firstThought.opaque = this.opaque;
  }

  private readUsage(usage: Readonly<JsonObject>): void {
    const details = objectOf(usage.prompt_tokens_details);

    this.reply.usage = splitUsage({
      prompt: usage.prompt_tokens,
      output: usage.completion_tokens,
      cacheRead: details.cached_tokens ?? usage.prompt_cache_hit_tokens,
      cacheWrite: details.cache_write_tokens,
    });

    // With a user's own key at OpenRouter, `cost` is only its fee.
    const upstream = usage.is_byok && objectOf(usage.cost_details).upstream_inference_cost;
    this.reply.costUsd = countOf(usage.cost) + countOf(upstream);
  }

  private finish(reason: string): void {
    if (/error|insufficient_system_resource|abort/.test(reason)) {
      throw new Refusal(`The reply ended with "${reason}"`);
    }

    if (/length|max_tokens/.test(reason)) this.reply.stop = 'length';
    else this.reply.stop ??= reason === 'content_filter' || this.hasRefused ? 'refusal' : 'end';
  }
}

function continues(last: JsonObject, next: JsonObject): boolean {
  const isText = next.type === 'reasoning.text' || next.type === 'reasoning.summary';
  const isSameItem = last.index === next.index && (!next.id || !last.id || next.id === last.id);

  return isText && last.type === next.type && isSameItem && !last.signature;
}
