import type { ContentPart } from '../../../domain/base/events/messages.js';
import { isObject, listOf, objectOf, stringOf } from '../../../domain/base/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { abandoned, Refusal } from '../faults.js';
import type { Draft, ReplyBuilder } from '../reply-builder.js';
import { dataUrl, liftToolImages, textOf } from './content.js';
import { type Fields, type ReplyReader, splitUsage, type Wire } from './wire.js';

export class ResponsesReader implements ReplyReader {
  /** Under every name that events use: llama.cpp has no index, and some gateways change ids. */
  private readonly items = new Map<unknown, Draft>();
  private readonly named = new Set<Draft>();
  private readonly latest: Partial<Record<Draft['type'], Draft>> = {};
  private hasRefused = false;

  constructor(private readonly reply: ReplyBuilder) {}

  read(event: Fields): void {
    switch (event.type) {
      case 'response.output_text.delta':
        this.extend('text', event);
        break;

      case 'response.refusal.delta':
        this.hasRefused = true;
        this.extend('text', event);
        break;

      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        this.extend('thought', event);
        break;

      case 'response.reasoning_summary_part.added':
        if (event.summary_index) this.extend('thought', { ...event, delta: '\n\n' });
        break;

      case 'response.function_call_arguments.delta':
        this.extend('call', event);
        break;

      case 'response.output_item.added':
        this.open(objectOf(event.item), event.output_index);
        break;

      case 'response.output_item.done':
        this.complete(objectOf(event.item), event.output_index);
        break;

      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        this.finish(objectOf(event.response), event.type);
        break;

      default:
        if (event.object === 'response') this.finish(event, `response.${stringOf(event.status)}`);
    }
  }

  private extend(type: Draft['type'], { output_index, item_id, delta }: Fields): void {
    const known = this.items.get(output_index) ?? this.items.get(item_id);
    const draft = known?.type === type ? known : (this.latest[type] ??= this.reply.open(type));

    this.reply.append(draft, stringOf(delta));
  }

  private open(item: Fields, index: unknown): Draft | undefined {
    const type = typeOf(item);
    if (!type) return undefined;

    const draft =
      type === 'call'
        ? this.reply.openCall(stringOf(item.call_id), stringOf(item.name))
        : this.reply.open(type);

    this.name(draft, item, index);

    return (this.latest[type] = draft);
  }

  private name(draft: Draft, item: Fields, index: unknown): void {
    for (const name of [index, item.id, item.call_id]) {
      if (name === undefined || name === null) continue;

      this.items.set(name, draft);
      this.named.add(draft);
    }
  }

  private complete(item: Fields, index: unknown): void {
    const type = typeOf(item);
    const known = [index, item.id, item.call_id].map((name) => this.items.get(name));
    // Deltas may have come for an item that was never announced.
    const latest = type && this.latest[type];
    const unnamed = latest && !this.named.has(latest) ? latest : undefined;
    const draft = known.find((each) => each?.type === type) ?? unnamed ?? this.open(item, index);
    if (!draft) return;

    // What comes after it unannounced is another item.
    this.name(draft, item, index);
    if (draft === latest) this.latest[draft.type] = undefined;

    draft.id ||= stringOf(item.call_id);
    if (!draft.name && type === 'call') this.reply.extendName(draft, stringOf(item.name));

    this.hasRefused ||= listOf(item.content).some((part) => objectOf(part).type === 'refusal');

    const whole = wholeText(item);
    if (whole.startsWith(draft.text) || revises(item, draft)) this.reply.settle(draft, whole);

    if (item.encrypted_content) {
      this.seal(draft, item);
    } else if (item.phase && draft.text) {
      draft.opaque = { phase: item.phase };
    }
  }

  private seal(draft: Draft, { id, summary = [], encrypted_content = '' }: Fields): void {
    draft.opaque = { ...(id ? { id } : {}), summary, encrypted_content };
    this.reply.countKept(encrypted_content);
  }

  private finish(response: Fields, outcome: string): void {
    if (outcome === 'response.failed') {
      throw new Refusal({ error: response.error ?? 'It failed', error_type: response.error_type });
    }

    if (outcome === 'response.cancelled') throw abandoned('cancelled');

    if (!this.reply.hasOutput) {
      listOf(response.output).forEach((item, index) => this.complete(objectOf(item), index));
    }

    // Azure may give the encrypted reasoning only here.
    for (const item of listOf(response.output).map(objectOf)) {
      const draft = this.items.get(item.id);
      if (draft?.type === 'thought' && !draft.opaque && item.encrypted_content)
        this.seal(draft, item);
    }

    this.reply.serviceTier = stringOf(response.service_tier);

    if (isObject(response.usage)) {
      const details = objectOf(response.usage.input_tokens_details);

      this.reply.usage = splitUsage({
        prompt: response.usage.input_tokens,
        output: response.usage.output_tokens,
        cacheRead: details.cached_tokens,
        cacheWrite: details.cache_write_tokens,
        thought: objectOf(response.usage.output_tokens_details).reasoning_tokens,
      });
    }

    const { reason } = objectOf(response.incomplete_details);

    if (this.hasRefused || reason === 'content_filter') this.reply.refuse(stringOf(reason));
    else this.reply.stop = reason || outcome === 'response.incomplete' ? 'length' : 'end';

    this.reply.isClosed = true;
  }
}

function typeOf({ type }: Fields): Draft['type'] | undefined {
  if (type === 'message') return 'text';
  if (type === 'reasoning') return 'thought';

  return type === 'function_call' ? 'call' : undefined;
}

function wholeText(item: Fields): string {
  const texts = (parts: unknown): string[] =>
    listOf(parts).map((part) => stringOf(objectOf(part).text ?? objectOf(part).refusal));

  return (
    stringOf(item.arguments) || texts(item.summary).join('\n\n') || texts(item.content).join('')
  );
}

/**
 * Whether a finished item takes back what was streamed. Some gateways trim its text or leave it out,
 * and a summary of reasoning is another text than the reasoning.
 */
function revises(item: Fields, { type, text }: Draft): boolean {
  const whole = wholeText(item);
  if (type === 'call') return whole !== '';

  return type === 'text' && listOf(item.content).length > 0 && whole.trim() !== text.trim();
}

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
