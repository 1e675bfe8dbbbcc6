import type { ModelRequest } from '../../../src/ports/model.js';

/** The marks of inputs and messages, as often as the model is given each as something said. */
export function marksIn({ messages }: ModelRequest): string[] {
  return messages
    .flatMap((message) => (message.role === 'user' ? message.content : []))
    .flatMap((part) => (part.type === 'text' ? [part.text] : []))
    .flatMap((text) => /^(?:input|mail|task)\d+x$|^Background command \w+/.exec(text) ?? []);
}

/** Why a provider would refuse the request, if it would. */
export function flawIn({ messages }: ModelRequest): string | undefined {
  const callIds = new Set<string>();
  let awaited: string[] = [];

  if (messages[0]?.role !== 'user') return 'it does not start with the user';
  if (messages.at(-1)?.role === 'assistant') return 'it ends with the assistant';

  for (const message of messages) {
    const pieces = message.role === 'assistant' ? message.blocks : message.content;

    if (pieces.length === 0) return `a message of the ${message.role} is empty`;
    if (pieces.some((piece) => piece.type === 'text' && piece.text === ''))
      return 'a text is empty';

    if (message.role === 'tool') {
      if (awaited.shift() !== message.callId) return `the result ${message.callId} follows no call`;
      continue;
    }

    if (awaited.length > 0) break;

    awaited = pieces.flatMap((piece) => (piece.type === 'tool_call' ? [piece.id] : []));

    for (const id of awaited) {
      if (callIds.has(id) || !/^[\w-]{1,40}$/.test(id)) return `the call id ${id} cannot be used`;
      callIds.add(id);
    }
  }

  return awaited.length > 0 ? `the call ${awaited[0]} has no result` : undefined;
}
