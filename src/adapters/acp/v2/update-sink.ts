import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { CommandInfo, SettingOption, StopReason } from '../../../domain/base/events/values.js';
import type { Redactor } from '../../../domain/base/text/redactor.js';
import type { AgentState, Chunk, Update, UpdateSink } from '../../../ports/update-sink.js';
import type { Transport } from '../link.js';
import { toCommonUpdate, type UpdateOf } from '../updates.js';
import { presentError } from '../wire-errors.js';
import { toError } from './errors.js';
import { ToolCalls } from './tool-calls.js';

const FORKS = { fork: {} };

/** The SDK's type takes each reason only by name. */
const STOPS: Record<StopReason, acp.IdleStateUpdate> = {
  end_turn: { stopReason: 'end_turn' },
  max_tokens: { stopReason: 'max_tokens' },
  max_turn_requests: { stopReason: 'max_turn_requests' },
  refusal: { stopReason: 'refusal' },
  cancelled: { stopReason: 'cancelled' },
};

export function toConfigOptions(options: readonly SettingOption[]): acp.SessionConfigOption[] {
  return options.map(({ id, value, choices, ...shown }) => ({
    type: 'select',
    configId: id,
    ...shown,
    currentValue: value,
    options: choices,
  }));
}

export function toCommands(commands: readonly CommandInfo[]): acp.AvailableCommand[] {
  return commands.map(({ name, description, hint }) => ({
    type: 'command',
    name,
    description,
    ...(hint !== undefined && { input: { type: 'text', hint } }),
  }));
}

/** A reply's thinking is a message of its own, which is replaced apart from its text. */
function idOf({ role, messageId }: Pick<Chunk, 'role' | 'messageId'>): string {
  return role === 'thought' ? `${messageId}_thought` : messageId;
}

function toReset(update: UpdateOf<'message_reset'>): acp.SessionUpdate {
  const empty = { messageId: idOf(update), content: [] };

  if (update.role === 'agent') return { sessionUpdate: 'agent_message', ...empty };
  if (update.role === 'thought') return { sessionUpdate: 'agent_thought', ...empty };

  return { sessionUpdate: 'user_message', ...empty };
}

/** Says one session's updates in v2. A subagent's id is its session id. */
export class V2UpdateSink implements UpdateSink {
  private readonly calls = new ToolCalls();

  constructor(
    private readonly channel: Pick<Transport, 'notify'>,
    private readonly sessionId: string,
    private readonly redactor: Redactor,
  ) {}

  async send(updates: readonly Update[]): Promise<void> {
    const notifications: acp.UpdateSessionNotification[] = [];

    for (const update of updates) {
      const sessionId = update.agentId ?? this.sessionId;
      const isCard = update.type === 'card_opened' || update.type === 'card_changed';

      for (const said of isCard ? await this.calls.toUpdates(update) : this.say(update)) {
        notifications.push({ sessionId, update: said });
      }
    }

    return this.channel.notify('session/update', notifications);
  }

  private say(
    update: Exclude<Update, { type: 'card_opened' | 'card_changed' }>,
  ): acp.SessionUpdate[] {
    switch (update.type) {
      case 'chunk':
        return [toCommonUpdate({ ...update, messageId: idOf(update) }, this.sessionId)];
      case 'message_reset':
        return [toReset(update)];
      case 'state':
        return [{ sessionUpdate: 'state_update', ...this.toState(update.state) }];
      case 'caught_up':
        return [
          ...(update.wasReplayed ? [{ sessionUpdate: 'replay_complete' } as const] : []),
          { sessionUpdate: 'state_update', ...this.toState(update.state) },
        ];
      case 'side_failure': {
        const description = this.redactor.text(update.failure.message);

        return [
          { sessionUpdate: 'notice', severity: 'error', title: 'The command failed', description },
        ];
      }
      case 'options':
        return [
          { sessionUpdate: 'config_option_update', configOptions: toConfigOptions(update.options) },
        ];
      case 'commands':
        return [
          {
            sessionUpdate: 'available_commands_update',
            availableCommands: toCommands(update.commands),
          },
        ];
      case 'cursor': {
        const { cursorId, promptId: messageId } = update;
        const anchor = { type: 'user_message', messageId, position: 'before' } as const;

        return [{ sessionUpdate: 'cursor_update', cursorId, capabilities: FORKS, anchor }];
      }
      case 'cursor_changed':
        return [
          {
            sessionUpdate: 'cursor_update',
            cursorId: update.cursorId,
            capabilities: update.isActive ? FORKS : null,
          },
        ];
      case 'subagent':
        return [this.toSubagent(update)];
      default:
        return [toCommonUpdate(update, this.sessionId)];
    }
  }

  private toState(state: AgentState | 'idle'): acp.StateUpdate {
    if (state === 'waiting_for_user') return { state: 'requires_action' };
    if (state === 'running') return { state };
    if (state === 'idle') return { state };
    if ('stopReason' in state) return { state: 'idle', ...STOPS[state.stopReason] };

    const error = presentError(toError(state.failure), this.redactor);

    return { state: 'idle', stopReason: 'error', error };
  }

  private toSubagent({
    childId,
    state,
    title,
    description,
  }: UpdateOf<'subagent'>): acp.SessionUpdate {
    return {
      sessionUpdate: 'subagent_update',
      sessionId: childId,
      state: this.toState(state),
      ...(title !== undefined && { title, capabilities: { cancel: {} } }),
      ...(description && { description }),
    };
  }
}
