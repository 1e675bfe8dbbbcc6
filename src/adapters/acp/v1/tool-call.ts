import type * as acp from '@agentclientprotocol/sdk/unstable';
import type { ExitStatus } from '../../../domain/base/events/cards.js';
import type {
  CardChanged,
  CardContent,
  CardHeader,
  CardOpened,
  CardStatus,
} from '../../../ports/update-sink.js';

function toContent(item: CardContent): acp.ToolCallContent {
  switch (item.type) {
    case 'markdown':
      return { type: 'content', content: { type: 'text', text: item.text } };
    case 'image':
      return { type: 'content', content: item };
    case 'subagent':
      return { type: 'session', sessionId: item.agentId };
    case 'diff': {
      const { oldLine, newLine, ...diff } = item;

      return oldLine ? { ...diff, _meta: { 'berth/excerpt': { oldLine, newLine } } } : diff;
    }
    case 'terminal':
      return item;
  }
}

function toHeader({
  name,
  kind,
  title,
  locations,
  input,
}: CardHeader): Omit<acp.ToolCall, 'toolCallId'> {
  return { name, kind, title, locations, ...(input !== undefined && { rawInput: input }) };
}

/** There is no status for a call that was stopped or has no result. Its content says which. */
function toStatus(status: CardStatus): acp.ToolCallStatus {
  return status === 'cancelled' || status === 'interrupted' ? 'failed' : status;
}

/** Editors read the code as unsigned, which is also how Windows means its negative ones. */
function toExit({ code, signal }: ExitStatus): object {
  return { exit_code: code === null ? null : code >>> 0, signal };
}

export function toToolCall(card: CardOpened): acp.ToolCall {
  const { callId, header, status, content, displayTerminal } = card;

  return {
    toolCallId: callId,
    ...toHeader(header),
    status: toStatus(status),
    content: content.map(toContent),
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
    ...(content && { content: content.map(toContent) }),
    ...(Object.keys(meta).length > 0 && { _meta: meta }),
  };
}

export function toSubject(card: CardChanged): Pick<acp.RequestPermissionRequest, 'toolCall'> {
  return { toolCall: toToolCallUpdate(card) };
}
