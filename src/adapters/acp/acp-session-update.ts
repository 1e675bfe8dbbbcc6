import type * as acp from '@agentclientprotocol/sdk/unstable';
import type { SettingOption } from '../../domain/base/events/values.js';
import type { SubagentState, Update } from '../../ports/update-sink.js';
import { toToolCall, toToolCallUpdate } from './acp-tool-call.js';
import { INTERNAL_ERROR } from './wire-errors.js';

type UpdateOf<Type extends Update['type']> = Extract<Update, { type: Type }>;

const CHUNK_KINDS = {
  user: 'user_message_chunk',
  agent: 'agent_message_chunk',
  thought: 'agent_thought_chunk',
} as const;

export function toConfigOptions(options: readonly SettingOption[]): acp.SessionConfigOption[] {
  return options.map(({ id, name, category, value, choices }) => ({
    type: 'select',
    id,
    name,
    ...(category !== undefined && { category }),
    currentValue: value,
    options: choices,
  }));
}

function toBlock(part: UpdateOf<'user_attachment'>['part']): acp.ContentBlock {
  switch (part.type) {
    case 'image':
      return part;
    case 'mention':
      return { type: 'resource', resource: { uri: part.uri, text: part.text } };
    case 'link':
      return { type: 'resource_link', uri: part.uri, name: part.name };
  }
}

function toPlan({ entries: given, planId }: UpdateOf<'plan'>): acp.SessionUpdate {
  const entries = given.map((entry) => ({ ...entry, priority: 'medium' as const }));

  return planId === undefined
    ? { sessionUpdate: 'plan', entries }
    : { sessionUpdate: 'plan_update', plan: { type: 'items', planId, entries } };
}

function toUsage({ used, window, costUsd }: UpdateOf<'usage'>): acp.SessionUpdate {
  return {
    sessionUpdate: 'usage_update',
    used: Math.max(0, Math.round(used)),
    size: Math.max(0, Math.round(window)),
    ...(costUsd !== undefined && { cost: { amount: costUsd, currency: 'USD' } }),
  };
}

function toCommands({ commands }: UpdateOf<'commands'>): acp.SessionUpdate {
  return {
    sessionUpdate: 'available_commands_update',
    availableCommands: commands.map(({ name, description, hint }) => ({
      name,
      description,
      ...(hint !== undefined && { input: { hint } }),
    })),
  };
}

function toCompaction(update: UpdateOf<'compaction'>): acp.SessionUpdate {
  const { compactionId, status, summary, error } = update;

  return {
    sessionUpdate: 'compaction_update',
    compactionId,
    status,
    ...(summary !== undefined && { summary: [{ type: 'text', text: summary }] }),
    ...(error !== undefined && { error }),
  };
}

function toState(state: SubagentState): acp.StateUpdate {
  if (state === 'running') return { state };
  if (state === 'waiting_for_user') return { state: 'requires_action' };
  if ('stopReason' in state) return { state: 'idle', stopReason: state.stopReason };

  const error = { code: INTERNAL_ERROR, message: state.failure.message };

  return { state: 'idle', stopReason: 'error', error };
}

function toSubagent({
  childId,
  state,
  title,
  description,
}: UpdateOf<'subagent'>): acp.SessionUpdate {
  return {
    sessionUpdate: 'subagent_update',
    sessionId: childId,
    state: toState(state),
    ...(title !== undefined && { title, capabilities: { cancel: {} } }),
    ...(description && { description }),
  };
}

/** `sessionId` is that of the session itself, also for a subagent's update. */
export function toSessionUpdate(update: Update, sessionId: string): acp.SessionUpdate {
  switch (update.type) {
    case 'chunk':
      return {
        sessionUpdate: CHUNK_KINDS[update.role],
        messageId: update.messageId,
        content: { type: 'text', text: update.text },
      };
    case 'user_attachment':
      return {
        sessionUpdate: 'user_message_chunk',
        messageId: update.messageId,
        content: toBlock(update.part),
      };
    case 'card_opened':
      return { sessionUpdate: 'tool_call', ...toToolCall(update) };
    case 'card_changed':
      return { sessionUpdate: 'tool_call_update', ...toToolCallUpdate(update) };
    case 'plan':
      return toPlan(update);
    case 'usage':
      return toUsage(update);
    case 'title':
      return { sessionUpdate: 'session_info_update', title: update.title };
    case 'resume':
      return {
        sessionUpdate: 'session_info_update',
        _meta: { 'berth/pendingResume': update.state },
      };
    case 'options':
      return {
        sessionUpdate: 'config_option_update',
        configOptions: toConfigOptions(update.options),
      };
    case 'mode':
      return { sessionUpdate: 'current_mode_update', currentModeId: update.mode };
    case 'commands':
      return toCommands(update);
    case 'notice':
      return { sessionUpdate: 'notice', ...update.notice };
    case 'compaction':
      return toCompaction(update);
    case 'subagent':
      return toSubagent(update);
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
