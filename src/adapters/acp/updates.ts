// What both versions say alike. Each result is typed as both, so a difference fails to compile.
import type * as v2 from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type * as v1 from '@agentclientprotocol/sdk/unstable';
import type { WorkUsage } from '../../domain/base/events/values.js';
import type { CardContent, CardHeader, Update } from '../../ports/update-sink.js';

export type UpdateOf<Type extends Update['type']> = Extract<Update, { type: Type }>;

type CommonUpdate = UpdateOf<
  | 'chunk'
  | 'user_attachment'
  | 'plan'
  | 'usage'
  | 'title'
  | 'resume'
  | 'place'
  | 'notice'
  | 'compaction'
  | 'agent_message'
>;

function toBlock(part: UpdateOf<'user_attachment'>['part']): v1.ContentBlock & v2.ContentBlock {
  switch (part.type) {
    case 'image':
      return part;
    case 'mention':
      return { type: 'resource', resource: { uri: part.uri, text: part.text } };
    case 'link':
      return { type: 'resource_link', uri: part.uri, name: part.name };
  }
}

export function toEntries({ entries }: UpdateOf<'plan'>): (v1.PlanEntry & v2.PlanEntry)[] {
  return entries.map((entry) => ({ ...entry, priority: 'medium' }));
}

/** `sessionId` is that of the session itself, also for a subagent's update. */
export function toCommonUpdate(
  update: CommonUpdate,
  sessionId: string,
): v1.SessionUpdate & v2.SessionUpdate {
  switch (update.type) {
    case 'chunk': {
      const chunk = {
        messageId: update.messageId,
        content: { type: 'text', text: update.text },
      } as const;

      if (update.role === 'agent') return { sessionUpdate: 'agent_message_chunk', ...chunk };
      if (update.role === 'thought') return { sessionUpdate: 'agent_thought_chunk', ...chunk };

      return { sessionUpdate: 'user_message_chunk', ...chunk };
    }
    case 'user_attachment':
      return {
        sessionUpdate: 'user_message_chunk',
        messageId: update.messageId,
        content: toBlock(update.part),
      };
    case 'plan':
      return {
        sessionUpdate: 'plan_update',
        plan: { type: 'items', planId: 'plan', entries: toEntries(update) },
      };
    case 'usage':
      return {
        sessionUpdate: 'usage_update',
        used: Math.max(0, Math.round(update.used)),
        size: Math.max(0, Math.round(update.window)),
        ...(update.costUsd !== undefined && { cost: { amount: update.costUsd, currency: 'USD' } }),
      };
    case 'title':
      return { sessionUpdate: 'session_info_update', title: update.title };
    case 'resume':
      return {
        sessionUpdate: 'session_info_update',
        _meta: { 'berth/pendingResume': update.state },
      };
    case 'place':
      return {
        sessionUpdate: 'session_info_update',
        _meta: { 'berth/place': { seq: update.seq, cwd: update.cwd } },
      };
    case 'notice':
      return { sessionUpdate: 'notice', ...update.notice };
    case 'compaction':
      return {
        sessionUpdate: 'compaction_update',
        compactionId: update.compactionId,
        status: update.status,
        ...(update.summary !== undefined && { summary: [{ type: 'text', text: update.summary }] }),
        ...(update.error !== undefined && { error: update.error }),
      };
    case 'agent_message':
      return {
        sessionUpdate: 'session_message',
        messageId: update.messageId,
        senderSessionId: update.senderId ?? sessionId,
        recipientSessionId: update.agentId ?? sessionId,
        content: [{ type: 'text', text: update.text }],
      };
  }
}

export function toCommonContent(
  item: Exclude<CardContent, { type: 'diff' }>,
): v1.ToolCallContent & v2.ToolCallContent {
  switch (item.type) {
    case 'markdown':
      return { type: 'content', content: { type: 'text', text: item.text } };
    case 'image':
      return { type: 'content', content: item };
    case 'subagent':
      return { type: 'session', sessionId: item.agentId };
    case 'terminal':
      return item;
  }
}

type Header = Omit<CardHeader, 'input'> & { readonly rawInput?: unknown };

export function toHeader({ name, kind, title, locations, input }: CardHeader): Header {
  return { name, kind, title, locations, ...(input !== undefined && { rawInput: input }) };
}

/** Editors read the code as unsigned, which is also how Windows means its negative ones. */
export function toExitCode(code: number | null): number | null {
  return code === null ? null : code >>> 0;
}

export function toUsage(used: WorkUsage | undefined): { usage?: v1.Usage & v2.Usage } {
  if (!used) return {};

  return {
    usage: {
      totalTokens: Math.round(used.total),
      inputTokens: Math.round(used.input),
      outputTokens: Math.round(used.output),
      cachedReadTokens: Math.round(used.cacheRead),
      cachedWriteTokens: Math.round(used.cacheWrite),
      ...(used.thought !== undefined && { thoughtTokens: Math.round(used.thought) }),
    },
  };
}
