import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { tail } from '../../../domain/base/text/cut.js';
import { label } from '../../view/layout.js';
import { sanitize } from '../../view/sanitizer.js';
import type { CommandHint } from '../chat-console.js';

const COMMAND = /^\/\S*$/;
const MENTION = /(?<!\S)@(?:"([^"\n]*)|([^\s"]*))$/;
const LONGEST_PATH = 1000;

interface Suggestion {
  /** What replaces the word being typed. */
  readonly text: string;
  readonly label: string;
  readonly hint?: string;
}

export interface Completion {
  /** The end of the typed text that a suggestion replaces. */
  readonly word: string;
  readonly suggestions: readonly Suggestion[];
}

/** What could follow the typed text: a `/command` at its start, or an `@file` anywhere. */
export function complete(typed: string, commands: readonly CommandHint[], cwd: string): Completion {
  const end = tail(typed, LONGEST_PATH);

  if (end === typed && COMMAND.test(end)) {
    const suggestions = matching(commands, end.slice(1)).map(({ name, description }) => ({
      text: `/${label(name)} `,
      label: `/${label(name)}`,
      hint: label(description),
    }));

    return { word: end, suggestions };
  }

  const [word = '', quoted, bare = ''] = MENTION.exec(end) ?? [];

  return { word, suggestions: word ? suggestFiles(quoted ?? bare, cwd) : [] };
}

function suggestFiles(path: string, cwd: string): Suggestion[] {
  const folder = path.slice(0, path.lastIndexOf('/') + 1);
  const start = path.slice(folder.length);
  const entries = entriesOf(resolve(cwd, folder)).filter(
    ({ name }) => sanitize(name) === name && (start.startsWith('.') || !name.startsWith('.')),
  );

  return matching(entries, start).map(({ name }) => {
    const quote = /\s/.test(folder + name) ? '"' : '';
    const end = name.endsWith('/') ? '' : `${quote} `;

    return { text: `@${quote}${folder}${name}${end}`, label: label(name) };
  });
}

function entriesOf(folder: string): { name: string }[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).map((entry) => ({
      name: entry.isDirectory() ? `${entry.name}/` : entry.name,
    }));
  } catch {
    return [];
  }
}

/** Those whose name starts with the text, or if there are none, those that contain it. */
function matching<T extends { name: string }>(items: readonly T[], text: string): T[] {
  const wanted = text.toLowerCase();
  const containing = items.filter(({ name }) => name.toLowerCase().includes(wanted));
  const starting = containing.filter(({ name }) => name.toLowerCase().startsWith(wanted));

  return starting.length > 0 ? starting : containing;
}
