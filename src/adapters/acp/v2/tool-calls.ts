import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { Recent } from '../../../domain/base/recent.js';
import { objectOf, stringOf } from '../../../domain/base/text/json.js';
import type {
  CardChanged,
  CardContent,
  CardHeader,
  CardOpened,
  CardStatus,
} from '../../../ports/update-sink.js';
import { toCommonContent, toHeader } from '../updates.js';
import type { Cancellables } from './cancellables.js';
import { type Diff, gitPatch } from './git-patch.js';

export type Card = CardOpened | CardChanged;

const REMEMBERED_CALLS = 4096;

function toChange({ path, oldText, isDeleted, movedFrom, fileType }: Diff): acp.DiffChange {
  if (movedFrom !== undefined) return { operation: 'move', oldPath: movedFrom, path };

  const file = { path, fileType: fileType ?? 'text' };
  if (isDeleted) return { operation: 'delete', ...file };

  return oldText === null ? { operation: 'add', ...file } : { operation: 'modify', ...file };
}

async function toDiff(first: Diff, excerpts: readonly Diff[]): Promise<acp.ToolCallContent> {
  const text = first.fileType ? '' : await gitPatch(excerpts);

  return {
    type: 'diff',
    changes: [toChange(first)],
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
    if (item === excerpts[0]) content.push(await toDiff(item, excerpts));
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

export function commandOf(header: CardHeader): string {
  return stringOf(objectOf(header.input).command) || header.title;
}

/** One session's cards as tool calls. */
export class ToolCalls {
  private readonly statuses = new Recent<CardStatus>(REMEMBERED_CALLS);

  constructor(private readonly cancellables: Cancellables) {}

  async update(sessionId: string, card: Card): Promise<acp.UpdateSessionNotification[]> {
    const call = { ...(await toToolCall(card)), ...this.progress(sessionId, card) };
    const hasNews = Object.keys(call).length > 1;

    return hasNews ? [{ sessionId, update: { sessionUpdate: 'tool_call_update', ...call } }] : [];
  }

  /** A status only moves on, and not at all once it is final. */
  private progress(
    sessionId: string,
    { callId, status }: Card,
  ): Pick<acp.ToolCallUpdate, 'status' | 'capabilities'> {
    const call = { sessionId, toolCallId: callId };
    // The editor may have seen it start before it resumed the session.
    const before =
      this.statuses.get(callId) ?? (this.cancellables.has(call) ? 'in_progress' : 'pending');
    const movesOn = before === 'pending' || (before === 'in_progress' && status !== 'pending');
    if (!status || !movesOn) return {};

    this.statuses.set(callId, status);
    if (status === 'in_progress') return { status, capabilities: this.cancellables.offer(call) };

    return {
      status: status === 'interrupted' ? 'cancelled' : status,
      ...(this.cancellables.has(call) && { capabilities: this.cancellables.withdraw(call) }),
    };
  }
}
