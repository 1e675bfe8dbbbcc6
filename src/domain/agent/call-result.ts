import type { ContentPart } from '../base/events/messages.js';
import type { EventOf } from '../base/events/session-event.js';
import { AdvisedFailure, messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { cutMiddle } from '../base/text/cut.js';
import type { ToolResult } from '../tools/tool.js';

export type CallResult = EventOf<'tool_finished'>;

const CANCELLED_WHILE_RUNNING =
  'The user cancelled this call before it finished. It may have had part of its effect.';

export function textOf(content: readonly ContentPart[]): string {
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');
}

/** The event that ends a call, with what the model and the user each get kept within bounds. */
export function finishedCall(callId: string, result: ToolResult, limits: Limits): CallResult {
  const parts: readonly ContentPart[] =
    typeof result.content === 'string' ? [{ type: 'text', text: result.content }] : result.content;

  const content = parts.map((part) =>
    part.type === 'text'
      ? { ...part, text: cutMiddle(part.text, limits.toolResultCharacters) }
      : part,
  );

  const text = textOf(parts);
  const display = result.display ?? [
    { type: 'text', text: cutMiddle(text, limits.cardDisplayCharacters) },
  ];

  return {
    type: 'tool_finished',
    callId,
    status: result.failed ? 'failed' : 'completed',
    content,
    display: [...display],
    exit: result.exit,
    seen: text.length <= limits.toolResultCharacters ? result.seen : undefined,
    named: result.named,
  };
}

export function failedCall(callId: string, error: unknown, limits: Limits): CallResult {
  const display =
    error instanceof AdvisedFailure ? [{ type: 'text', text: error.fact } as const] : undefined;

  return finishedCall(callId, { content: messageOf(error), display, failed: true }, limits);
}

/** Ends a cancelled call. What it reported on its way out is kept. */
export function cancelledCall(callId: string, partial?: CallResult): CallResult {
  return {
    type: 'tool_finished',
    callId,
    status: 'cancelled',
    content: [...(partial?.content ?? []), { type: 'text', text: CANCELLED_WHILE_RUNNING }],
    display: partial?.display ?? [],
    exit: partial?.exit,
  };
}

export function skippedCall(callId: string): CallResult {
  return {
    ...cancelledCall(callId),
    content: [{ type: 'text', text: 'This call did not run: the user cancelled the turn first.' }],
  };
}
