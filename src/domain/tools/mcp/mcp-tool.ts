import * as z from 'zod';
import type { ClockPort } from '../../../ports/clock.js';
import type {
  ElicitationReply,
  McpConnection,
  McpCall,
  McpListener,
  McpProgress,
  McpResult,
  McpTool,
} from '../../../ports/mcp.js';
import { onAbort, withChildAbort } from '../../base/async.js';
import {
  type Answer,
  FieldValue,
  fits,
  type InteractionRequest,
  type QuestionField,
} from '../../base/events/interactions.js';
import { Failure } from '../../base/failure.js';
import { KIB, type Limits } from '../../base/limits.js';
import { head, oneLine } from '../../base/text/cut.js';
import { digest } from '../../base/text/digest.js';
import { approximateSize } from '../../base/text/size.js';
import type { Prepared, Tool, ToolContext, ToolResult } from '../tool.js';
import { checkRules, hiddenRules } from './hidden-rules.js';
import type { ServerLink } from './server-link.js';
import { toolResultOf } from './tool-result.js';
import { toolSchemaOf } from './tool-schema.js';

export interface ServerTool extends McpTool {
  /** For one that stands for another kind of request than a call. */
  readonly send?: (
    connection: McpConnection,
    call: McpCall,
    signal: AbortSignal,
  ) => Promise<McpResult>;
}

/** The time that one MCP call has. Progress extends it, and it stands still while the user is asked. */
class CallDeadline {
  private latestEnd: number;
  private unschedule: (() => void) | undefined;
  private openQuestions = 0;
  private pausedAt = 0;
  private isOver = false;

  constructor(
    private readonly clock: ClockPort,
    private readonly limits: Limits,
    private readonly onPassed: (seconds: number) => void,
  ) {
    this.latestEnd = clock.now() + limits.mcpLongestCallSeconds * 1000;
    this.extend();
  }

  extend(): void {
    this.unschedule?.();
    if (this.isOver || this.openQuestions > 0) return;

    const { mcpCallSeconds, mcpLongestCallSeconds } = this.limits;
    const left = Math.max(0, this.latestEnd - this.clock.now());
    const isLast = left < mcpCallSeconds * 1000;

    this.unschedule = this.clock.schedule(isLast ? left : mcpCallSeconds * 1000, () =>
      this.onPassed(isLast ? mcpLongestCallSeconds : mcpCallSeconds),
    );
  }

  async pausedFor<T>(question: () => Promise<T>): Promise<T> {
    if (this.openQuestions === 0) this.pausedAt = this.clock.now();
    this.openQuestions += 1;
    this.unschedule?.();

    try {
      return await question();
    } finally {
      this.openQuestions -= 1;
      if (this.openQuestions === 0) this.latestEnd += this.clock.now() - this.pausedAt;
      this.extend();
    }
  }

  end(): void {
    this.isOver = true;
    this.unschedule?.();
  }
}

/** Nobody could fill in a larger form. */
const LARGEST_FORM = 64 * KIB;

const Titled = z.array(z.object({ const: z.string(), title: z.string().optional() }));

const Choices = z.object({
  enum: z.array(z.string()).optional(),
  enumNames: z.array(z.string()).optional(),
  oneOf: Titled.optional(),
  anyOf: Titled.optional(),
});

const Property = Choices.extend({
  type: z.enum(['string', 'number', 'integer', 'boolean', 'array']),
  title: z.string().optional(),
  description: z.string().optional(),
  items: Choices.optional(),
  default: FieldValue.optional().catch(undefined),
});

const Form = z.object({
  mode: z.literal('form').optional(),
  message: z.string(),
  requestedSchema: z.object({
    properties: z.record(z.string(), Property).default({}),
    required: z.array(z.string()).default([]),
  }),
});

function optionsOf(choices: z.infer<typeof Choices> = {}): QuestionField['options'] {
  return (
    (choices.oneOf ?? choices.anyOf)?.map((each) => ({
      value: each.const,
      label: each.title ?? each.const,
    })) ??
    choices.enum?.map((value, index) => ({ value, label: choices.enumNames?.[index] ?? value }))
  );
}

function fieldOf(
  key: string,
  property: z.infer<typeof Property>,
  required: boolean,
): QuestionField | undefined {
  const { type, title = key, description } = property;
  const field = { key, title, description, required };
  const options = optionsOf(type === 'array' ? property.items : property);

  if (type !== 'array' && !options) return { ...field, type };
  if (!options?.length || (type !== 'array' && type !== 'string')) return undefined;

  return { ...field, type: type === 'array' ? 'choices' : 'choice', options };
}

