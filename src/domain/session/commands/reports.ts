import type { ModelMessage } from '../../../ports/model.js';
import type { SessionState } from '../../agent/session-state.js';
import type { ModelSpending } from '../../base/events/saved-state.js';
import type { CommandInfo, TokenUsage } from '../../base/events/values.js';
import type { Limits } from '../../base/limits.js';
import { code } from '../../base/text/format.js';
import {
  contextTokens,
  fixedTokens,
  formatTokens,
  messageTokens,
  sum,
  textTokens,
} from '../../model/context/tokens.js';
import { costOf } from '../../model/spending.js';
import type { CommandRegistry } from './command-registry.js';
import { type ActionCommand, buildSideRequest } from './command.js';

const SHELL_LINE = '- `!command`: Run a shell command, and show the model its output';

function describe({ name, hint = '', description }: CommandInfo): string {
  return `- ${code(`/${name} ${hint}`.trim())}: ${description}`;
}

export function helpCommand(registry: CommandRegistry): ActionCommand {
  return {
    name: 'help',
    description: 'List the commands',

    run: () => [...registry.list().map(describe), SHELL_LINE].join('\n'),
  };
}

export function statusCommand(state: SessionState): ActionCommand {
  return {
    name: 'status',
    description: 'Show the session, its model, mode and folders',

    run(_args, { sessionId, settings, workspace }) {
      const waiting = state.main.inbox.entryIds.length;

      const facts = [
        `Session: ${code(sessionId)}`,
        `Model: ${code(settings.model)}`,
        `Mode: ${code(settings.mode)}`,
        `Folders: ${workspace.roots.map(code).join(', ')}`,
        ...(waiting > 0 ? [`Waiting in the inbox: ${waiting}`] : []),
        ...(state.goal ? [`Goal: ${state.goal.status}`] : []),
      ];

      return facts.map((fact) => `- ${fact}`).join('\n');
    },
  };
}

/** A smaller difference between count and estimate says nothing. */
const ROUNDING_TOKENS = 100;

export function contextCommand({ limits }: { readonly limits: Limits }): ActionCommand {
  return {
    name: 'context',
    description: "Show what fills the model's context",

    async run(_args, context) {
      const { request, info } = await buildSideRequest(context);
      const model = `${code(info.id)} has a window of ${formatTokens(info.contextWindow)} tokens`;
      if (context.conversation.items.length === 0) return `The context is empty. ${model}.`;

      const tokensOf = (role: ModelMessage['role']): number =>
        sum(request.messages, (message) => (message.role === role ? messageTokens(message) : 0));

      const used = contextTokens(context.conversation, request);
      const parts: [string, number][] = [
        ['System prompt and instructions', textTokens(request.system)],
        ['Tool definitions', fixedTokens({ ...request, system: '' })],
        ['Prompts, notes and summary', tokensOf('user')],
        ['Replies', tokensOf('assistant')],
        ['Tool results', tokensOf('tool')],
      ];

      const rest = used - sum(parts, ([, tokens]) => tokens);
      if (rest > ROUNDING_TOKENS) parts.push(['More, as the server counts', rest]);

      const percent = Math.round((used / info.contextWindow) * 100);

      return [
        `${model}, and about ${formatTokens(used)} (${percent}%) are in use. The context is compacted at ${limits.compactAtPercent}%.`,
        '',
        '| Part | Estimated tokens |',
        '| --- | ---: |',
        ...parts.map(([name, tokens]) => `| ${name} | ${formatTokens(tokens)} |`),
      ].join('\n');
    },
  };
}

const COLUMNS: readonly Exclude<keyof TokenUsage, 'thought'>[] = [
  'input',
  'cacheRead',
  'cacheWrite',
  'output',
];

function costInWords(models: readonly ModelSpending[]): string {
  const dollars = costOf(models);
  if (dollars === undefined) return 'unknown';

  const amount = `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;

  return models.some(({ priced, requests }) => priced < requests) ? `at least ${amount}` : amount;
}

function row(spent: ModelSpending): string {
  const name = code(spent.model).replaceAll('|', '\\|');
  const tokens = COLUMNS.map((kind) => formatTokens(spent.usage[kind]));

  return `| ${[name, spent.requests, ...tokens, costInWords([spent])].join(' | ')} |`;
}

export const costCommand: ActionCommand = {
  name: 'cost',
  description: 'Show the tokens and money that this session has used',

  run(_args, { spending: { models } }) {
    if (models.length === 0) return 'No model has reported any usage in this session.';

    return [
      `Cost of this session, with subagents and summaries: ${costInWords(models)}.`,
      '',
      '| Model | Requests | Input | Cache read | Cache write | Output | Cost |',
      '| --- | ---: | ---: | ---: | ---: | ---: | ---: |',
      ...models.map(row),
    ].join('\n');
  },
};
