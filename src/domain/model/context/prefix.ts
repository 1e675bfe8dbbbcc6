// Some models take a thought back only after the very system prompt, tools and messages that it
// followed. A reply is stored with a digest of those, so that no cause of a change need be known.
import type { ModelMessage, ModelRequest } from '../../../ports/model.js';
import { digest } from '../../base/text/digest.js';

const schemaDigests = new WeakMap<object, string>();

function schemaDigest(schema: object): string {
  const known = schemaDigests.get(schema) ?? digest(JSON.stringify(schema));
  schemaDigests.set(schema, known);

  return known;
}

/** The digest of what comes before the first message. */
export function openingPrefix({ system, tools }: Pick<ModelRequest, 'system' | 'tools'>): string {
  const offered = tools.map((tool) => [tool.name, tool.description, schemaDigest(tool.parameters)]);

  return digest(JSON.stringify([system, offered]));
}

/** A stored image never changes, and a loaded record may have its members in another order. */
function essenceOf(message: ModelMessage): unknown[] {
  if (message.role !== 'assistant') {
    return message.content.map((part) => (part.type === 'text' ? part.text : part.data.length));
  }

  return message.blocks.map((block) => [
    block.type === 'tool_call' ? [block.id, block.name, block.arguments] : block.text,
    block.opaque !== undefined,
  ]);
}

export function extendPrefix(prefix: string, message: ModelMessage): string {
  return digest(JSON.stringify([prefix, message.role, essenceOf(message)]));
}
