import type { ContentPart } from '../../../domain/base/events/messages.js';
import { listOf, objectOf } from '../../../domain/base/text/json.js';
import { withoutKeywords } from '../../../domain/tools/schema-keywords.js';
import type { Provider } from '../../../ports/configuration.js';
import type { ModelBlock, ModelMessage, ToolSpec } from '../../../ports/model.js';
import { ChatReader } from './chat-reader.js';
import {
  blocksText,
  bridgeResults,
  dataUrl,
  joinNeighbours,
  liftToolImages,
  textOf,
} from './content.js';
import { USE_RESPONSES, type Wire, type WireCall } from './wire.js';

/** How one server's Chat Completions are known to differ from the common form. */
interface Dialect {
  /** The id of its preset, which also holds at another address. */
  readonly preset?: string;
  /** Where it is found under any id. */
  readonly address: RegExp;
  readonly takesCompletionTokens?: boolean;
  /** Whether it reads earlier thinking from a message's `reasoning`. */
  readonly readsReasoning?: boolean;
  /** What it would ask for by refusing a request. */
  readonly quirks?: readonly string[];

  /** Fields of the request that add to the common ones, or replace them. */
  fields?(call: WireCall): object;
}

const DIALECTS: readonly Dialect[] = [
  {
    address: /^https:\/\/api\.openai\.com\//,
    takesCompletionTokens: true,
    fields: ({ request }) => ({ prompt_cache_key: request.cacheKey }),
  },
  {
    preset: 'openrouter',
    address: /^https:\/\/openrouter\.ai\//,
    fields: ({ request: { reasoningEffort: effort, cacheKey }, name }) => ({
      reasoning_effort: undefined,
      reasoning: effort && { effort },
      // Keeps a session with the one upstream provider that has it cached.
      session_id: cacheKey,
      // Claude caches only when asked to. Asking here leaves the messages untouched.
      cache_control: name.includes('claude') ? { type: 'ephemeral' } : undefined,
    }),
  },
  { preset: 'ollama', address: /^https:\/\/ollama\.com\/|:11434\//, readsReasoning: true },
  {
    preset: 'mistral',
    address: /^https:\/\/(?:api|codestral)\.mistral\.ai\//,
    quirks: ['short_ids', 'alternating_roles', 'no_stream_options', 'no_reasoning'],
  },
  {
    preset: 'xai',
    address: /^https:\/\/api\.x\.ai\//,
    takesCompletionTokens: true,
    fields: withoutEffort,
  },
  {
    preset: 'groq',
    address: /^https:\/\/api\.groq\.com\//,
    takesCompletionTokens: true,
    readsReasoning: true,
    quirks: ['no_reasoning'],
  },
  {
    preset: 'cerebras',
    address: /^https:\/\/api\.cerebras\.ai\//,
    takesCompletionTokens: true,
    readsReasoning: true,
    quirks: ['no_reasoning'],
  },
  {
    preset: 'together',
    address: /^https:\/\/api\.together\.(?:ai|xyz)\//,
    readsReasoning: true,
    fields: withoutEffort,
  },
  {
    preset: 'moonshot',
    address: /^https:\/\/api\.moonshot\.(?:ai|cn)\//,
    quirks: ['all_reasoning'],
  },
  {
    preset: 'zai',
    address: /^https:\/\/(?:api\.z\.ai|open\.bigmodel\.cn)\//,
    // Otherwise it drops earlier thinking, and is silent until a call's arguments are whole.
    fields: ({ request }) => ({
      thinking: { type: 'enabled', clear_thinking: false },
      tool_stream: request.tools.length > 0 || undefined,
    }),
  },
];

function withoutEffort(): object {
  return { reasoning_effort: undefined };
}

function dialectOf({ id, baseUrl }: Provider): Dialect | undefined {
  return DIALECTS.find(({ preset, address }) => preset === id || address.test(baseUrl));
}

/** OpenAI's Chat Completions, as its many imitators speak it. */
export const chat: Wire = {
  path: () => '/chat/completions',
  reader: (reply) => new ChatReader(reply),

  body(asked) {
    const dialect = dialectOf(asked.provider);
    const call = { ...asked, quirks: new Set([...asked.quirks, ...(dialect?.quirks ?? [])]) };
    const { request, provider, name, quirks } = call;
    const { maxOutputTokens = provider.models[name]?.maxOutputTokens } = request;
    const usesNewLimit = dialect?.takesCompletionTokens ?? quirks.has('max_completion_tokens');
    const tools = request.tools.map((tool) => ({
      type: 'function',
      function: quirks.has('loose_schemas') ? withoutConstraints(tool) : tool,
    }));

    return {
      model: name,
      stream: true,
      stream_options: quirks.has('no_stream_options') ? undefined : { include_usage: true },
      [usesNewLimit ? 'max_completion_tokens' : 'max_tokens']: maxOutputTokens,
      reasoning_effort: request.reasoningEffort,
      service_tier: request.serviceTier,
      verbosity: request.verbosity,
      ...dialect?.fields?.(call),
      tools: tools.length > 0 ? tools : undefined,
      messages: messagesOf(call, dialect),
    };
  },

  quirkFor(objection, sent) {
    // OpenAI's newer models take no tools here.
    if (/(use|only supported in) \/?v1\/responses/i.test(objection)) return USE_RESPONSES;
    if (objection.includes('stream_options')) return 'no_stream_options';
    if (/schema conversion failed|failed to parse grammar/i.test(objection)) return 'loose_schemas';
    if (/must alternate|unexpected role/i.test(objection)) return 'alternating_roles';
    if (/call id.{0,100}length.{0,4} 9/i.test(objection)) return 'short_ids';
    if (/(use|instead).{0,20}max_completion_tokens/i.test(objection)) {
      return 'max_completion_tokens';
    }
    if (!objection.includes('reasoning_content')) return undefined;
    if (/missing|required|must be (passed|provided|sent)/i.test(objection)) return 'all_reasoning';

    const isUnwanted = /unknown|unsupported|unrecogni|unexpected|extra|not (allowed|permitted)/i;

    return isUnwanted.test(objection) && sent.includes('"reasoning_content":')
      ? 'no_reasoning'
      : 'all_reasoning';
  },
};

function historyOf({ request, quirks }: WireCall): readonly ModelMessage[] {
  let history = liftToolImages(request.messages);

  if (quirks.has('alternating_roles')) history = bridgeResults(joinNeighbours(history));
  if (quirks.has('short_ids')) history = withShortIds(history);

  return history;
}

function messagesOf(call: WireCall, dialect: Dialect | undefined): object[] {
  const { request, quirks } = call;
  const messages: object[] = request.system ? [{ role: 'system', content: request.system }] : [];

  // A server that has sent `reasoning_content` wants it on every later message. Going by earlier
  // messages only keeps each request an extension of the last.
  let wantsReasoning = /deepseek/i.test(request.model) || quirks.has('all_reasoning');

  for (const message of historyOf(call)) {
    const { fields, thought, hasReasoningContent } = translated(message);

    wantsReasoning ||= hasReasoningContent;

    if (message.role === 'assistant' && (wantsReasoning || dialect?.readsReasoning)) {
      messages.push({
        ...fields,
        reasoning_content: wantsReasoning && !quirks.has('no_reasoning') ? thought : undefined,
        reasoning: dialect?.readsReasoning && thought ? thought : undefined,
      });
    } else {
      messages.push(fields);
    }
  }

  return messages;
}

/** A message as every server gets it, and the thinking that some want added. */
interface Translation {
  readonly fields: object;
  readonly thought: string;
  readonly hasReasoningContent: boolean;
}

/** Requests share their earlier messages, so each is translated once. */
const translations = new WeakMap<ModelMessage, Translation>();

function translated(message: ModelMessage): Translation {
  let translation = translations.get(message);
  if (!translation) translations.set(message, (translation = translate(message)));

  return translation;
}

function translate(message: ModelMessage): Translation {
  if (message.role === 'assistant') {
    const { blocks } = message;

    return {
      fields: assistantMessage(blocks),
      thought: blocksText(blocks, 'thought'),
      hasReasoningContent: blocks.some(({ opaque }) => objectOf(opaque).reasoning_content),
    };
  }

  const fields =
    message.role === 'user'
      ? { role: 'user', content: userContent(message.content) }
      : { role: 'tool', tool_call_id: message.callId, content: textOf(message.content) };

  return { fields, thought: '', hasReasoningContent: false };
}

/** Plain text goes as a string, which every server takes. */
function userContent(content: readonly ContentPart[]): string | object[] {
  if (content.every(({ type }) => type === 'text')) return textOf(content);

  return content.map((part) =>
    part.type === 'text'
      ? { type: 'text', text: part.text }
      : { type: 'image_url', image_url: { url: dataUrl(part) } },
  );
}

function assistantMessage(blocks: readonly ModelBlock[]): object {
  const details = blocks.flatMap(({ opaque }) => listOf(objectOf(opaque).reasoning_details));
  const calls = blocks
    .filter((block) => block.type === 'tool_call')
    .map((call) => ({
      id: call.id,
      type: 'function',
      function: { name: call.name, arguments: call.arguments },
      extra_content: objectOf(call.opaque).extra_content,
    }));

  return {
    role: 'assistant',
    content: blocksText(blocks, 'text') || (calls.length > 0 ? null : ''),
    reasoning_details: details.length > 0 ? details : undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

const CONSTRAINT = /^(pattern|format|(min|max)(Length|Items|imum)|exclusiveM(in|ax)imum)$/;

/**
 * For llama.cpp, which makes one grammar of all schemas and fails on most patterns and on large
 * bounds. The tool still checks its arguments.
 */
function withoutConstraints(tool: ToolSpec): object {
  const parameters = withoutKeywords(tool.parameters, (keyword) => CONSTRAINT.test(keyword));

  return { ...tool, parameters };
}

/** Numbers the calls, for Mistral's models, which take only ids of nine letters and digits. */
function withShortIds(messages: readonly ModelMessage[]): ModelMessage[] {
  const shortIds = new Map<string, string>();

  function shorten(id: string): string {
    const short = shortIds.get(id) ?? `call${shortIds.size.toString(36).padStart(5, '0')}`;
    shortIds.set(id, short);

    return short;
  }

  return messages.map((message) => {
    if (message.role === 'user') return message;
    if (message.role === 'tool') return { ...message, callId: shorten(message.callId) };

    const blocks = message.blocks.map((block) =>
      block.type === 'tool_call' ? { ...block, id: shorten(block.id) } : block,
    );

    return { ...message, blocks };
  });
}
