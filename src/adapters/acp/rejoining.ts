// What `--connect` says to carry on after a lost connection. No other client does.
import * as z from 'zod';
import { Failure } from '../../domain/base/failure.js';
import { objectOf } from '../../domain/base/text/json.js';
import type { Place } from '../../domain/view/catch-up.js';

/** Answered as the prompt that it names would have been. */
export const FOLLOW_METHOD = '_berth/follow';

export interface FollowRequest {
  readonly sessionId: string;
  readonly inputId: string;
}

function inputId(): z.ZodString {
  return z.string().regex(/^input_[\w-]{1,80}$/);
}

function fromMeta<T>(meta: unknown, key: string, schema: () => z.ZodType<T>): T | undefined {
  const given = objectOf(meta)[key];
  if (given === undefined) return undefined;

  const { data } = schema().safeParse(given);
  if (data !== undefined) return data;

  throw new Failure(
    'invalid_input',
    `_meta["${key}"] has a mistake. Use the same Berth at both ends.`,
  );
}

export function placeIn(meta: unknown): Place | undefined {
  return fromMeta(meta, 'berth/place', () =>
    z.object({
      seq: z.int().min(0).optional(),
      inputIds: z.array(inputId()),
      wantsStop: z.boolean(),
    }),
  );
}

export function inputIdIn(meta: unknown): string | undefined {
  return fromMeta(meta, 'berth/input', inputId);
}

export function parseFollow(params: unknown): FollowRequest {
  return z.object({ sessionId: z.string(), inputId: inputId() }).parse(params);
}
