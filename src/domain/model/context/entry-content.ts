import type { Passage } from '../../base/events/file-change.js';
import type { ContentPart, InboxEntry, PromptPart } from '../../base/events/messages.js';
import { fence } from '../../base/text/format.js';
import { parseFileUri } from '../../workspace/file-uri.js';
import { passageOf } from '../../workspace/passages.js';
import type { FileView } from '../../workspace/view-file.js';
import { textPart } from './items.js';

/** A drive letter or a host. The stored URI has to speak for itself, since `cwd` can change. */
const WINDOWS_URI = /^file:(?:\/+[a-z](?::|%3a)|\/\/(?!localhost\/)[^/])/i;

function viewOf(uri: string): FileView | undefined {
  return parseFileUri(uri, WINDOWS_URI.test(uri) ? 'C:\\' : '/');
}

/** The path that a URI names and, for a selection, its lines. */
function placeOf(uri: string): string {
  const { path = uri, line, lines = 1 } = viewOf(uri) ?? {};
  if (line === undefined) return path;

  return `${path} (${lines === 1 ? `line ${line}` : `lines ${line}-${line + lines - 1}`})`;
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

/** The lines of files that an entry shows the model. */
export function entryPassages({ parts }: InboxEntry): Passage[] {
  return parts.flatMap((part) => {
    if (part.type !== 'mention' && part.type !== 'link') return [];

    const view = viewOf(part.uri);
    const shown = part.type === 'mention' ? part : part.content;

    return view && shown && 'text' in shown ? [passageOf(view.path, shown.text, view.line)] : [];
  });
}
