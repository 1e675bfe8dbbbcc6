import * as z from 'zod';
import { Card, Display } from './cards.js';
import { Mode } from './values.js';

export const PermissionOption = z.object({
  id: z.string(),
  label: z.string(),
  kind: z.enum(['allow_once', 'allow_always', 'reject_once', 'reject_always']),
});
export type PermissionOption = z.infer<typeof PermissionOption>;

export const FieldValue = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]);
export type FieldValue = z.infer<typeof FieldValue>;

export const QuestionField = z.object({
  key: z.string(),
  title: z.string(),
  description: z.string().optional(),
  type: z.enum(['choice', 'choices', 'boolean', 'string', 'number', 'integer']),
  options: z.array(z.object({ value: z.string(), label: z.string() })).optional(),
  required: z.boolean(),
  /** What the asker takes if the field is left empty. */
  default: FieldValue.optional(),
});
export type QuestionField = z.infer<typeof QuestionField>;

/** In an open question, any words count as a choice. */
export function fits(field: QuestionField, value: FieldValue, isOpen = false): boolean {
  const isOffered = (text: string): boolean =>
    isOpen || (field.options?.some((option) => option.value === text) ?? false);

  switch (field.type) {
    case 'choice':
      return typeof value === 'string' && isOffered(value);
    case 'choices':
      return Array.isArray(value) && value.every(isOffered);
    case 'integer':
      return Number.isInteger(value);
    default:
      return typeof value === field.type;
  }
}

/** The allow rules, or the mode, with which a request would not have been needed. */
export const Allowance = z.union([
  z.object({ rules: z.array(z.string()) }),
  z.object({ mode: Mode }),
]);
export type Allowance = z.infer<typeof Allowance>;

export const InteractionRequest = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('permission'),
    preview: z.array(Display),
    options: z.array(PermissionOption),
    allowance: Allowance.optional(),
  }),
  z.object({
    kind: z.literal('question'),
    origin: z.enum(['agent', 'mcp']),
    message: z.string(),
    fields: z.array(QuestionField),
  }),

  /** A kind that only some editors, or none, can put to the user. */
  z.object({ kind: z.literal('other'), name: z.string() }),
]);
export type InteractionRequest = z.infer<typeof InteractionRequest>;

export const Interaction = z.object({
  id: z.string(),
  card: Card,
  request: InteractionRequest,
  /** How far the call had come, if it had begun. What a call started can ask after its end. */
  stage: z.enum(['running', 'ended']).optional(),
});
export type Interaction = z.infer<typeof Interaction>;

export const Answer = z.discriminatedUnion('type', [
  z.object({ type: z.literal('selected'), optionId: z.string(), reason: z.string().optional() }),
  z.object({ type: z.literal('answered'), values: z.record(z.string(), FieldValue) }),

  /** With `unattended`, there was nobody to ask. */
  z.object({ type: z.literal('declined'), unattended: z.boolean().optional() }),

  /** The dialog was dismissed, failed or could not be shown. */
  z.object({ type: z.literal('cancelled') }),
]);
export type Answer = z.infer<typeof Answer>;

export function isUnattended(answer: Answer): boolean {
  return answer.type === 'declined' && answer.unattended === true;
}
