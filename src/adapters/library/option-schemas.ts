import * as z from 'zod';
import { BUILT_IN_TOOL_NAMES } from '../../domain/agent/built-in-tools.js';
import { ToolKind } from '../../domain/base/events/cards.js';
import { ContentPart } from '../../domain/base/events/messages.js';
import { CustomPrompt, Mode } from '../../domain/base/events/values.js';
import { Failure } from '../../domain/base/failure.js';
import { isObject } from '../../domain/base/text/json.js';
import { nearestName } from '../../domain/base/text/nearest-name.js';
import { LimitEntries, ModelName, Permissions } from '../../domain/runtime/configuration-schema.js';
import type { BerthOptions, OpenOptions, PromptOptions, ServeOptions } from './api.js';
import type { InputSchema } from './extensions.js';
import type { Ports } from './ports.js';

// Each `error` completes the sentence "<option> …". None quotes the value, which might be a key.

/** A strict schema refuses an option that it lacks, so the compiler checks that it has them all. */
type ShapeOf<Options> = Record<keyof Options, z.ZodType>;

function memberOf(value: unknown, name: string): unknown {
  return Reflect.get(Object(value), name);
}

function hasMethod(value: unknown, name: string): boolean {
  return typeof memberOf(value, name) === 'function';
}

function withMethods(...names: string[]): z.ZodType {
  return z.unknown().superRefine((value, context) => {
    const missing = names.filter((name) => !hasMethod(value, name));

    if (missing.length > 0) context.addIssue(`must be an object with ${missing.join('(), ')}()`);
  });
}

function isStream(value: unknown, ...anyOf: string[]): boolean {
  return anyOf.some((name) => hasMethod(value, name));
}

function uniquelyNamed<Item extends { name: string }>(item: z.ZodType<Item>): z.ZodType {
  return z.array(item).superRefine((items, context) => {
    const names = items.map(({ name }) => name);
    const repeated = names.find((name, index) => names.indexOf(name) !== index);

    if (repeated !== undefined) context.addIssue(`has two entries named ${repeated}`);
  });
}

const Callback = z.custom((value) => typeof value === 'function', { error: 'must be a function' });
const Filled = z.string().min(1, { error: 'must not be empty' });
const Texts = z.record(z.string(), z.string());
const Signal = withMethods('addEventListener', 'throwIfAborted');
const Name = z
  .string()
  .regex(/^[\w-]{1,64}$/, { error: 'must be 1 to 64 letters, digits, _ or -' });

const PortsSchema = z
  .strictObject({
    model: withMethods('choices', 'describe', 'inspect', 'stream'),
    files: withMethods('read', 'write'),
    disk: withMethods(
      'kindOf',
      'realPath',
      'list',
      'readDocument',
      'readSaved',
      'readImage',
      'remove',
      'walk',
      'search',
    ),
    terminal: withMethods('start'),
    web: withMethods('get'),
    mcp: withMethods('connection'),
    store: withMethods('create', 'open', 'read', 'list', 'delete'),
    grants: withMethods('list', 'add', 'remove'),
    configuration: withMethods('load'),
    logger: withMethods('log'),
    clock: withMethods('now', 'today', 'schedule', 'yield'),
    ids: withMethods('next'),
  } satisfies ShapeOf<Ports>)
  .partial();

export function isInputSchema(value: unknown): value is InputSchema {
  const standard = memberOf(value, '~standard');

  return hasMethod(standard, 'validate') && hasMethod(memberOf(standard, 'jsonSchema'), 'input');
}

export const ToolSchema = z.object({
  name: Name,
  description: Filled,
  input: z.custom(isInputSchema, {
    error: 'must be a schema such as z.object({ … }), from zod 4.2 or later',
  }),
  kind: ToolKind.optional(),
  parallel: z.boolean().optional(),
  title: Callback.optional(),
  access: Callback.optional(),
  run: Callback,
});

const CommandSchema = z
  .object({
    name: Name,
    description: Filled,
    hint: z.string().optional(),
    run: Callback.optional(),
    expand: Callback.optional(),
  })
  .refine(
    (command) => 'run' in command !== 'expand' in command && (command.run ?? command.expand),
    {
      error: 'must have either run() or expand()',
    },
  );

export const BerthSchema = z
  .strictObject({
    model: ModelName,
    environment: z.custom((value) => typeof value === 'object' && value !== null, {
      error: 'must be an object of variables',
    }),
    ports: PortsSchema,
    tools: uniquelyNamed(ToolSchema),
    commands: uniquelyNamed(CommandSchema),
    policy: Callback,
    permissions: Permissions.strict(),
    limits: LimitEntries.strict(),
  } satisfies ShapeOf<BerthOptions>)
  .partial();

