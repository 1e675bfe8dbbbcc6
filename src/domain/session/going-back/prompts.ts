import { isPrompt, type Prompt } from '../../agent/cursors.js';
import type { History } from '../../agent/history.js';
import type { PromptPart } from '../../base/events/messages.js';
import { oneLine } from '../../base/text/cut.js';
import { code, codeList } from '../../base/text/format.js';
import { displayPath } from '../../workspace/paths.js';
import { pathsChangedBy } from '../../workspace/timeline.js';

const LISTED_PROMPTS = 10;
const LISTED_FILES = 5;
const LISTED_CHARACTERS = 80;

interface PastPrompt {
  readonly prompt: Prompt;
  /** The files that were changed between it and the next prompt. */
  readonly paths: readonly string[];
}

/** The last prompts of the active history, newest first. Fewer than `count` if there are no more. */
export async function lastPrompts(history: History, count: number): Promise<PastPrompt[]> {
  const prompts: PastPrompt[] = [];
  let paths: string[] = [];

  for await (const record of history.active({ newestFirst: true })) {
    paths = pathsChangedBy(record).concat(paths);
    if (!isPrompt(record)) continue;

    if (prompts.push({ prompt: record, paths: [...new Set(paths)] }) >= count) break;
    paths = [];
  }

  return prompts;
}

function wordsOf(part: PromptPart): string {
  if (part.type === 'text') return part.text;

  return part.type === 'image' ? '[image]' : `[${part.uri}]`;
}

/** As the user typed it, with its attachments named. */
export function textOfParts(parts: readonly PromptPart[]): string {
  return parts.map(wordsOf).join('\n');
}

export function textOfPrompt({ entry }: Prompt): string {
  return textOfParts(entry.parts);
}

export function namesOf(paths: readonly string[], cwd: string, most = LISTED_FILES): string {
  const names = paths.map((path) => displayPath(cwd, path));

  return codeList(names, most);
}

export async function listPrompts(history: History, cwd: string): Promise<string> {
  const prompts = await lastPrompts(history, LISTED_PROMPTS);
  if (prompts.length === 0) return 'There is no prompt to go back to.';

  const lines = prompts.map(({ prompt, paths }, index) => {
    const text = code(oneLine(textOfPrompt(prompt), LISTED_CHARACTERS) || '…');

    return `${index + 1}. ${text}${paths.length > 0 ? ` changed ${namesOf(paths, cwd)}` : ''}`;
  });

  return [
    'Your last prompts, the latest first:',
    lines.join('\n'),
    '`/rewind N` goes back to before prompt N, in files and conversation. Add `files` or `chat` for only one of them.',
  ].join('\n\n');
}
