import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';

/** A block as text. What a terminal cannot show is named. */
export function textOf(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return `[${block.name}]`;
    case 'resource':
      return `[${block.resource.uri}]`;
    default:
      return `[${block.type}]`;
  }
}
