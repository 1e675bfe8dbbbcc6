import type { ContentBlock, EmbeddedResourceResource } from '@agentclientprotocol/sdk/unstable';
import type { PromptPart } from '../../domain/base/events/messages.js';
import { Failure } from '../../domain/base/failure.js';

export function toPromptParts(blocks: readonly ContentBlock[]): readonly PromptPart[] {
  return blocks.map(toPromptPart);
}

function toPromptPart(block: ContentBlock): PromptPart {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text };
    case 'image':
      return {
        type: 'image',
        mimeType: block.mimeType,
        data: block.data,
        uri: block.uri ?? undefined,
      };
    case 'resource_link':
      return { type: 'link', uri: block.uri, name: block.name };
    case 'resource':
      return fromResource(block.resource);
    case 'audio':
      throw new Failure('invalid_input', 'Berth cannot take audio. Send the prompt as text.');
  }
}

function fromResource(resource: EmbeddedResourceResource): PromptPart {
  const { uri, mimeType } = resource;

  if ('text' in resource) return { type: 'mention', uri, text: resource.text };

  if (mimeType?.startsWith('image/') && !mimeType.includes('svg')) {
    return { type: 'image', mimeType, data: resource.blob, uri };
  }

  const text = decodeText(resource.blob);
  if (text !== undefined) return { type: 'mention', uri, text };

  return { type: 'link', uri, name: uri, note: 'It holds binary data, which was not read.' };
}

function decodeText(base64: string): string | undefined {
  const bytes = Buffer.from(base64, 'base64');
  if (bytes.includes(0)) return undefined;

  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
