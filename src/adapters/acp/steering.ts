import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import type { Admission } from '../../ports/runtime.js';

export const STEERING_METHOD = '_session/steering';

export interface SteeringRequest {
  readonly sessionId: string;
  readonly prompt: readonly ContentBlock[];
  readonly onlyIfRunning: boolean;
}

export interface SteeringResponse {
  readonly outcome: 'injected' | 'startedNewTurn' | 'promptRequired';
  readonly reason?: 'noRunningTurn';
}

export const STEERING_RESPONSES: Readonly<Record<Admission, SteeringResponse>> = {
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
    z.object({ type: z.literal('image'), mimeType: z.string(), data: z.string() }),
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

  return { sessionId, prompt, onlyIfRunning: wantsPrompt.safeParse(_meta).success };
}
