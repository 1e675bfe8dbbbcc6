import type { ContentPart } from '../../../domain/events/messages.js';
import { listOf, objectOf } from '../../../domain/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { ChatReader } from './chat-reader.js';
import { bridgeResults, dataUrl, joinNeighbours, liftToolImages, textOf } from './content.js';
import { withShortIds } from './short-ids.js';
import { USE_RESPONSES, type Wire, type WireCall } from './wire.js';

/** OpenAI's Chat Completions, as its many imitators speak it. */
export const chat: Wire = {
  path: () => '/chat/completions',
  reader: (reply) => new ChatReader(reply),

  body(call) {
    const { request, provider, name, quirks } = call;
    const { maxOutputTokens = provider.models[name]?.maxOutputTokens, reasoningEffort } = request;
    const isOpenRouter =
      provider.id === 'openrouter' || provider.baseUrl.startsWith('https://openrouter.ai/');
    const isOpenAi = provider.baseUrl.startsWith('https://api.openai.com/');
    const usesNewLimit = isOpenAi || quirks.has('max_completion_tokens');
    const tools = request.tools.map((tool) => ({ type: 'function', function: tool }));

    return {
      model: name,
      stream: true,
      stream_options: quirks.has('no_stream_options') ? undefined : { include_usage: true },
      [usesNewLimit ? 'max_completion_tokens' : 'max_tokens']: maxOutputTokens,
      ...(isOpenRouter
        ? { reasoning: reasoningEffort && { effort: reasoningEffort } }
        : { reasoning_effort: reasoningEffort }),
      service_tier: request.serviceTier,
      verbosity: request.verbosity,
      prompt_cache_key: isOpenAi ? request.cacheKey : undefined,
      // Keeps a session with the one upstream provider that has it cached.
      session_id: isOpenRouter ? request.cacheKey : undefined,
      // Claude caches only when asked to. Asking here leaves the messages untouched.
      cache_control: isOpenRouter && name.includes('claude') ? { type: 'ephemeral' } : undefined,
      tools: tools.length > 0 ? tools : undefined,
      messages: messagesOf(call),
    };
  },

  quirkFor(objection, sent) {
    // OpenAI's newer models take no tools here.
    if (/(use|only supported in) \/?v1\/responses/i.test(objection)) return USE_RESPONSES;
    if (objection.includes('stream_options')) return 'no_stream_options';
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

function messagesOf(call: WireCall): object[] {
  const { request, quirks } = call;
  const messages: object[] = request.system ? [{ role: 'system', content: request.system }] : [];

  // A server that has sent `reasoning_content` wants it on every later message. Going by earlier
  // messages only keeps each request an extension of the last.
  let wantsReasoning = /deepseek/i.test(request.model) || quirks.has('all_reasoning');

  for (const message of historyOf(call)) {
    if (message.role === 'user') {
      messages.push({ role: 'user', content: userContent(message.content) });
    } else if (message.role === 'tool') {
      messages.push({
        role: 'tool',
        tool_call_id: message.callId,
        content: textOf(message.content),
      });
    } else {
      wantsReasoning ||= message.blocks.some(({ opaque }) => objectOf(opaque).reasoning_content);
      messages.push(
        assistantMessage(message.blocks, wantsReasoning && !quirks.has('no_reasoning')),
      );
    }
  }

  return messages;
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

function assistantMessage(blocks: readonly ModelBlock[], withReasoning: boolean): object {
  const joined = (type: 'text' | 'thought'): string =>
    blocks.map((block) => (block.type === type ? block.text : '')).join('');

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
    content: joined('text') || (calls.length > 0 ? null : ''),
    reasoning_content: withReasoning ? joined('thought') : undefined,
    reasoning_details: details.length > 0 ? details : undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}
