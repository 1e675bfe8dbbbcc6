import type { ModelMessage } from '../../../ports/model.js';

/** Numbers the calls, for Mistral's models, which take only ids of nine letters and digits. */
export function withShortIds(messages: readonly ModelMessage[]): ModelMessage[] {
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
