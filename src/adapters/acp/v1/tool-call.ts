import type * as acp from '@agentclientprotocol/sdk/unstable';
import type { ExitStatus } from '../../../domain/base/events/cards.js';
import type {
  CardChanged,
  CardContent,
  CardOpened,
  CardStatus,
} from '../../../ports/update-sink.js';
import { toCommonContent, toExitCode, toHeader } from '../updates.js';

/** A diff cannot say what became of a file but by its text, so the rest is left to its card's title. */
function toContent(item: CardContent): acp.ToolCallContent[] {
  if (item.type !== 'diff') return [toCommonContent(item)];

  const { type, path, oldText, newText, oldLine, newLine, movedFrom, isDeleted, fileType } = item;
  if (fileType || ((movedFrom !== undefined || isDeleted) && oldText === newText)) return [];

  const excerpt = oldLine ? { _meta: { 'berth/excerpt': { oldLine, newLine } } } : {};

  return [{ type, path, oldText, newText, ...excerpt }];
}

/** There is no status for a call that was stopped or has no result. Its content says which. */
function toStatus(status: CardStatus): acp.ToolCallStatus {
  return status === 'cancelled' || status === 'interrupted' ? 'failed' : status;
}

function toExit({ code, signal }: ExitStatus): object {
  return { exit_code: toExitCode(code), signal };
}

export function toToolCall(card: CardOpened): acp.ToolCall {
  const { callId, header, status, content, displayTerminal } = card;

  return {
    toolCallId: callId,
    ...toHeader(header),
    status: toStatus(status),
    content: content.flatMap(toContent),
    ...(displayTerminal && {
      _meta: { terminal_info: { terminal_id: callId, cwd: displayTerminal.cwd } },
    }),
  };
}

export function toToolCallUpdate(change: CardChanged): acp.ToolCallUpdate {
  const { callId, header, status, content, terminalOutput, terminalExit } = change;

  const meta = {
    ...(terminalOutput && { terminal_output: { terminal_id: callId, data: terminalOutput } }),
    ...(terminalExit && { terminal_exit: { terminal_id: callId, ...toExit(terminalExit) } }),
  };

  return {
    toolCallId: callId,
    ...(header && toHeader(header)),
    ...(status && { status: toStatus(status) }),
    ...(content && { content: content.flatMap(toContent) }),
    ...(Object.keys(meta).length > 0 && { _meta: meta }),
  };
}

export function toSubject(card: CardChanged): Pick<acp.RequestPermissionRequest, 'toolCall'> {
  return { toolCall: toToolCallUpdate(card) };
}
