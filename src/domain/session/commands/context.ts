import type { ModelMessage } from '../../../ports/model.js';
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
import { type ActionCommand, buildSideRequest } from './command.js';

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
