import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { textPart } from './items.js';

function asText(block: ModelBlock): ModelBlock[] {
  if (block.type === 'thought') return [];

  const text =
    block.type === 'tool_call' ? `[Called ${block.name}: ${block.arguments}]` : block.text;

  return [{ type: 'text', text }];
}

/** Tells calls and results as text, since some providers refuse them when no tool is offered. */
export function withoutTools(message: ModelMessage): ModelMessage {
  if (message.role === 'user') return message;

  if (message.role === 'assistant') {
    return { role: 'assistant', blocks: message.blocks.flatMap(asText) };
  }

  const label = `[${message.failed ? 'Failure' : 'Result'} of ${message.name}]`;

  return { role: 'user', content: [textPart(label), ...message.content] };
}