const McpServerSchema = z.discriminatedUnion('transport', [
  z.object({
    name: Filled,
    transport: z.literal('stdio'),
    command: Filled,
    args: z.array(z.string()),
    env: Texts,
  }),
  z.object({ name: Filled, transport: z.enum(['http', 'sse']), url: Filled, headers: Texts }),
]);

export const OpenSchema = z
  .strictObject({
    sessionId: Filled,
    fork: z.strictObject({ sessionId: Filled, cursorId: Filled.optional() }),
    mode: Mode,
    model: ModelName,
    systemPrompt: z.union([z.string(), CustomPrompt], {
      error: 'must be a string, or { mode: "append" or "override", text }',
    }),
    additionalDirectories: z.array(Filled),
    mcpServers: z.array(McpServerSchema),
    builtInTools: z.array(z.enum(BUILT_IN_TOOL_NAMES)),
    tools: uniquelyNamed(ToolSchema),
    ignoreProject: z.boolean(),
    ports: PortsSchema,
    signal: Signal,
    onPermission: Callback,
    onQuestion: Callback,
    onEvent: Callback,
  } satisfies ShapeOf<Omit<OpenOptions, 'cwd'>>)
  .partial()
  .extend({ cwd: Filled })
  .refine(({ sessionId, fork }) => sessionId === undefined || fork === undefined, {
    path: ['fork'],
    error: 'makes a new session, so leave out sessionId',
  });

export const ServeSchema = z.strictObject({
  input: z.custom((value) => isStream(value, 'pause', 'getReader'), {
    error: 'must be a readable stream',
  }),
  output: z.custom((value) => isStream(value, 'write', 'getWriter'), {
    error: 'must be a writable stream',
  }),
  ports: PortsSchema.optional(),
  protocol: z.literal([1, 2]).optional(),
  signal: Signal.optional(),
} satisfies ShapeOf<ServeOptions>);

export const ListSchema = z
  .strictObject({ cwd: Filled, cursor: z.string(), ports: PortsSchema })
  .partial();

export const SettingSchema = z.object({ name: Filled, value: Filled });

export const StoredSessionSchema = z.strictObject({
  sessionId: z.string(),
  ports: PortsSchema.optional(),
});

const WHOLE = { error: 'must be a whole number above 0' };
const POSITIVE = { error: 'must be a number above 0' };

const BudgetSchema = z
  .strictObject({
    tokens: z.int(WHOLE).positive(WHOLE),
    usd: z.number(POSITIVE).positive(POSITIVE),
  })
  .partial()
  .refine(({ tokens, usd }) => (tokens ?? usd) !== undefined, {
    error: 'must have tokens, usd or both',
  });

/** An older zod's schema is an object too, but none of JSON Schema. */
function isOutputSchema(value: unknown): boolean {
  return isInputSchema(value) || (isObject(value) && !('~standard' in value));
}

export const PromptSchema = z.strictObject({
  prompt: z.union([z.string(), z.array(ContentPart)], {
    error: 'must be a string, or a list of text and image parts',
  }),
  literal: z.boolean().optional(),
  budget: BudgetSchema.optional(),
  output: z
    .custom(isOutputSchema, { error: 'must be a JSON Schema, or a schema from zod 4.2 or later' })
    .optional(),
  signal: Signal.optional(),
} satisfies ShapeOf<PromptOptions & { prompt: unknown }>);

/** What a tool's `access` returns. A mistake there must not let the call through. */
export const Accesses = z.array(
  z.discriminatedUnion('type', [
    z.object({ type: z.enum(['read', 'edit']), path: z.string() }),
    z.object({ type: z.literal('command'), command: z.string() }),
    z.object({ type: z.literal('fetch'), url: z.string() }),
    z.object({ type: z.enum(['external', 'internal']) }),
  ]),
);

function wordsFor(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === undefined) return 'is missing';

      return `must be ${/^[aeiou]/.test(issue.expected) ? 'an' : 'a'} ${issue.expected}`;
    case 'invalid_value':
      return `must be one of ${issue.values.map(String).join(', ')}`;
    case 'invalid_union':
      return 'options' in issue && Array.isArray(issue.options)
        ? `must be one of ${issue.options.join(', ')}`
        : 'is not valid';
    case 'unrecognized_keys': {
      const [key = ''] = issue.keys;
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];

      return `has no ${JSON.stringify(key)}. The nearest name is "${nearestName(key, known)}"`;
    }
    default:
      return 'is not valid';
  }
}

/** Throws `invalid_input` for the first mistake in what was passed to the function `caller`. */
export function checkOptions(caller: string, schema: z.ZodType, options: unknown): void {
  const issues = schema.safeParse(options, { error: wordsFor }).error?.issues ?? [];

  // A mistyped name also leaves its option missing, and is the more telling of the two.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return;

  const subject = z.core.toDotPath(issue.path) || 'its argument';

  throw new Failure('invalid_input', `${caller}: ${subject} ${issue.message.replace(/\.$/, '')}.`);
}
