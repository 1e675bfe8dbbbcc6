// Finds what a user typed as a command in a prompt, which an editor may have cut up at its mentions.
import type { PromptPart } from '../base/events/messages.js';
import { parseFileUri } from '../workspace/file-uri.js';
import { displayPath } from '../workspace/paths.js';

/** How a sentence goes on after a mention: `@a.css !important is ignored`, `@a.css! Look.` */
const MID_SENTENCE = /^!?[ \t]/;

interface TypedCommand {
  /** With each mention in it named by its path. Empty if no command could be there. */
  readonly text: string;
  readonly hasMentions: boolean;
  /** The prompt with that text as one part, and the mentions after it. */
  readonly parts: readonly PromptPart[];
}

function nameOf(part: Exclude<PromptPart, { type: 'text' }>, cwd: string): string {
  if (part.type === 'image') return '[image]';

  const file = parseFileUri(part.uri, cwd);
  if (!file) return part.uri;

  const { path, line, lines = 1 } = file;
  const name = displayPath(cwd, path) + (line ? `#L${line}-${line + lines - 1}` : '');

  return /\s/.test(name) ? `"${name}"` : name;
}

/** Some editors put their own context before the text, or straight after its last word. */
export function typedCommandIn(parts: readonly PromptPart[], cwd: string): TypedCommand {
  const start = parts.findIndex(({ type }) => type === 'text');
  const first = parts[start];

  if (first?.type !== 'text' || (start > 0 && MID_SENTENCE.test(first.text))) {
    return { text: '', hasMentions: false, parts };
  }

  const rest = parts.slice(start + 1);
  const mentions: PromptPart[] = [];
  let { text } = first;

  for (let next = rest[0]; next && next.type !== 'text'; next = rest[0]) {
    const after = rest[1]?.type === 'text' ? rest[1].text : undefined;
    if (after === undefined && !/[ \t]$/.test(text)) break;

    text += nameOf(next, cwd) + (after ?? '');
    mentions.push(next);
    rest.splice(0, after === undefined ? 1 : 2);
  }

  return {
    text,
    hasMentions: mentions.length > 0,
    parts: [...parts.slice(0, start), { type: 'text', text }, ...mentions, ...rest],
  };
}
