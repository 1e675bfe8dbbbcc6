import type { ContentPart } from '../../../domain/base/events/messages.js';
import {
  countOf,
  isObject,
  listOf,
  objectOf,
  parseShallowJson,
  stringOf,
} from '../../../domain/base/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { familyOf, thinkingBudget } from '../catalogue/families.js';
import { abandoned } from '../faults.js';
import type { Draft, ReplyBuilder } from '../reply-builder.js';
import { joinNeighbours, liftToolImages, textOf } from './content.js';
import { type Fields, type ReplyReader, splitUsage, type Wire, type WireCall } from './wire.js';

const BLOCKED = /SAFETY|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR|JAILBREAK/;

class GoogleReader implements ReplyReader {
  /** The text or thought that further parts extend. A signature ends it. */
  private current: Draft | undefined;
  /** It may come before the event that pauses the reply. */
  private token: string | undefined;

  constructor(private readonly reply: ReplyBuilder) {}

  read(event: Fields): void {
    const candidate = objectOf(listOf(event.candidates)[0]);

    for (const part of listOf(objectOf(candidate.content).parts)) this.readPart(objectOf(part));

    if (isObject(event.usageMetadata)) this.readUsage(event.usageMetadata);
    this.token = stringOf(candidate.continuationToken) || this.token;

    const { blockReason, blockReasonMessage } = objectOf(event.promptFeedback);

    if (blockReason) this.reply.refuse(stringOf(blockReason), stringOf(blockReasonMessage));
    else this.finish(stringOf(candidate.finishReason), stringOf(candidate.finishMessage));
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
    // Vertex calls it a type of traffic, such as ON_DEMAND_FLEX.
    const tier = /flex|priority/i.exec(stringOf(usage.serviceTier ?? usage.trafficType));
    if (tier) this.reply.serviceTier = tier[0].toLowerCase();

    this.reply.usage = splitUsage({
      prompt: usage.promptTokenCount,
      output: countOf(usage.candidatesTokenCount) + countOf(usage.thoughtsTokenCount),
      cacheRead: usage.cachedContentTokenCount,
      thought: usage.thoughtsTokenCount,
    });
  }

  private finish(reason: string, message: string): void {
    const { reply } = this;
    if (!reason || reason === 'FINISH_REASON_UNSPECIFIED' || reply.stop === 'refusal') return;

    reply.continuation = reason === 'CONTINUATION' ? this.token : undefined;

    if (reason === 'STOP') reply.stop = 'end';
    else if (reason === 'MAX_TOKENS' || reason === 'CONTINUATION') reply.stop = 'length';
    else if (BLOCKED.test(reason)) reply.refuse(reason, message);
    else throw abandoned(reason, message);
  }
}

interface Content {
  readonly role: 'user' | 'model';
  readonly parts: object[];
}

/** Google's stand-in for the signature of a call that another model made. */
const UNSIGNED = 'skip_thought_signature_validator';

/** Google's Gemini API. */
export const google: Wire = {
  path: ({ name }) =>
    `/models/${encodeURIComponent(name.replace(/^models\//, ''))}:streamGenerateContent?alt=sse`,
  reader: (reply) => new GoogleReader(reply),

  body(call) {
    const { request, provider, name } = call;
    const family = familyOf(name);
    const demandsSignatures = family.efforts !== undefined && !family.thinksByBudget;
    const functionDeclarations = request.tools.map(({ name, description, parameters }) => ({
      name,
      description,
      parametersJsonSchema: parameters,
    }));

    return {
      generationConfig: {
        maxOutputTokens: request.maxOutputTokens ?? provider.models[name]?.maxOutputTokens,
        thinkingConfig: thinkingOf(call),
      },
      serviceTier: request.serviceTier,
      continuationToken: call.continuation,
      tools: functionDeclarations.length > 0 ? [{ functionDeclarations }] : undefined,
      systemInstruction: request.system ? { parts: [{ text: request.system }] } : undefined,
      contents: contentsOf(joinNeighbours(liftToolImages(request.messages)), demandsSignatures),
    };
  },
};

function thinkingOf({ request, name, info }: WireCall): object | undefined {
  const effort = request.reasoningEffort;
  if (!effort) return info.reasoningEfforts.length > 0 ? { includeThoughts: true } : undefined;

  return familyOf(name).thinksByBudget
    ? { includeThoughts: true, thinkingBudget: thinkingBudget(effort) }
    : { includeThoughts: true, thinkingLevel: effort.toUpperCase() };
}

function contentsOf(messages: readonly ModelMessage[], demandsSignatures: boolean): Content[] {
  const contents: Content[] = [];
  /** Gemini 3 pairs a result with its call by id. Older models take back only an id of their own. */
  const callIds = new Map<string, unknown>();

  for (const [index, message] of messages.entries()) {
    if (message.role === 'user') {
      contents.push({ role: 'user', parts: message.content.map(userPart) });
    } else if (message.role === 'assistant') {
      const calls = message.blocks.filter((block) => block.type === 'tool_call');
      const isForeign = demandsSignatures && calls.every(({ opaque }) => !opaque);

      for (const { id, opaque } of calls) {
        callIds.set(id, objectOf(opaque).id ?? (isForeign && id ? id : undefined));
      }

      const parts = message.blocks.flatMap((block) =>
        modelPart(block, demandsSignatures && block === calls[0], callIds),
      );

      if (parts.length > 0) contents.push({ role: 'model', parts });
    } else {
      const response = { [message.failed ? 'error' : 'output']: textOf(message.content) };
      const id = callIds.get(message.callId);

      // The results of one step travel together.
      if (messages[index - 1]?.role !== 'tool') contents.push({ role: 'user', parts: [] });
      contents.at(-1)?.parts.push({ functionResponse: { id, name: message.name, response } });
    }
  }

  return contents;
}

function userPart(part: ContentPart): object {
  return part.type === 'text'
    ? { text: part.text }
    : { inlineData: { mimeType: part.mimeType, data: part.data } };
}

function modelPart(
  block: ModelBlock,
  needsSignature: boolean,
  ids: ReadonlyMap<string, unknown>,
): object[] {
  const { thoughtSignature = needsSignature ? UNSIGNED : undefined } = objectOf(block.opaque);

  if (block.type === 'tool_call') {
    const args = objectOf(parseShallowJson(block.arguments));

    return [{ functionCall: { id: ids.get(block.id), name: block.name, args }, thoughtSignature }];
  }

  if (block.type === 'text') return [{ text: block.text, thoughtSignature }];
  if (!thoughtSignature) return [];

  return [{ text: block.text, thought: block.text ? true : undefined, thoughtSignature }];
}
