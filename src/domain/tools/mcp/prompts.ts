import type { ClockPort } from '../../../ports/clock.js';
import type { McpPrompt, McpPromptMessage } from '../../../ports/mcp.js';
import { withDeadline } from '../../base/async.js';
import type { ContentPart } from '../../base/events/messages.js';
import type { CommandInfo } from '../../base/events/values.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import type { ServerLink } from './server-link.js';
import { partOf } from './tool-result.js';

/** A server's prompt as a slash command. */
export interface ServerPrompt extends CommandInfo {
  get(args: string, signal: AbortSignal): Promise<ContentPart[]>;
}

const LINE_CHARACTERS = 200;

/** An optional `name=`, then a value in quotes, straight or curly, or one without blanks. */
const WORD = /(?:([^\s="']+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|“([^“”]*)”(?!\S)|(\S+))/g;

function hintOf(prompt: McpPrompt): string {
  return prompt.arguments
    .map(({ name, required }) => (required ? `<${name}>` : `[${name}]`))
    .join(' ');
}

/** Values without a name go to the other arguments in order, and the last takes all that is left. */
function valuesOf(text: string, names: readonly string[]): Map<string, string> {
  const values = new Map<string, string>();
  const unnamed: { value: string; typed: string }[] = [];
  let end = 0;

  for (const { 0: whole, 1: name, index, ...match } of text.matchAll(WORD)) {
    const value = match[2] ?? match[3] ?? match[4] ?? match[5] ?? '';
    const typed = text.slice(end, index + whole.length);

    end = index + whole.length;

    if (name !== undefined && names.includes(name)) values.set(name, value);
    else unnamed.push({ value: name === undefined ? value : whole, typed });
  }

  const open = names.filter((name) => !values.has(name));

  for (const [index, name] of open.entries()) {
    const words = unnamed.splice(0, index === open.length - 1 ? Infinity : 1);
    const rest = words.map(({ typed }) => typed).join('');

    if (words[0]) values.set(name, words.length === 1 ? words[0].value : rest.trim());
  }

  // No argument has an empty name.
  if (unnamed.length > 0) values.set('', unnamed.map(({ typed }) => typed).join(''));

  return values;
}

function checkComplete(command: string, prompt: McpPrompt, values: Map<string, string>): void {
  const missing = prompt.arguments
    .filter(({ name, required }) => required && !values.has(name))
    .map(({ name, description }) => (description ? `${name} (${description})` : name));
  if (missing.length === 0) return;

  throw new Failure(
    'invalid_input',
    `/${command} needs ${oneLine(missing.join(', '), 1000)}. Write /${command} ${oneLine(hintOf(prompt), LINE_CHARACTERS)}, in that order or as name=value, with quotes round several words.`,
  );
}

/** It is sent as one message of the user's, so the turns of a dialogue are labelled. */
function partsOf(messages: readonly McpPromptMessage[]): ContentPart[] {
  const isDialogue = messages.some(({ role }) => role !== 'user');

  return messages.flatMap(({ role, content }): ContentPart[] => {
    const label = role === 'user' ? '[User]' : '[Assistant]';

    return isDialogue ? [{ type: 'text', text: label }, partOf(content)] : [partOf(content)];
  });
}

/** What the commands of a server's prompts start with. None of Berth's own has a colon. */
export function prefixOf({ name }: ServerLink): string {
  return `${commandName(name)}:`;
}

function commandName(name: string): string {
  return name.replace(/[^\p{L}\p{N}_.-]+/gu, '-').slice(0, 64);
}

export function promptsOf(link: ServerLink, clock: ClockPort, limits: Limits): ServerPrompt[] {
  const subject = `The MCP server "${link.name}"`;

  const failure = (): Failure =>
    new Failure('timeout', `${subject} did not give the prompt within ${limits.mcpCallSeconds} s.`);

  const fetch = (
    prompt: string,
    values: Map<string, string>,
    signal: AbortSignal,
  ): Promise<readonly McpPromptMessage[] | undefined> =>
    withDeadline({ clock, ms: limits.mcpCallSeconds * 1000, signal, failure }, (own) =>
      link.request(
        async (connection) => connection.getPrompt?.(prompt, Object.fromEntries(values), own),
        own,
      ),
    );

  return link.prompts.map((prompt) => {
    const shown = link.secrets.content.data(prompt);
    const name = prefixOf(link) + commandName(shown.name);
    const names = prompt.arguments.map((argument) => argument.name);

    return {
      name,
      description: oneLine(shown.description || shown.title || shown.name, LINE_CHARACTERS),
      hint: oneLine(hintOf(shown), LINE_CHARACTERS) || undefined,

      async get(args, signal) {
        const values = valuesOf(args, names);
        const surplus = values.get('')?.trim();

        values.delete('');
        checkComplete(name, shown, values);

        const parts = partsOf((await fetch(prompt.name, values, signal)) ?? []);
        const characters = parts.reduce(
          (sum, part) => sum + (part.type === 'text' ? part.text.length : 0),
          0,
        );
        const images = parts.filter(({ type }) => type === 'image').length;

        if (characters + images === 0) {
          throw new Failure('mcp_failed', `${subject} gave an empty prompt.`);
        }

        if (characters > limits.promptCharacters || images > limits.mcpResultImages) {
          throw new Failure(
            'mcp_failed',
            `${subject} gave a prompt with more than ${limits.promptCharacters} characters or ${limits.mcpResultImages} images, so it was not sent.`,
          );
        }

        const masked = link.secrets.content.data(parts);

        return surplus ? [...masked, { type: 'text', text: surplus }] : masked;
      },
    };
  });
}
