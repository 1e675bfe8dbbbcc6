import type { AgentContext } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import type { ExitStatus } from '../../domain/base/events/cards.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';

const REASON_CHARACTERS = 500;

const Exit = z
  .object({ exitCode: z.number().nullish(), signal: z.string().nullish() })
  .transform(({ exitCode, signal }): ExitStatus => ({
    code: exitCode ?? null,
    signal: signal ?? null,
  }));

const Snapshot = z.object({
  output: z.string(),
  truncated: z.boolean().nullish(),
  exitStatus: Exit.nullish(),
});
export type Snapshot = z.infer<typeof Snapshot>;

const REPLIES = {
  create: z.object({ terminalId: z.string().min(1) }),
  output: Snapshot,
  wait_for_exit: Exit,
  kill: z.unknown(),
  release: z.unknown(),
};

type TerminalMethod = keyof typeof REPLIES;
type Replies = { [Method in TerminalMethod]: z.infer<(typeof REPLIES)[Method]> };

const SCHEMAS: { [Method in TerminalMethod]: z.ZodType<Replies[Method]> } = REPLIES;

/** Editors often put the cause in `data`, under a message that says only "Internal error". */
const DetailedError = z.object({
  data: z.union([z.string(), z.object({ details: z.string() }).transform((data) => data.details)]),
});

function reasonIn(error: unknown): string {
  const details = DetailedError.safeParse(error).data?.data;

  return oneLine(messageOf(error) + (details ? `: ${details}` : ''), REASON_CHARACTERS);
}

function failed(method: TerminalMethod, reason: string): Failure {
  return new Failure('terminal_failed', `The editor failed at terminal/${method} (${reason}).`);
}

export function unanswered(method: TerminalMethod, seconds: number): Failure {
  return new Failure(
    'timeout',
    `The editor did not answer terminal/${method} within ${seconds} s.`,
  );
}

/** Calls one of the editor's terminal methods, and checks its reply. */
export async function callEditor<Method extends TerminalMethod>(
  client: AgentContext,
  method: Method,
  params: object,
): Promise<Replies[Method]> {
  let reply: unknown;

  try {
    reply = await client.request<unknown, object>(`terminal/${method}`, params);
  } catch (error) {
    throw failed(method, reasonIn(error));
  }

  const parsed = SCHEMAS[method].safeParse(reply);
  if (!parsed.success) throw failed(method, 'its reply does not follow the protocol');

  return parsed.data;
}
