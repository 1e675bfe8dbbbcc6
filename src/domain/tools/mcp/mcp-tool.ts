import type { McpProgress, McpTool } from '../../../ports/mcp.js';
import { onAbort, withChildAbort } from '../../base/async.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { head, oneLine } from '../../base/text/cut.js';
import { isObject } from '../../base/text/json.js';
import type { Tool, ToolContext, ToolResult } from '../tool.js';
import { CallDeadline } from './call-deadline.js';
import { questionOf, replyOf } from './elicitation.js';
import type { ServerCall, ServerLink } from './server-link.js';
import { toolResultOf } from './tool-result.js';
import { toolSchemaOf } from './tool-schema.js';

const LINE_CHARACTERS = 200;

function describeProgress({ progress, total, message }: McpProgress): string {
  const amount = total ? `${progress} of ${total}` : String(progress);

  return message ? `${message} (${amount})` : `Progress: ${amount}`;
}

function timedOut(server: ServerLink, seconds: number): Failure {
  return new Failure(
    'timeout',
    `The MCP server "${server.name}" did not answer within ${seconds} s. The call was cancelled and not repeated; it may have had its effect.`,
  );
}

function runCall(
  server: ServerLink,
  request: Pick<ServerCall, 'tool' | 'arguments'>,
  context: ToolContext,
): Promise<ToolResult> {
  const { clock, limits } = context;
  const { content: redactor } = server.secrets;

  return withChildAbort(context.signal, async (call) => {
    const deadline = new CallDeadline(clock, limits, (seconds) =>
      call.abort(timedOut(server, seconds)),
    );

    const onProgress = (progress: McpProgress): void => {
      const text = oneLine(redactor.text(describeProgress(progress)), LINE_CHARACTERS);

      deadline.extend();
      context.progress({ display: [{ type: 'text', text }] });
    };

    const onElicitation: ServerCall['onElicitation'] = async (params, withdrawn) => {
      const question = questionOf(server.name, params);
      if (!question) return { action: 'decline' };

      const answer = withChildAbort(call.signal, (asking) => {
        onAbort(withdrawn, () => asking.abort());

        return deadline.pausedFor(() => context.ask(redactor.data(question), asking.signal));
      });

      return answer.then(replyOf, () => ({ action: 'cancel' }));
    };

    try {
      const result = await server.call({ ...request, onProgress, onElicitation }, call.signal);

      return toolResultOf(context.redactor.data(result), redactor, limits);
    } finally {
      deadline.end();
      // A question that is still open has nobody left to take its answer.
      call.abort();
    }
  });
}

/** One tool of a server, under the name that the model knows it by. */
export function mcpTool(name: string, server: ServerLink, tool: McpTool, limits: Limits): Tool {
  const shown = server.secrets.content.data(tool);
  const whole = toolSchemaOf(shown.inputSchema);
  const fits = JSON.stringify(whole.parameters).length <= limits.mcpSchemaCharacters;
  const { parameters, argumentNames } = fits ? whole : toolSchemaOf({ additionalProperties: true });

  const description = head(
    shown.description || shown.title || shown.name,
    limits.mcpDescriptionCharacters,
  );
  const title = oneLine(`${server.name}: ${shown.title || shown.name}`, LINE_CHARACTERS);

  return {
    name,
    kind: 'other',
    // A server's claim that a tool only reads cannot be checked.
    parallel: false,
    spec: () => ({ name, description: description.toWellFormed(), parameters }),
    worksIn: () => true,

    call(input) {
      if (!isObject(input)) {
        throw new Failure('invalid_input', `The arguments of ${name} must be one JSON object.`);
      }

      const args = Object.fromEntries(
        Object.entries(input).map(([key, value]) => [argumentNames.get(key) ?? key, value]),
      );

      return {
        description: { title },

        action: (context) => ({
          accesses: [{ type: 'external' }],
          preview: () => [{ type: 'text', text: JSON.stringify(args, null, 2) }],
          run: () => runCall(server, { tool: tool.name, arguments: args }, context),
        }),
      };
    },
  };
}
