import type { SessionHandle } from '../../ports/runtime.js';
import type { EventOf } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';

type Result = EventOf<'tool_finished'>;

/** The whole of a result that was announced without its content. */
export async function readStoredResult(handle: SessionHandle, announced: Result): Promise<Result> {
  const { seq, callId, agentId } = announced;
  const after = seq === undefined ? handle.opened.watermark : seq - 1;

  for await (const page of handle.transcript(after, seq ?? Number.MAX_SAFE_INTEGER)) {
    for (const event of page) {
      const isResult = event.type === 'tool_finished' && !event.contentOmitted;

      if (isResult && event.callId === callId && event.agentId === agentId) return event;
    }
  }

  throw new Failure(
    'tool_result_missing',
    "A tool's result was announced, but the session's transcript does not hold it. Check what the tool did, then send the prompt again.",
    { data: { callId } },
  );
}
