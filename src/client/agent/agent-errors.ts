import { RequestError } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { Failure, messageOf, type FailureCode } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';
import { jsonToShow } from '../../domain/base/text/json.js';

const CODES: Readonly<Record<number, FailureCode>> = {
  [-32000]: 'auth_required',
  [-32002]: 'unknown_session',
  [-32022]: 'protocol_version',
  [-32602]: 'invalid_input',
  [-32800]: 'cancelled',
};

const ABORT_WORDS = /\babort|\bcancel/i;

const DATA_CHARACTERS = 1000;

const Details = z.object({ details: z.string().min(1) });

/** How `berth acp --connect` says that it has no server. */
const NoServer = z.object({ code: z.enum(['unreachable', 'unauthorized']) });

/** An agent's error as a failure that shows its `details`. */
export function failureOf(error: RequestError): Failure {
  const details = Details.safeParse(error.data).data?.details;

  const known = NoServer.safeParse(error.data).success ? 'no_server' : CODES[error.code];

  return new Failure(known ?? 'agent_error', details ?? wholeOf(error));
}

/** Many agents say only "Internal error", and put the cause in data of their own shape. */
function wholeOf({ message, data }: RequestError): string {
  const cause = typeof data === 'string' ? data : jsonToShow(data ?? {});

  return cause === '{}' ? message : `${message}: ${oneLine(cause, DATA_CHARACTERS)}`;
}

/** Whether this is how some agents answer a prompt that was cancelled. */
export function isAbort(error: unknown): boolean {
  return (
    error instanceof Failure && (error.code === 'cancelled' || ABORT_WORDS.test(error.message))
  );
}

/** Runs one of the agent's requests, so that a failure reaches the agent with its cause. */
export async function answering<T>(work: () => Promise<T> | T): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;

    throw new RequestError(-32603, messageOf(error), { details: messageOf(error) });
  }
}
