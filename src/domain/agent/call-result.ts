import type { Display } from '../base/events/cards.js';
import type { ContentPart } from '../base/events/messages.js';
import type { EventOf } from '../base/events/session-event.js';
import { AdvisedFailure, messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { cutMiddle } from '../base/text/cut.js';
import { OutputCapture } from '../tools/terminal/output.js';
import { plainLines } from '../tools/terminal/plain-text.js';
import type { ToolContext, ToolResult } from '../tools/tool.js';

export type CallResult = EventOf<'tool_finished'>;

const CANCELLED_WHILE_RUNNING =
  'The user cancelled this call before it finished. It may have had part of its effect.';

export function textOf(content: readonly ContentPart[]): string {
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');
}

function partsOf({ content }: ToolResult): readonly ContentPart[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

function displayOf(result: ToolResult, limits: Limits): readonly Display[] {
  return (
    result.display ?? [
      { type: 'text', text: cutMiddle(textOf(partsOf(result)), limits.cardDisplayCharacters) },
    ]
  );
}

/** The result with no more text than the model may get. What is cut is kept in a file. */
export async function withinBounds(
  result: ToolResult,
  { outputs, redactor, limits }: Pick<ToolContext, 'outputs' | 'redactor' | 'limits'>,
): Promise<ToolResult> {
  const parts = partsOf(result);
  const text = textOf(parts);
  const characters = Math.min(result.excerpt?.characters ?? Infinity, limits.toolResultCharacters);
  if (text.length <= characters) return result;

  const capture = new OutputCapture({ ...result.excerpt, characters }, outputs.newFile());
  capture.add(redactor.text(plainLines(text)));

  return {
    ...result,
    content: [
      { type: 'text', text: await capture.excerpt() },
      ...parts.filter(({ type }) => type !== 'text'),
    ],
    display: displayOf(result, limits),
    seen: undefined,
  };
}

/** The event that ends a call. */
export function finishedCall(callId: string, result: ToolResult, limits: Limits): CallResult {
  return {
    type: 'tool_finished',
    callId,
    status: result.failed ? 'failed' : 'completed',
    content: [...partsOf(result)],
    display: [...displayOf(result, limits)],
    exit: result.exit,
    seen: result.seen,
    named: result.named,
  };
}

export function failedCall(
  callId: string,
  error: unknown,
  { redactor, limits }: Pick<ToolContext, 'redactor' | 'limits'>,
): CallResult {
  // Masked before it is cut, which could leave half of a secret.
  const content = cutMiddle(redactor.text(messageOf(error)), limits.toolResultCharacters);
  const display =
    error instanceof AdvisedFailure ? [{ type: 'text', text: error.fact } as const] : undefined;

  return finishedCall(callId, { content, display, failed: true }, limits);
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
