import * as z from 'zod';
import type { McpResult } from '../../../ports/mcp.js';
import type { Display } from '../../base/events/cards.js';
import type { ContentPart } from '../../base/events/messages.js';
import type { Limits } from '../../base/limits.js';
import { cutMiddle } from '../../base/text/cut.js';
import { objectOf } from '../../base/text/json.js';
import type { Redactor } from '../../base/text/redactor.js';
import type { ToolResult } from '../tool.js';

const Block = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('image'), mimeType: z.string(), data: z.string() }),
  z.object({ type: z.literal('audio') }),
  z.object({ type: z.literal('resource_link'), uri: z.string(), name: z.string().optional() }),
  z.object({
    type: z.literal('resource'),
    resource: z.object({
      uri: z.string(),
      mimeType: z.string().optional(),
      text: z.string().optional(),
      blob: z.string().optional(),
    }),
  }),
]);

const text = (words: string): ContentPart => ({ type: 'text', text: words });

const TEXT_TYPE = /^text\/|[/+](?:json|xml|yaml)\b/;

/** Some servers send even text as base64. */
function textIn(blob: string | undefined, mimeType = ''): string | undefined {
  if (blob === undefined || !TEXT_TYPE.test(mimeType)) return undefined;

  try {
    const bytes = Uint8Array.from(atob(blob), (character) => character.charCodeAt(0));

    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

export function partOf(given: unknown): ContentPart {
  const block = Block.safeParse(given).data;

  switch (block?.type) {
    case 'text':
    case 'image':
      return block;
    case 'resource_link':
      return text(`Link: ${block.uri}${block.name ? ` (${block.name})` : ''}`);
    case 'resource': {
      const { uri, mimeType, blob, text: content = textIn(blob, mimeType) } = block.resource;
      if (content !== undefined) return text(`${uri}:\n${content}`);

      return blob && mimeType?.startsWith('image/')
        ? { type: 'image', mimeType, data: blob }
        : text(`[${uri} is binary and was left out.]`);
    }
    default:
      return text(`[${block ? 'Audio' : 'Content of an unknown kind'} was left out.]`);
  }
}

/** Whether the text is the value, as it stands or as JSON. */
function spells(candidate: string, value: unknown): boolean {
  if (candidate === value) return true;

  try {
    return JSON.stringify(JSON.parse(candidate)) === JSON.stringify(value);
  } catch {
    return false;
  }
}

/** Structured content is added unless the text already says the same, as it usually does. */
function textsOf(parts: readonly ContentPart[], structured: unknown): string[] {
  const texts = parts.flatMap((part) => (part.type === 'text' ? part.text : []));
  if (structured === undefined || structured === null) return texts;

  // It has to be an object, so servers wrap a plain result in one member.
  const members = Object.values(objectOf(structured));
  const forms = members.length === 1 ? [structured, ...members] : [structured];
  const isSaid = texts.some((each) => forms.some((form) => spells(each, form)));

  return isSaid ? texts : [...texts, JSON.stringify(structured)];
}

/** A server's result: all of its text as one part, then its images. */
export function toolResultOf(result: McpResult, redactor: Redactor, limits: Limits): ToolResult {
  const parts = result.content.map(partOf);
  const texts = textsOf(parts, result.structuredContent);
  const sent = parts.filter((part) => part.type === 'image');
  const images = sent.slice(0, limits.mcpResultImages);

  if (images.length < sent.length) {
    texts.push(
      `[${sent.length - images.length} of ${sent.length} images were left out: too many.]`,
    );
  }

  const words = redactor.text(texts.join('\n')) || (images.length > 0 ? '' : '(No content.)');
  const shown: Display[] = words
    ? [{ type: 'text', text: cutMiddle(words, limits.cardDisplayCharacters) }]
    : [];

  return {
    content: words ? [text(words), ...images] : images,
    display: [...shown, ...images],
    failed: result.isError,
    excerpt: { characters: limits.mcpResultCharacters, startShare: 2 / 3 },
  };
}
