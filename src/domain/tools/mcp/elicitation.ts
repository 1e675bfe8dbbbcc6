import * as z from 'zod';
import type { ElicitationReply } from '../../../ports/mcp.js';
import type { Answer, InteractionRequest, QuestionField } from '../../base/events/interactions.js';
import { KIB } from '../../base/limits.js';
import { approximateSize } from '../../base/text/size.js';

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

/** A server's request as a question. Undefined for a URL, or a form that cannot be shown. */
export function questionOf(server: string, params: unknown): InteractionRequest | undefined {
  const form = Form.safeParse(params).data;
  if (!form || approximateSize(form) > LARGEST_FORM) return undefined;

  const { properties, required } = form.requestedSchema;
  const fields = Object.entries(properties).map(([key, property]) =>
    fieldOf(key, property, required.includes(key)),
  );
  if (!fields.every((field) => field !== undefined)) return undefined;

  return {
    kind: 'question',
    origin: 'mcp',
    message: `The MCP server "${server}" asks: ${form.message}`,
    fields,
  };
}

export function replyOf(answer: Answer): ElicitationReply {
  if (answer.type === 'answered') return { action: 'accept', content: answer.values };

  return { action: answer.type === 'declined' ? 'decline' : 'cancel' };
}
