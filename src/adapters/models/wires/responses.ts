import type { ContentPart } from '../../../domain/base/events/messages.js';
import { objectOf } from '../../../domain/base/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { dataUrl, liftToolImages, textOf } from './content.js';
import { ResponsesReader } from './responses-reader.js';
import type { Wire } from './wire.js';

/** OpenAI's Responses API, used statelessly: the provider stores nothing. */
export const responses: Wire = {
  path: () => '/responses',
  reader: (reply) => new ResponsesReader(reply),

  body({ request, provider, name, info, quirks }) {
    const { reasoningEffort: effort, verbosity } = request;
    const reasons = info.reasoningEfforts.length > 0 || effort !== undefined;
    const summary = quirks.has('no_summary') ? undefined : 'auto';
    // Strict schemas, the default here, would make every optional argument a required one.
    const tools = request.tools.map((tool) => ({ type: 'function', ...tool, strict: false }));

    return {
      model: name,
      stream: true,
      store: false,
      max_output_tokens: request.maxOutputTokens ?? provider.models[name]?.maxOutputTokens,
      ...(reasons && { reasoning: { effort, summary }, include: ['reasoning.encrypted_content'] }),
      service_tier: request.serviceTier,
      text: verbosity && { verbosity },
      prompt_cache_key: request.cacheKey,
      tools: tools.length > 0 ? tools : undefined,
      instructions: request.system || undefined,
      input: liftToolImages(request.messages).flatMap((message) =>
        itemsOf(message, !quirks.has('no_ids')),
      ),
    };
  },

  quirkFor(objection) {
    // OpenAI gives summaries only to organisations that it has verified.
    if (/reasoning.summar/i.test(objection)) return 'no_summary';

    // Some servers look reasoning up by its id, although it comes with its content.
    return /items are not persisted|required following item/i.test(objection)
      ? 'no_ids'
      : undefined;
  },
};

function itemsOf(message: ModelMessage, withIds: boolean): object[] {
  if (message.role === 'user') {
    return [{ type: 'message', role: 'user', content: message.content.map(inputPart) }];
  }

  if (message.role === 'tool') {
    const output = textOf(message.content);

    return [{ type: 'function_call_output', call_id: message.callId, output }];
  }

  // The API refuses reasoning that led to nothing.
  const end = message.blocks.findLastIndex(({ type }) => type !== 'thought') + 1;

  return message.blocks.slice(0, end).flatMap((block) => outputItem(block, withIds));
}

function inputPart(part: ContentPart): object {
  return part.type === 'text'
    ? { type: 'input_text', text: part.text }
    : { type: 'input_image', image_url: dataUrl(part), detail: 'auto' };
}

function outputItem(block: ModelBlock, withId: boolean): object[] {
  const opaque = objectOf(block.opaque);

  if (block.type === 'tool_call') {
    return [
      { type: 'function_call', call_id: block.id, name: block.name, arguments: block.arguments },
    ];
  }

  if (block.type === 'thought') {
    const id = withId ? opaque.id : undefined;

    return opaque.encrypted_content ? [{ type: 'reasoning', ...opaque, id }] : [];
  }

  const content = [{ type: 'output_text', text: block.text, annotations: [] }];

  return [{ type: 'message', role: 'assistant', content, phase: opaque.phase }];
}
