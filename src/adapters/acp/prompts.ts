import * as z from 'zod';
import type { PromptPart } from '../../domain/base/events/messages.js';
import type { Outcome } from '../../domain/base/events/values.js';
import { Failure } from '../../domain/base/failure.js';
import { isTooDeep, objectOf } from '../../domain/base/text/json.js';
import type { Steering } from '../../domain/view/attachment.js';
import type { Terms } from '../../ports/runtime.js';

/** `%PDF-` as base64. */
const PDF_START = 'JVBERi';

type Resource = { readonly uri: string; readonly mimeType?: string | null } & (
  | { readonly text: string }
  | { readonly blob: string }
);

/** The blocks that Berth takes, which are the same in both versions. */
type Block =
  | { readonly type: 'text'; readonly text: string }
  | {
      readonly type: 'image';
      readonly mimeType: string;
      readonly data: string;
      readonly uri?: string | null;
    }
  | { readonly type: 'resource_link'; readonly uri: string; readonly name: string }
  | { readonly type: 'resource'; readonly resource: Resource };

/** A block that has passed its version's schema, so that its type tells its fields. */
export interface AnyBlock {
  readonly type: string;
}

export function isBlock(block: AnyBlock): block is Block {
  return ['text', 'image', 'resource_link', 'resource'].includes(block.type);
}

export function toPromptParts(blocks: readonly AnyBlock[]): readonly PromptPart[] {
  return blocks.map(toPromptPart);
}

function toPromptPart(block: AnyBlock): PromptPart {
  if (!isBlock(block)) {
    const kind = block.type === 'audio' ? 'audio' : `a block of type ${JSON.stringify(block.type)}`;

    throw new Failure('invalid_input', `Berth cannot take ${kind}. Send the prompt as text.`);
  }

  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text };
    case 'image':
      return {
        type: 'image',
        mimeType: block.mimeType,
        data: block.data,
        uri: block.uri ?? undefined,
      };
    case 'resource_link':
      return { type: 'link', uri: block.uri, name: block.name };
    case 'resource':
      return fromResource(block.resource);
  }
}

function fromResource(resource: Resource): PromptPart {
  const { uri, mimeType } = resource;

  if ('text' in resource) return { type: 'mention', uri, text: resource.text };

  if (mimeType?.startsWith('image/') && !mimeType.includes('svg')) {
    return { type: 'image', mimeType, data: resource.blob, uri };
  }

  if (mimeType === 'application/pdf' || resource.blob.startsWith(PDF_START)) {
    return { type: 'link', uri, name: uri, pdf: resource.blob };
  }

  const text = decodeText(resource.blob);
  if (text !== undefined) return { type: 'mention', uri, text };

  return { type: 'link', uri, name: uri, note: 'It holds binary data, which was not read.' };
}

function decodeText(base64: string): string | undefined {
  const bytes = Buffer.from(base64, 'base64');
  if (bytes.includes(0)) return undefined;

  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** What a prompt's `_meta` says of its budget and its output schema. Undefined if nothing. */
export function toTerms(meta: unknown): Terms | undefined {
  const { 'berth/budget': budget, 'berth/outputSchema': outputSchema } = objectOf(meta);
  if (budget === undefined && outputSchema === undefined) return undefined;

  const amounts = z
    .strictObject({ tokens: z.int().positive().optional(), usd: z.number().positive().optional() })
    .refine(({ tokens, usd }) => (tokens ?? usd) !== undefined)
    .optional()
    .safeParse(budget);

  if (!amounts.success) {
    throw new Failure(
      'invalid_input',
      '_meta["berth/budget"] must have "tokens", "usd" or both, each above 0, and nothing else.',
    );
  }

  if (isTooDeep(outputSchema)) {
    throw new Failure('invalid_input', '_meta["berth/outputSchema"] is nested too deeply.');
  }

  return { budget: amounts.data, outputSchema };
}

/** The value that a turn ended with, for the message that tells of that end. */
export function toOutput(end: Outcome): { _meta?: { 'berth/output': string } } {
  return 'output' in end && end.output !== undefined
    ? { _meta: { 'berth/output': end.output } }
    : {};
}

export const STEERING_METHOD = '_session/steering';

export interface SteeringRequest {
  readonly sessionId: string;
  readonly prompt: readonly Block[];
  readonly onlyIfRunning: boolean;
  readonly _meta?: unknown;
}

export interface SteeringResponse {
  readonly outcome: 'injected' | 'startedNewTurn' | 'promptRequired';
  readonly reason?: 'noRunningTurn';
}

export const STEERING_RESPONSES: Readonly<Record<Steering, SteeringResponse>> = {
  injected: { outcome: 'injected' },
  started: { outcome: 'startedNewTurn' },
  not_running: { outcome: 'promptRequired', reason: 'noRunningTurn' },
};

/** The SDK does not export its schemas. These are built on use, to keep them out of start-up. */
export function parseSteering(params: unknown): SteeringRequest {
  const uri = z.string();
  const mimeType = z.string().nullish();

  const block = z.discriminatedUnion('type', [
    z.object({ type: z.literal('text'), text: z.string() }),
    z.object({
      type: z.literal('image'),
      mimeType: z.string(),
      data: z.string(),
      uri: uri.nullish(),
    }),
    z.object({ type: z.literal('resource_link'), uri, name: z.string() }),
    z.object({
      type: z.literal('resource'),
      resource: z.union([
        z.object({ uri, mimeType, text: z.string() }),
        z.object({ uri, mimeType, blob: z.string() }),
      ]),
    }),
  ]);

  const { sessionId, prompt, _meta } = z
    .object({ sessionId: z.string(), prompt: z.array(block), _meta: z.unknown().optional() })
    .parse(params);

  const wantsPrompt = z.object({
    steering: z.object({ idleBehavior: z.literal('promptRequired') }),
  });

  return { sessionId, prompt, _meta, onlyIfRunning: wantsPrompt.safeParse(_meta).success };
}
