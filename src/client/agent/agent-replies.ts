import type { AgentRequestMethod } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';

const Named = z.object({ sessionId: z.string().min(1) });

/** What the client cannot do without in each reply. The SDK checks only an agent's own requests. */
const ESSENTIALS: Partial<Record<AgentRequestMethod, z.ZodType>> = {
  initialize: z.object({
    authMethods: z.array(z.object({ id: z.string(), name: z.string() })).nullish(),
  }),
  'session/new': Named,
  'session/list': z.object({ sessions: z.array(Named.extend({ title: z.string().nullish() })) }),
  'session/prompt': z.object({ stopReason: z.string() }),
};

/** The part of a reply that is missing or malformed, if any is. */
export function flawIn(method: AgentRequestMethod, reply: unknown): string | undefined {
  const issue = ESSENTIALS[method]?.safeParse(reply).error?.issues[0];

  return issue && (issue.path.join('.') || 'result');
}
