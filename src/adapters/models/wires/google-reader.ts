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
import { type ReplyReader, splitUsage } from './wire.js';

type Fields = Readonly<JsonObject>;

const BLOCKED = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|LANGUAGE/;

export class GoogleReader implements ReplyReader {
  /** The text or thought that further parts extend. A signature ends it. */
  private current: Draft | undefined;

  constructor(private readonly reply: ReplyBuilder) {}

  read(event: Fields): void {
    const candidate = objectOf(listOf(event.candidates)[0]);

    for (const part of listOf(objectOf(candidate.content).parts)) this.readPart(objectOf(part));

    if (isObject(event.usageMetadata)) this.readUsage(event.usageMetadata);
    if (objectOf(event.promptFeedback).blockReason) this.reply.stop = 'refusal';
    if (candidate.finishReason) this.finish(stringOf(candidate.finishReason));
  }

  private readPart(part: Fields): void {
    const { functionCall, thoughtSignature } = part;
    const text = stringOf(part.text);

    if (thoughtSignature) this.reply.countKept(thoughtSignature);

    if (isObject(functionCall)) {
      const id = stringOf(functionCall.id);
      const call = this.reply.openCall(id, stringOf(functionCall.name));
      const opaque = { ...(id ? { id } : {}), ...(thoughtSignature ? { thoughtSignature } : {}) };

      this.reply.append(call, JSON.stringify(functionCall.args ?? {}));
      if (id || thoughtSignature) call.opaque = opaque;
      this.current = undefined;
      return;
    }

    if (text) {
      const type = part.thought ? 'thought' : 'text';

      if (this.current?.type !== type) this.current = this.reply.open(type);
      this.reply.append(this.current, text);
    }

    if (thoughtSignature) {
      (this.current ?? this.reply.open('thought')).opaque = { thoughtSignature };
      this.current = undefined;
    }
  }

  private readUsage(usage: Fields): void {
    this.reply.usage = splitUsage({
      prompt: usage.promptTokenCount,
      output: countOf(usage.candidatesTokenCount) + countOf(usage.thoughtsTokenCount),
      cacheRead: usage.cachedContentTokenCount,
    });
  }

  private finish(reason: string): void {
    if (reason === 'FINISH_REASON_UNSPECIFIED') return;

    if (reason === 'STOP') this.reply.stop = 'end';
    else if (reason === 'MAX_TOKENS' || reason === 'CONTINUATION') this.reply.stop = 'length';
    else if (BLOCKED.test(reason)) this.reply.stop = 'refusal';
    else throw new Refusal(`The reply ended with ${reason}`);
  }
}
