// Each `error` completes the sentence "<key> …". None quotes the value, which might be a key.
import * as z from 'zod';
import { messageOf } from '../../../domain/failure.js';
import { DEFAULT_LIMITS } from '../../../domain/limits/index.js';
import { KIB } from '../../../domain/limits/units.js';
import { parseRule } from '../../../domain/permissions/rule.js';
import { MODEL_NAME, PROVIDER_ID } from '../../../domain/setup/model-name.js';
import { PROVIDER_APIS } from '../../../ports/configuration.js';
import { httpUrl, URL_ADVICE } from './base-url.js';

const Url = z
  .string()
  .refine((text) => httpUrl(text) !== undefined, { error: `must be ${URL_ADVICE}` })
  .overwrite((text) => httpUrl(text) ?? text);

const Count = z.int().positive({ error: 'must be at least 1' });
const Price = z.number().nonnegative({ error: 'must not be negative' });
const Texts = z.record(z.string(), z.string());

const Rules = z.array(
  z.string().superRefine((rule, context) => {
    try {
      parseRule(rule);
    } catch (error) {
      context.addIssue({ code: 'custom', message: `is wrong. ${messageOf(error)}` });
    }
  }),
);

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
    apiKeyEnv: z
      .string()
      .regex(/^[A-Za-z_]\w*$/, { error: 'must be the name of a variable, not the key itself' })
      .describe('The environment variable that holds its key.'),
    models: z.record(z.string().min(1), ModelEntry).describe('The models to offer, by id.'),
  })
  .partial();
export type ProviderEntry = z.infer<typeof ProviderEntry>;

const McpEntry = z
  .object({
    type: z.enum(['stdio', 'http', 'streamable-http', 'sse']),
    command: z.string().min(1, { error: 'must name a program' }).describe('A program to start.'),
    args: z.array(z.string()),
    env: Texts,
    url: Url.describe('The address of a server that is running.'),
    headers: Texts,
    disabled: z.boolean(),
  })
  .partial()
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), {
    error: 'must have either "command" or "url"',
  })
  .refine(({ type, url }) => type === undefined || (type === 'stdio') === (url === undefined), {
    error: 'must be "stdio" with a command, and "http" or "sse" with a url',
    path: ['type'],
  });
export type McpEntry = z.infer<typeof McpEntry>;

/** With less, no message would get through, not even one that says why. */
const LEAST_LIMITS: Readonly<Record<string, number>> = {
  messageBytes: KIB,
  updateQueueBytes: 64 * KIB,
  hostFrameBytes: 64 * KIB,
  hostOpenRequests: 8,
  hostIdleSeconds: 1,
};

function limitSchema(name: string, byDefault: number): z.ZodNumber {
  const isWhole = Number.isInteger(byDefault) && !name.endsWith('Seconds');
  const number = isWhole ? z.int() : z.number();
  const least = LEAST_LIMITS[name];

  if (least !== undefined) return number.min(least, { error: `must be at least ${least}` });

  return /Retries$|WaitSeconds$|DelaySeconds$/.test(name)
    ? number.nonnegative({ error: 'must not be negative' })
    : number.positive({ error: 'must be more than 0' });
}

const LimitEntries = z.object(
  Object.fromEntries(
    Object.entries(DEFAULT_LIMITS).map(([name, byDefault]) => [
      name,
      limitSchema(name, byDefault).meta({ default: byDefault }).optional(),
    ]),
  ),
);

const ProviderId = z.string().regex(PROVIDER_ID, {
  error: 'must be named with letters, digits, ".", "_" and "-", and not "builtin"',
});

export const UserFile = z
  .object({
    $schema: z.string(),
    model: z
      .string()
      .trim()
      .regex(MODEL_NAME, { error: 'must be "provider/model", such as "ollama/qwen3"' })
      .describe('The model of new sessions, as provider/model.'),
    providers: z.record(ProviderId, ProviderEntry).describe('New providers, and changed presets.'),
    permissions: z
      .object({ allow: Rules, deny: Rules })
      .partial()
      .describe('Rules of the form tool or tool(pattern). Deny beats allow.'),
    mcpServers: z.record(z.string().min(1), McpEntry).describe('MCP servers for every session.'),
    limits: LimitEntries,
  })
  .partial();
export type UserFile = z.infer<typeof UserFile>;

/** A repository can only take rights away. */
export const ProjectFile = z
  .object({ $schema: z.string(), permissions: z.object({ deny: Rules }).partial() })
  .partial();

/** What docs/config.schema.json holds. Unknown keys are refused there, so editors point them out. */
export function publishedSchema(): unknown {
  return {
    title: 'Berth configuration',
    allowComments: true,
    allowTrailingCommas: true,
    ...z.toJSONSchema(UserFile, { target: 'draft-7' }),
  };
}
