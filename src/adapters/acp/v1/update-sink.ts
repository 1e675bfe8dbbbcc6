import type * as acp from '@agentclientprotocol/sdk/unstable';
import type { SettingOption } from '../../../domain/base/events/values.js';
import { Failure } from '../../../domain/base/failure.js';
import { Recent } from '../../../domain/base/recent.js';
import type { AgentState, Update, UpdateSink } from '../../../ports/update-sink.js';
import { toCommonUpdate, toEntries, type UpdateOf } from '../updates.js';
import { INTERNAL_ERROR } from '../wire-errors.js';
import { CursorAnchors, type CursorNews } from './cursor-anchors.js';
import { toToolCall, toToolCallUpdate } from './tool-call.js';

/** A turn's state and its failure are implied by its prompt, a message can only grow, and a terminal ends with its card. */
const UNSAYABLE = [
  'state',
  'background',
  'background_output',
  'caught_up',
  'side_failure',
  'message_reset',
] as const;

export const MODE_OPTION = 'mode';

type Sayable = Exclude<Update, { type: (typeof UNSAYABLE)[number] }>;

interface UpdateChannel {
  notify(
    method: 'session/update',
    notifications: readonly acp.SessionNotification[],
  ): Promise<void>;
}

interface SinkOptions {
  /** That of the session itself, also for a subagent's update. */
  readonly sessionId: string;
  /** What the editor was told when the session opened. */
  readonly settings: readonly SettingOption[];
  readonly hasPlanIds: boolean;
}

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

function toState(state: AgentState): acp.StateUpdate {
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

function toSessionUpdate(
  update: Exclude<Sayable, CursorNews>,
  { sessionId, hasPlanIds }: SinkOptions,
): acp.SessionUpdate {
  switch (update.type) {
    case 'card_opened':
      return { sessionUpdate: 'tool_call', ...toToolCall(update) };
    case 'card_changed':
      return { sessionUpdate: 'tool_call_update', ...toToolCallUpdate(update) };
    case 'plan':
      return hasPlanIds
        ? toCommonUpdate(update, sessionId)
        : { sessionUpdate: 'plan', entries: toEntries(update) };
    case 'options':
      return {
        sessionUpdate: 'config_option_update',
        configOptions: toConfigOptions(update.options),
      };
    case 'commands':
      return toCommands(update);
    case 'subagent':
      return toSubagent(update);
    default:
      return toCommonUpdate(update, sessionId);
  }
}

function isSayable(update: Update): update is Sayable {
  return !UNSAYABLE.some((type) => type === update.type);
}

function modeOf(settings: readonly SettingOption[]): string | undefined {
  return settings.find(({ id }) => id === MODE_OPTION)?.value;
}

/** Sends what v1 can say of one session's updates. A subagent's id is its session id. */
export class AcpUpdateSink implements UpdateSink {
  /** These messages stay as they first went out. */
  private readonly revised = new Recent<true>();
  private readonly anchors = new CursorAnchors();
  private mode: string | undefined;

  constructor(
    private readonly channel: UpdateChannel,
    private readonly options: SinkOptions,
  ) {
    this.mode = modeOf(options.settings);
  }

  accepts(update: Update): boolean {
    if (update.type === 'chunk') return !this.revised.has(update.messageId);
    if (update.type !== 'message_reset' || this.revised.has(update.messageId))
      return isSayable(update);

    this.revised.set(update.messageId, true);

    throw new Failure(
      'unsupported_stream_revision',
      'The reply changed text that the editor already shows, and shown text cannot be taken back. Send the prompt again.',
      { data: { messageId: update.messageId } },
    );
  }

  send(updates: readonly Update[]): Promise<void> {
    const notifications: acp.SessionNotification[] = [];

    for (const update of updates.filter(isSayable)) {
      const sessionId = update.agentId ?? this.options.sessionId;
      const mode = update.type === 'options' ? modeOf(update.options) : undefined;
      const said = this.say(update);

      if (said) notifications.push({ sessionId, update: said });

      // The mode is both an option and a thing of its own.
      if (mode !== undefined && mode !== this.mode) {
        this.mode = mode;
        notifications.push({
          sessionId,
          update: { sessionUpdate: 'current_mode_update', currentModeId: mode },
        });
      }
    }

    return this.channel.notify('session/update', notifications);
  }

  private say(update: Sayable): acp.SessionUpdate | undefined {
    if (update.type === 'cursor' || update.type === 'cursor_changed') {
      return this.anchors.toUpdate(update);
    }

    this.anchors.follow(update);

    return toSessionUpdate(update, this.options);
  }
}
