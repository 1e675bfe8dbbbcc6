import type { ContentPart } from '../../../domain/base/events/messages.js';
import { listOf, objectOf, parseShallowJson, stringOf } from '../../../domain/base/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { Refusal } from '../faults.js';
import type { ReplyBuilder } from '../reply-builder.js';
import { blocksText, liftToolImages, textOf } from './content.js';
import { type Fields, type ReplyReader, splitUsage, type Wire, type WireCall } from './wire.js';

class OllamaReader implements ReplyReader {
  readonly takesLines = true;

  constructor(private readonly reply: ReplyBuilder) {}

  read(event: Fields): void {
    const message = objectOf(event.message);

    this.append('thought', stringOf(message.thinking));
    this.append('text', stringOf(message.content));

    // Ollama parses a call before it sends it, so each comes whole.
    for (const call of listOf(message.tool_calls).map(objectOf)) {
      const { name, arguments: args } = objectOf(call.function);
      const text = typeof args === 'string' ? args : JSON.stringify(args ?? {});

      this.reply.append(this.reply.openCall(stringOf(call.id), stringOf(name)), text);
    }

    if (event.done === true) this.finish(event);
  }

  private append(type: 'text' | 'thought', text: string): void {
    if (text) this.reply.append(this.reply.continuing(type), text);
  }

  private finish(event: Fields): void {
    const { prompt_eval_count: prompt, eval_count: output } = event;

    this.reply.usage = splitUsage({ prompt, output, cacheRead: 0 });
    this.reply.stop = event.done_reason === 'length' ? 'length' : 'end';
    this.reply.isClosed = true;
  }
}

/** Ollama's own API. Unlike its Chat Completions, it takes a window and forces no temperature. */
export const ollama: Wire = {
  path: () => '/api/chat',
  reader: (reply) => new OllamaReader(reply),

  body(call) {
    const { request, provider, name, info } = call;
    const { maxOutputTokens = provider.models[name]?.maxOutputTokens } = request;
    const system = request.system ? [{ role: 'system', content: request.system }] : [];
    const tools = request.tools.map((tool) => ({ type: 'function', function: tool }));

    // Ollama would take the request, and drop the images without a word.
    if (!info.images && request.messages.some(hasImage)) {
      throw new Refusal('This model does not support images', 400);
    }

    return {
      model: name,
      stream: true,
      think: thinkingOf(call),
      // Left to itself, it drops the oldest messages or tokens when the window is full.
      truncate: false,
      shift: false,
      options: { num_ctx: info.contextWindow, num_predict: maxOutputTokens },
      tools: tools.length > 0 ? tools : undefined,
      messages: [...system, ...liftToolImages(request.messages).map(messageOf)],
    };
  },
};

/** A model that cannot think refuses to be asked to. */
function thinkingOf({ request, provider, name, served }: WireCall): boolean | string | undefined {
  const effort = request.reasoningEffort;

  if (served?.reasoning === false) return undefined;
  if (effort === 'none' || provider.models[name]?.reasoning === false) return false;

  return effort ?? served?.reasoning;
}

function hasImage(message: ModelMessage): boolean {
  return message.role !== 'assistant' && message.content.some(({ type }) => type === 'image');
}

function messageOf(message: ModelMessage): object {
  if (message.role === 'assistant') return assistantMessage(message.blocks);
  if (message.role === 'user') return userMessage(message.content);

  const { name, callId, content } = message;

  return { role: 'tool', tool_name: name, tool_call_id: callId, content: textOf(content) };
}

function userMessage(content: readonly ContentPart[]): object {
  const images = content.flatMap((part) => (part.type === 'image' ? part.data : []));

  return { role: 'user', content: textOf(content), images: images.length > 0 ? images : undefined };
}

function assistantMessage(blocks: readonly ModelBlock[]): object {
  const calls = blocks
    .filter((block) => block.type === 'tool_call')
    .map(({ id, name, arguments: text }, index) => ({
      id,
      function: { index, name, arguments: objectOf(parseShallowJson(text)) },
    }));

  return {
    role: 'assistant',
    content: blocksText(blocks, 'text'),
    thinking: blocksText(blocks, 'thought') || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}