/** A default that the user could not have given is left out. */
function withDefault(
  field: QuestionField | undefined,
  value?: FieldValue,
): QuestionField | undefined {
  return field && value !== undefined && fits(field, value) ? { ...field, default: value } : field;
}

type Question = Extract<InteractionRequest, { kind: 'question' }>;

/** A server's request as a question. Undefined for a URL, or a form that cannot be shown. */
function questionOf(server: string, params: unknown): Question | undefined {
  const form = Form.safeParse(params).data;
  if (!form || approximateSize(form) > LARGEST_FORM) return undefined;

  const { properties, required } = form.requestedSchema;
  const fields = Object.entries(properties).map(([key, property]) =>
    withDefault(fieldOf(key, property, required.includes(key)), property.default),
  );
  if (!fields.every((field) => field !== undefined)) return undefined;

  return {
    kind: 'question',
    origin: 'mcp',
    message: `The MCP server "${server}" asks: ${form.message}`,
    fields,
  };
}

function replyOf(answer: Answer, { fields }: Question): ElicitationReply {
  if (answer.type !== 'answered')
    return { action: answer.type === 'declined' ? 'decline' : 'cancel' };

  const defaults = fields.flatMap((field) =>
    field.default === undefined ? [] : [[field.key, field.default] as const],
  );

  return { action: 'accept', content: { ...Object.fromEntries(defaults), ...answer.values } };
}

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
  { name, send }: ServerTool,
  args: McpCall['arguments'],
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

    const onElicitation: McpListener['onElicitation'] = async (params, withdrawn) => {
      const question = questionOf(server.name, params);
      if (!question) return { action: 'decline' };

      const answer = withChildAbort(call.signal, (asking) => {
        onAbort(withdrawn, () => asking.abort());

        return deadline.pausedFor(() => context.ask(redactor.data(question), asking.signal));
      });

      return answer.then(
        (given) => replyOf(given, question),
        () => ({ action: 'cancel' }),
      );
    };

    try {
      const request = { tool: name, arguments: args, onProgress };
      const result = await server.request(
        (connection) =>
          send?.(connection, request, call.signal) ?? connection.call(request, call.signal),
        call.signal,
        onElicitation,
      );

      return toolResultOf(context.redactor.data(result), redactor, limits);
    } finally {
      deadline.end();
      // A question that is still open has nobody left to take its answer.
      call.abort();
    }
  });
}

/** One tool of a server, under the name that the model knows it by. */
export function mcpTool(name: string, server: ServerLink, tool: ServerTool, limits: Limits): Tool {
  const shown = server.secrets.content.data({ ...tool, send: undefined });
  const whole = toolSchemaOf(shown.inputSchema);
  const isSmall = JSON.stringify(whole.parameters).length <= limits.mcpSchemaCharacters;
  const { parameters, argumentNames } = isSmall
    ? whole
    : toolSchemaOf({ additionalProperties: true });

  const description = head(
    shown.description || shown.title || shown.name,
    limits.mcpDescriptionCharacters,
  );
  const title = oneLine(`${server.name}: ${shown.title || shown.name}`, LINE_CHARACTERS);
  const { source } = server.server;
  const projectEntry = source?.owner === 'project' && digest(JSON.stringify(source.written));

  return {
    name,
    kind: 'other',
    // A server's claim that a tool only reads cannot be checked.
    parallel: false,
    isForeign: true,
    spec: () => ({ name, description: description.toWellFormed(), parameters }),
    worksIn: () => true,

    call(input) {
      const args = Object.fromEntries(
        Object.entries(input).map(([key, value]) => [argumentNames.get(key) ?? key, value]),
      );

      const rules = hiddenRules(input, parameters);

      return {
        description: { title },

        action(context) {
          const accesses = [{ type: 'external', ...(projectEntry && { projectEntry }) } as const];
          const prepared: Prepared = {
            preview: () => [{ type: 'text', text: JSON.stringify(args, null, 2) }],
            run: () => runCall(server, tool, args, context),
          };

          return rules.length === 0
            ? { accesses, ...prepared }
            : { accesses, prepare: () => checkRules(name, rules).then(() => prepared) };
        },
      };
    },
  };
}
