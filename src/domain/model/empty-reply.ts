import type { ModelReply } from '../../ports/model.js';
import { Failure } from '../base/failure.js';
import { tail } from '../base/text/cut.js';

const CALL_MARKUP = /<\/?(?:tool_call|function|invoke)\b|<[|｜]tool|\[TOOL_CALLS\]/;

/** Whether a reply claims to be complete but holds neither an answer nor a call. */
export function isEmptyReply({ blocks, stop }: ModelReply): boolean {
  return (
    stop === 'end' &&
    blocks.every(
      (block) => block.type === 'thought' || (block.type === 'text' && !block.text.trim()),
    )
  );
}

function callsWhileThinking({ blocks }: ModelReply): boolean {
  return blocks.some(
    (block) => block.type === 'thought' && CALL_MARKUP.test(tail(block.text, 4000)),
  );
}

/** What the model is told before it is asked again. */
export function nudgeAfter(reply: ModelReply): string {
  return callsWhileThinking(reply)
    ? 'You wrote a tool call inside your reasoning, where it does not run. End your reasoning, then make the call.'
    : 'Your reply was empty. Carry on with the task, or give the user your answer.';
}

export function emptyReplyFailure(model: string, reply: ModelReply): Failure {
  const message = callsWhileThinking(reply)
    ? `${model} writes its tool calls inside its reasoning, where they cannot run. Check the server's chat template and tool-call parser, or pick another model.`
    : `${model} sent an empty reply. Try again, or pick another model.`;

  return new Failure('model_unavailable', message, { retryable: true });
}
