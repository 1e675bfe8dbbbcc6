import type { ContentPart } from '../../../domain/base/events/messages.js';
import { objectOf, parseShallowJson } from '../../../domain/base/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { familyOf, thinkingBudget } from '../catalogue/families.js';
import { AnthropicReader } from './anthropic-reader.js';
import type { Wire, WireCall } from './wire.js';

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
      messages: markForCache(turnsOf(request.messages)),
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
