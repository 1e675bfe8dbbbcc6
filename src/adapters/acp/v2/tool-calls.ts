import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { ExitStatus } from '../../../domain/base/events/cards.js';
import { Recent } from '../../../domain/base/recent.js';
import { objectOf, stringOf } from '../../../domain/base/text/json.js';
import type {
  CardChanged,
  CardContent,
  CardHeader,
  CardOpened,
  CardStatus,
} from '../../../ports/update-sink.js';
import { toCommonContent, toExitCode, toHeader } from '../updates.js';
import { type Diff, gitPatch } from './git-patch.js';

type Card = CardOpened | CardChanged;

const REMEMBERED_CALLS = 4096;

async function toDiff(path: string, excerpts: readonly Diff[]): Promise<acp.ToolCallContent> {
  const file = { path, fileType: 'text' };
  const isNew = excerpts.some(({ oldText }) => oldText === null);
  const text = await gitPatch(path, excerpts);

  return {
    type: 'diff',
    changes: [isNew ? { operation: 'add', ...file } : { operation: 'modify', ...file }],
    ...(text !== '' && { patch: { format: 'git_patch', text } }),
  };
}

/** All excerpts of one file make one diff, in the place of the first. */
async function toContent(items: readonly CardContent[]): Promise<acp.ToolCallContent[]> {
  const diffs = items.filter((item) => item.type === 'diff');
  const content: acp.ToolCallContent[] = [];

  for (const item of items) {
    if (item.type !== 'diff') {
      content.push(toCommonContent(item));
      continue;
    }

    const excerpts = diffs.filter(({ path }) => path === item.path);
    if (item === excerpts[0]) content.push(await toDiff(item.path, excerpts));
  }

  return content;
}

async function toToolCall({ callId, header, content }: Card): Promise<acp.ToolCallUpdate> {
  return {
    toolCallId: callId,
    ...(header && toHeader(header)),
    ...(content && { content: await toContent(content) }),
  };
}

export async function toSubject(
  card: CardChanged & { readonly header: CardHeader },
): Promise<Pick<acp.RequestPermissionRequest, 'title' | 'subject'>> {
  return {
    title: card.header.title,
    subject: { type: 'tool_call', toolCall: await toToolCall(card) },
  };
}

function toExitStatus({ code, signal }: ExitStatus): acp.TerminalExitStatus {
  return { exitCode: toExitCode(code), signal };
}

/** One session's cards as tool calls, each with the terminal of its command under the same id. */
export class ToolCalls {
  private readonly statuses = new Recent<CardStatus>(REMEMBERED_CALLS);

  async toUpdates(card: Card): Promise<acp.SessionUpdate[]> {
    const terminal = card.type === 'card_opened' ? this.opening(card) : this.feeding(card);
    const call = { ...(await toToolCall(card)), ...this.progress(card) };
    const hasNews = Object.keys(call).length > 1;

    return hasNews ? [...terminal, { sessionUpdate: 'tool_call_update', ...call }] : terminal;
  }

  /** A status only moves on, and not at all once it is final. */
  private progress({ callId, status }: Card): Pick<acp.ToolCallUpdate, 'status' | 'capabilities'> {
    const before = this.statuses.get(callId) ?? 'pending';
    const movesOn = before === 'pending' || (before === 'in_progress' && status !== 'pending');
    if (!status || !movesOn) return {};

    this.statuses.set(callId, status);

    return { status: status === 'interrupted' ? 'cancelled' : status };
  }

  private opening({ callId, header, displayTerminal }: CardOpened): acp.SessionUpdate[] {
    if (!displayTerminal) return [];

    const command = stringOf(objectOf(header.input).command) || header.title;

    return [{ sessionUpdate: 'terminal_update', terminalId: callId, command, ...displayTerminal }];
  }

  private feeding({
    callId: terminalId,
    terminalOutput,
    terminalExit,
  }: CardChanged): acp.SessionUpdate[] {
    const updates: acp.SessionUpdate[] = [];

    if (terminalOutput) {
      const data = Buffer.from(terminalOutput).toString('base64');

      updates.push({ sessionUpdate: 'terminal_output_chunk', terminalId, data });
    }

    if (terminalExit) {
      updates.push({
        sessionUpdate: 'terminal_update',
        terminalId,
        exitStatus: toExitStatus(terminalExit),
      });
    }

    return updates;
  }
}
