// What the configuration file and the library's options have in common.
import * as z from 'zod';
import { messageOf } from '../base/failure.js';
import { DEFAULT_LIMITS, KIB } from '../base/limits.js';
import { parseRule } from '../permissions/rule.js';
import { MODEL_NAME } from '../setup/model-name.js';

export const ModelName = z
  .string()
  .trim()
  .regex(MODEL_NAME, { error: 'must be "provider/model", such as "ollama/qwen3"' })
  .describe('The model of new sessions, as provider/model.');

export const Rules = z.array(
  z.string().superRefine((rule, context) => {
    try {
      parseRule(rule);
    } catch (error) {
      context.addIssue({ code: 'custom', message: `is wrong. ${messageOf(error)}` });
    }
  }),
);

export const Permissions = z
  .object({ allow: Rules, ask: Rules, deny: Rules })
  .partial()
  .describe('Rules of the form tool or tool(pattern). Deny beats ask, which beats allow.');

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

export const LimitEntries = z.object(
  Object.fromEntries(
    Object.entries(DEFAULT_LIMITS).map(([name, byDefault]) => [
      name,
      limitSchema(name, byDefault).meta({ default: byDefault }).optional(),
    ]),
  ),
);
