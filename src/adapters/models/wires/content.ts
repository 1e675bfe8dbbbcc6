import type { ContentPart } from '../../../domain/base/events/messages.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';

type Image = Extract<ContentPart, { type: 'image' }>;
type Result = Extract<ModelMessage, { role: 'tool' }>;

export function textOf(content: readonly ContentPart[]): string {
  const first = content[0];
  if (content.length === 1 && first?.type === 'text') return first.text;

  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n\n');
}

export function blocksText(blocks: readonly ModelBlock[], type: 'text' | 'thought'): string {
  return blocks.map((block) => (block.type === type ? block.text : '')).join('');
}

export function dataUrl({ mimeType, data }: Image): string {
  return `data:${mimeType};base64,${data}`;
}

function isResultWithImage(message: ModelMessage): message is Result {
  return message.role === 'tool' && message.content.some(({ type }) => type === 'image');
}

/**
 * For wires on which only some servers take an image in a tool's result: moves such images to a
 * user message after that step's last result. `mustMove` picks the results that it applies to.
 */
export function liftToolImages(
  messages: readonly ModelMessage[],
  mustMove: (result: Result) => boolean = () => true,
): readonly ModelMessage[] {
  if (!messages.some(isResultWithImage)) return messages;

  const lifted: ModelMessage[] = [];
  let waiting: ContentPart[] = [];

  for (const [index, message] of messages.entries()) {
    if (isResultWithImage(message) && mustMove(message)) {
      const text = textOf(message.content) || 'The image follows.';

      lifted.push({ ...message, content: [{ type: 'text', text }] });
      waiting.push(
        { type: 'text', text: `From the result of ${message.name} (${message.callId}):` },
        ...message.content.filter(({ type }) => type === 'image'),
      );
    } else {
      lifted.push(message);
    }

    if (waiting.length > 0 && messages[index + 1]?.role !== 'tool') {
      lifted.push({ role: 'user', content: waiting });
      waiting = [];
    }
  }

  return lifted;
}

/** Joins neighbouring user messages, and neighbouring assistant messages. */
export function joinNeighbours(messages: readonly ModelMessage[]): ModelMessage[] {
  const joined: ModelMessage[] = [];

  for (const message of messages) {
    const last = joined.at(-1);

    if (last?.role === 'user' && message.role === 'user') {
      joined.splice(-1, 1, { role: 'user', content: [...last.content, ...message.content] });
    } else if (last?.role === 'assistant' && message.role === 'assistant') {
      joined.splice(-1, 1, { role: 'assistant', blocks: [...last.blocks, ...message.blocks] });
    } else {
      joined.push(message);
    }
  }

  return joined;
}

/** For servers that take no user message straight after a tool's result. */
export function bridgeResults(messages: readonly ModelMessage[]): ModelMessage[] {
  const bridge: ModelMessage = { role: 'assistant', blocks: [{ type: 'text', text: 'Noted.' }] };

  return messages.flatMap((message, index) =>
    message.role === 'user' && messages[index - 1]?.role === 'tool' ? [bridge, message] : message,
  );
}
