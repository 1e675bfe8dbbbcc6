import type { ContentPart } from '../../../domain/base/events/messages.js';
import {
  countOf,
  isObject,
  objectOf,
  parseShallowJson,
  stringOf,
} from '../../../domain/base/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { familyOf, thinkingBudget } from '../catalogue/families.js';
import { abandoned } from '../faults.js';
import type { Draft, ReplyBuilder } from '../reply-builder.js';
import { liftToolImages } from './content.js';
import type { Fields, ReplyReader, Wire, WireCall } from './wire.js';

/** A turn is paused only by tools that run on the server, which a gateway may add. */
const UNFINISHED = new Set(['max_tokens', 'pause_turn']);
const ABANDONED = new Set(['schema_enforcement_failed', 'server_timeout']);

class AnthropicReader implements ReplyReader {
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
        if (!this.reply.stop) this.finish(objectOf(event.delta));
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

  private finish({ stop_reason, stop_details }: Fields): void {
    const { reply } = this;
    const { category, explanation } = objectOf(stop_details);
    const reason = stringOf(stop_reason);

    if (ABANDONED.has(reason)) throw abandoned(reason);

    reply.isWindowFull = reason === 'model_context_window_exceeded';
    reply.promisesCall = reason === 'tool_use';

    if (reason === 'refusal') reply.refuse(stringOf(category), stringOf(explanation));
    else if (reply.isWindowFull || UNFINISHED.has(reason)) reply.stop = 'length';
    else if (reason) reply.stop = 'end';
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

interface Turn {
  readonly role: 'user' | 'assistant';
  readonly content: object[];
}

/** The API demands a limit, even for a model that nothing is known about. */
const UNKNOWN_MAX_TOKENS = 16_384;
const LEAST_BUDGET = 1024;
const CACHED = { cache_control: { type: 'ephemeral' } };

/** Anthropic's Messages API. */
export const anthropic: Wire = {
  path: () => '/messages',
  reader: (reply) => new AnthropicReader(reply),

  body(call) {
    const { request, provider, name, info } = call;
    const maxTokens = request.maxOutputTokens ?? info.maxOutputTokens ?? UNKNOWN_MAX_TOKENS;
    // Claude otherwise holds back each argument until it is whole, so a long file looks like a
    // stall. Some gateways refuse the field.
    const isEager = !provider.isSelfHosted && name.startsWith('claude');
    const tools = request.tools.map(({ name, description, parameters }) => ({
      name,
      description,
      input_schema: parameters,
      eager_input_streaming: isEager || undefined,
    }));

    return {
      model: name,
      stream: true,
      max_tokens: maxTokens,
      ...thinkingOf(call, maxTokens),
      service_tier: request.serviceTier,
      tools: tools.length > 0 ? tools : undefined,
      system: request.system ? [{ type: 'text', text: request.system, ...CACHED }] : undefined,
      // A failed result may hold only text.
      messages: markForCache(turnsOf(liftToolImages(request.messages, ({ failed }) => failed))),
    };
  },
};

function thinkingOf({ request, name, info }: WireCall, maxTokens: number): object {
  const { reasoningEffort: effort, messages } = request;
  const family = familyOf(name);

  if (family.efforts && !family.thinksByBudget && info.reasoningEfforts.length > 0) {
    return {
      thinking: { type: 'adaptive', display: 'summarized' },
      output_config: effort && { effort },
    };
  }

  // With a budget, Claude refuses to go on from calls whose thinking has been dropped.
  if (!effort || (family.thinksByBudget && lacksThinking(messages))) return {};

  const budget = Math.min(thinkingBudget(effort), Math.floor(maxTokens * 0.75));

  return budget < LEAST_BUDGET ? {} : { thinking: { type: 'enabled', budget_tokens: budget } };
}

/** Whether the model is in the middle of a run of tool calls that has no signed thought. */
function lacksThinking(messages: readonly ModelMessage[]): boolean {
  const replies = messages.filter((message) => message.role === 'assistant');
  const start = replies.findLastIndex(({ blocks }) => !blocks.some(isCall)) + 1;
  const run = replies.slice(start).flatMap(({ blocks }) => blocks);

  return run.length > 0 && !run.some(({ type, opaque }) => type === 'thought' && opaque);
}

function isCall({ type }: ModelBlock): boolean {
  return type === 'tool_call';
}

function turnsOf(messages: readonly ModelMessage[]): Turn[] {
  const turns: Turn[] = [];

  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const content = contentOf(message);
    const last = turns.at(-1);

    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) turns.push({ role, content });
  }

  return turns;
}

/** Marks where this request ends and where the last one did, however much lies between. */
function markForCache(turns: Turn[]): Turn[] {
  for (const { content } of turns.filter(({ role }) => role === 'user').slice(-2)) {
    content.push({ ...content.pop(), ...CACHED });
  }

  return turns;
}

function contentOf(message: ModelMessage): object[] {
  if (message.role === 'assistant') return message.blocks.flatMap(assistantBlock);

  const content = message.content.flatMap(userBlock);
  if (message.role === 'user') return content;

  return [
    {
      type: 'tool_result',
      tool_use_id: message.callId,
      content,
      is_error: message.failed || undefined,
    },
  ];
}

function userBlock(part: ContentPart): object[] {
  if (part.type === 'text') return textBlock(part.text);

  return [
    { type: 'image', source: { type: 'base64', media_type: part.mimeType, data: part.data } },
  ];
}

function assistantBlock(block: ModelBlock): object[] {
  if (block.type === 'tool_call') {
    const input = objectOf(parseShallowJson(block.arguments));

    return [{ type: 'tool_use', id: block.id, name: block.name, input }];
  }

  if (block.type === 'text') return textBlock(block.text);

  const { signature, redacted } = objectOf(block.opaque);
  if (redacted) return [{ type: 'redacted_thinking', data: redacted }];

  return signature ? [{ type: 'thinking', thinking: block.text, signature }] : [];
}

/** The API refuses a block of nothing but white space. */
function textBlock(text: string): object[] {
  return text.trim() ? [{ type: 'text', text }] : [];
}
