import type { ContentPart, InboxEntry, PromptPart } from '../../events/messages.js';
import { fence } from '../../text/markdown.js';
import { textPart } from './items.js';

const FILE_URI = /^file:(?:\/\/([^/?#]*))?([^?#]*)/i;
const LINE_RANGE = /#L(\d+)(?:[:-]L?(\d+))?$/;

/** Decodes each run of escapes on its own, so that a stray `%` spoils nothing else. */
function decodeOnce(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}

function pathOf(uri: string): string {
  const match = FILE_URI.exec(uri);
  if (!match) return uri.replace(LINE_RANGE, '');

  const [, host = '', path = ''] = match;
  const isLocal = host === '' || host === 'localhost';

  return decodeOnce(isLocal ? path : `//${host}${path}`).replace(/^\/+(?=[a-z]:)/i, '');
}

/** The path that a URI names and, for a selection, its lines. */
function placeOf(uri: string): string {
  const [, first, last = first] = LINE_RANGE.exec(uri) ?? [];
  if (first === undefined || last === undefined) return pathOf(uri);

  return `${pathOf(uri)} (${first === last ? `line ${first}` : `lines ${first}-${last}`})`;
}

function attached(uri: string, text: string): ContentPart {
  return textPart(`Attached: ${placeOf(uri)}\n${fence(text)}`);
}

function partContent(part: PromptPart): ContentPart[] {
  if (part.type === 'text' || part.type === 'image') return [part];
  if (part.type === 'mention') return [attached(part.uri, part.text)];
  if (part.content?.type === 'text') return [attached(part.uri, part.content.text)];
  if (part.content) return [textPart(`Attached: ${placeOf(part.uri)}`), part.content];

  return [textPart(`Linked: ${placeOf(part.uri)}\n${part.note ?? 'It was not read.'}`)];
}

function labelOf({ source, from }: InboxEntry): string | undefined {
  switch (source) {
    case 'user':
      return undefined;
    case 'agent':
      return `[Message from the agent ${JSON.stringify(from ?? 'unnamed')}]`;
    case 'background':
      return `[Report from background work${from ? ` ${JSON.stringify(from)}` : ''}]`;
    case 'goal':
      return '[Automatic message about the goal that the user set]';
  }
}

function expandedParts({ parts, expansion }: InboxEntry): readonly PromptPart[] {
  if (expansion === undefined) return parts;

  const command = parts.findIndex((part) => part.type === 'text');

  return command < 0 ? [textPart(expansion), ...parts] : parts.with(command, textPart(expansion));
}

/** An inbox entry as the model gets it. */
export function entryContent(entry: InboxEntry): ContentPart[] {
  const content = expandedParts(entry).flatMap(partContent);
  const label = labelOf(entry);

  return label === undefined ? content : [textPart(label), ...content];
}
