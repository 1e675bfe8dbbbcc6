// Each `error` completes the sentence "<key> …". None quotes the value, which might be a key.
import * as z from 'zod';
import { Mode } from '../../../domain/base/events/values.js';
import { objectOf, stringOf } from '../../../domain/base/text/json.js';
import {
  LimitEntries,
  ModelName,
  Permissions,
  Rules,
} from '../../../domain/runtime/configuration-schema.js';
import { PROVIDER_ID } from '../../../domain/setup/model-name.js';
import { PROVIDER_APIS } from '../../../ports/configuration.js';
import { httpUrl, URL_ADVICE } from './base-url.js';
import type { KeyPath, Mistake } from './json-document.js';

const KINDS: Readonly<Record<string, string>> = {
  string: 'text in double quotes',
  number: 'a number in plain digits',
  int: 'a whole number',
  boolean: 'true or false, without quotes',
  array: 'a list in [ ]',
  object: 'an object in { }',
  record: 'an object in { }',
};

function problemOf(issue: z.core.$ZodIssue): string {
  if (issue.code === 'invalid_type') return `must be ${KINDS[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') {
    return `must be one of ${issue.values.map(String).join(', ')}`;
  }
  if (issue.code === 'too_big') return 'is too large';

  return (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined) ?? issue.message;
}

export function mistakeIn({ issues: [issue] }: z.ZodError): Mistake {
  return { path: issue?.path ?? [], problem: issue ? problemOf(issue) : 'is not valid' };
}

/** Not `128.000`, whose point may group thousands. */
const QUOTED_NUMBER = /^(?![1-9]\d{0,2}\.\d{3}$)-?\d+(?:\.\d+)?$/;

/** Where a number is wanted, and something else was given. */
function numberPaths(issues: readonly z.core.$ZodIssue[]): KeyPath[] {
  return issues.flatMap((issue) => {
    if (issue.code === 'invalid_union') {
      return numberPaths(issue.errors.flat()).map((path) => [...issue.path, ...path]);
    }

    return issue.code === 'invalid_type' && issue.expected === 'number' ? [issue.path] : [];
  });
}

/** Takes a number in quotes for that number, and changes `value` to say so. */
export function validate<Value>(
  schema: z.ZodType<Value>,
  value: unknown,
): z.ZodSafeParseResult<Value> {
  const result = schema.safeParse(value);
  if (result.success) return result;

  for (const path of numberPaths(result.error.issues).map((keys) => keys.map(String))) {
    const key = path.pop() ?? '';
    const holder = path.reduce((outer, name) => objectOf(outer[name]), objectOf(value));
    const text = stringOf(holder[key]).trim();

    if (QUOTED_NUMBER.test(text)) Reflect.set(holder, key, Number(text));
  }

  return schema.safeParse(value);
}

const Url = z
  .string()
  .refine((text) => httpUrl(text) !== undefined, { error: `must be ${URL_ADVICE}` })
  .overwrite((text) => httpUrl(text) ?? text);

const Count = z.int().positive({ error: 'must be at least 1' });
const Price = z.number().nonnegative({ error: 'must not be negative' });
const VariableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, { error: 'must be the name of a variable, not the key itself' });
const Texts = z.record(z.string(), z.string());

const ModelEntry = z
  .object({
    contextWindow: Count.describe('Tokens that the model can hold.'),
    maxOutputTokens: Count.describe('Tokens in one reply.'),
    images: z.boolean().describe('Whether it takes images.'),
    reasoning: z.boolean().describe('Whether it takes a reasoning effort.'),
    prices: z
      .object({ input: Price, output: Price, cacheRead: Price, cacheWrite: Price })
      .partial({ cacheRead: true, cacheWrite: true })
      .describe('US dollars for a million tokens.'),
  })
  .partial();

const ProviderEntry = z
  .object({
    api: z.enum(PROVIDER_APIS).describe("Its protocol. By default the preset's, else openai-chat."),
    baseUrl: Url.describe('Its address: without /v1 for the anthropic API, else with the version.'),
    apiKeyEnv: VariableName.describe('The environment variable that holds its key.'),
    apiKeyCommand: z
      .string()
      .regex(/^[^\0]*$/, { error: 'must not hold a null character' })
      .regex(/\S/, { error: 'must be a line of shell that prints the key' })
      .describe('A line of shell that prints its key or token. It beats any other key.'),
    keyHeader: z
      .string()
      .regex(/^[\w-]+$/, { error: 'must be the name of a header, such as authorization' })
      .describe(
        "The header for its key, if not the API's own. authorization sends a bearer token.",
      ),
    headers: Texts.describe('Headers for each request. ${NAME} is the value of that variable.'),
    models: z.record(z.string().min(1), ModelEntry).describe('The models to offer, by id.'),
  })
  .partial();
export type ProviderEntry = z.infer<typeof ProviderEntry>;

const Scalar = z.union([z.string(), z.number(), z.boolean()], {
  error: 'must be text or a number',
});
const Settings = z.record(z.string(), Scalar.nullable());
const Scopes = z.union([z.string(), z.array(z.string())], { error: 'must be a list of text' });

const OAuthEntry = z
  .looseObject({
    clientId: z.string(),
    clientSecret: z.string(),
    scopes: Scopes,
    scope: Scopes,
    callbackPort: Count.max(65_535),
  })
  .partial();

/** Under Berth's own names. Those of other agents are in `server-entries.ts`. */
export const McpEntry = z
  .looseObject({
    type: z.string().describe('stdio, http or sse.'),
    command: z
      .union([z.string(), z.array(Scalar)], { error: 'must name a program' })
      .describe('A program to start.'),
    args: z.array(Scalar),
    env: Settings,
    cwd: z.string().describe("The folder to start it in. By default, the session's."),
    url: z.string().describe('The address of a server that is running.'),
    headers: Settings,
    oauth: z
      .union([OAuthEntry, z.boolean()], {
        error: 'must have text as clientId, clientSecret and scopes, and a port as callbackPort',
      })
      .describe('For a server whose clients are registered in advance.'),
    disabled: z.boolean(),
  })
  .partial();

export const HookEntry = z.strictObject({
  on: z.enum(['before_tool', 'after_edit', 'turn_end']),
  match: z
    .string()
    .describe('A permission rule for before_tool, and a glob for the others.')
    .optional(),
  run: z
    .string()
    .regex(/^[^\0]*$/, { error: 'must not hold a null character' })
    .regex(/\S/, { error: 'must be a line of shell' })
    .describe('A line of shell. It gets BERTH_TOOL, BERTH_FILE and BERTH_INPUT as variables.'),
});

const ProviderId = z.string().regex(PROVIDER_ID, {
  error: 'must be named with letters, digits, ".", "_" and "-", and not "builtin"',
});

export const UserFile = z
  .object({
    $schema: z.string(),
    model: ModelName,
    mode: Mode.describe('The mode of new sessions.'),
    providers: z.record(ProviderId, ProviderEntry).describe('New providers, and changed presets.'),
    permissions: Permissions,
    mcpServers: z.record(z.string().min(1), McpEntry).describe('MCP servers for every session.'),
    commandEnv: z
      .array(VariableName)
      .describe('Variables that commands get although they hold a provider key.'),
    hooks: z.array(HookEntry).describe('Commands to run at these moments, in every session.'),
    limits: LimitEntries,
    store: z
      .string()
      .regex(/^\s*(?:postgres(?:ql)?:\/\/|$)/i, { error: 'must be a postgres:// address' })
      .describe('The PostgreSQL database that holds the sessions. By default they are files.'),
  })
  .partial();
export type UserFile = z.infer<typeof UserFile>;

/** A repository can only take rights away, and offer hooks for the user to trust. */
export const ProjectFile = z
  .object({
    $schema: z.string(),
    permissions: z.object({ ask: Rules, deny: Rules }).partial(),
    hooks: z.unknown(),
  })
  .partial();
export type ProjectRules = Readonly<Record<'ask' | 'deny', readonly string[]>>;
