import type * as acp from '@agentclientprotocol/sdk/unstable';
import { Recent } from '../../../domain/base/recent.js';
import { FOLLOWED_CURSORS } from '../../../domain/view/cursors.js';
import type { Update } from '../../../ports/update-sink.js';

export type CursorNews = Extract<Update, { type: 'cursor' | 'cursor_changed' }>;

type Entity =
  | {
      readonly type: 'user_message' | 'agent_message' | 'agent_thought' | 'session_message';
      readonly messageId: string;
    }
  | { readonly type: 'tool_call'; readonly toolCallId: string }
  | { readonly type: 'compaction'; readonly compactionId: string };

const MESSAGES = {
  user: 'user_message',
  agent: 'agent_message',
  thought: 'agent_thought',
} as const;
const FORKS = { fork: {} };

function entityOf(update: Update): Entity | undefined {
  switch (update.type) {
    case 'chunk':
      return { type: MESSAGES[update.role], messageId: update.messageId };
    case 'user_attachment':
      return { type: 'user_message', messageId: update.messageId };
    case 'agent_message':
      return { type: 'session_message', messageId: update.messageId };
    case 'card_opened':
      return { type: 'tool_call', toolCallId: update.callId };
    case 'compaction':
      return { type: 'compaction', compactionId: update.compactionId };
    default:
      return undefined;
  }
}

/**
 * Anchors each cursor to something that the editor was sent. In v1 an editor knows no id of its own
 * prompt, so that cursor stands after what came before, and is left out if nothing did.
 */
export class CursorAnchors {
  private last: Entity | undefined;
  private readonly announced = new Recent<true>(FOLLOWED_CURSORS);

  /** Takes every other update, in the order sent. */
  follow(update: Update): void {
    if (update.agentId === undefined) this.last = entityOf(update) ?? this.last;
  }

  toUpdate(news: CursorNews): acp.SessionUpdate | undefined {
    const { cursorId } = news;
    const update = { sessionUpdate: 'cursor_update', cursorId } as const;

    if (news.type === 'cursor_changed') {
      const capabilities = news.isActive ? FORKS : null;

      return this.announced.has(cursorId) ? { ...update, capabilities } : undefined;
    }

    const anchor = this.anchorBefore(news.promptId);
    if (!anchor) return undefined;

    this.announced.set(cursorId, true);

    return { ...update, capabilities: FORKS, anchor };
  }

  private anchorBefore(promptId: string): acp.CursorAnchor | undefined {
    const { last } = this;

    if (last?.type === 'user_message' && last.messageId === promptId) {
      return { ...last, position: 'before' };
    }

    // The editor's own prompt comes last now.
    this.last = undefined;

    return last && { ...last, position: 'after' };
  }
}
