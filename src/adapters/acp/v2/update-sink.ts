import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { BackgroundItem } from '../../../domain/base/events/cards.js';
import type {
  WorkUsage,
  CommandInfo,
  SettingOption,
  StopReason,
} from '../../../domain/base/events/values.js';
import { Recent } from '../../../domain/base/recent.js';
import type { Redactor } from '../../../domain/base/text/redactor.js';
import { UNKNOWN_EXIT } from '../../../domain/tools/terminal/ending.js';
import type { AgentState, Chunk, Update, UpdateSink } from '../../../ports/update-sink.js';
import type { Transport } from '../link.js';
import { toOutput } from '../prompts.js';
import { toCommonUpdate, toUsage, type UpdateOf } from '../updates.js';
import { presentError } from '../wire-errors.js';
import type { Cancellables } from './cancellables.js';
import { toError } from './errors.js';
import { Terminals } from './terminals.js';
import { type Card, commandOf, ToolCalls } from './tool-calls.js';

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

type Notification = acp.UpdateSessionNotification;
type State = AgentState | 'idle';

interface SinkOptions {
  readonly sessionId: string;
  readonly cancellables: Cancellables;
  readonly redactor: Redactor;
}

function toBackground({ kind, callId, agentId = '' }: BackgroundItem): acp.BackgroundWork {
  return kind === 'command'
    ? { type: 'terminal', terminalId: callId }
    : { type: 'subagent', sessionId: agentId };
}

/** Says one session's updates in v2. A subagent's id is its session id. */
export class V2UpdateSink implements UpdateSink {
  private readonly sessionId: string;
  private readonly calls: ToolCalls;
  private readonly terminals: Terminals;
  private readonly announcedChildren = new Recent<true>();
  private background: readonly BackgroundItem[] = [];
  /** Of the session's own agent, once the editor has been told. Why it is idle is said only once. */
  private state: Extract<State, string> | undefined;

  constructor(
    private readonly channel: Pick<Transport, 'notify'>,
    private readonly options: SinkOptions,
  ) {
    this.sessionId = options.sessionId;
    this.calls = new ToolCalls(options.cancellables);
    this.terminals = new Terminals(options.cancellables);
  }

  async send(updates: readonly Update[]): Promise<void> {
    const notifications: Notification[] = [];

    for (const update of updates) {
      const sessionId = update.agentId ?? this.sessionId;

      if (update.type === 'card_opened' || update.type === 'card_changed') {
        notifications.push(
          ...this.terminalOf(sessionId, update),
          ...(await this.calls.update(sessionId, update)),
        );
      } else if (update.type === 'background') {
        notifications.push(...this.list(update));
      } else if (update.type === 'background_output') {
        notifications.push(...this.terminals.writeAll(update.callId, update.text));
      } else {
        for (const said of this.say(update)) notifications.push({ sessionId, update: said });
      }
    }

    return this.channel.notify('session/update', notifications);
  }

  private terminalOf(sessionId: string, card: Card): Notification[] {
    const { terminals } = this;
    const { callId } = card;

    if (card.type === 'card_opened') {
      const { header, displayTerminal: place } = card;

      return place
        ? terminals.open(sessionId, callId, { command: commandOf(header), ...place })
        : [];
    }

    const { terminalOutput, status = 'pending' } = card;
    const goesOn = this.background.some((item) => item.callId === callId);
    const hasEnded = status !== 'pending' && status !== 'in_progress';
    const terminalExit =
      hasEnded && terminals.adopt(sessionId, callId) ? UNKNOWN_EXIT : card.terminalExit;

    return [
      ...(terminalOutput ? terminals.write(sessionId, callId, terminalOutput) : []),
      ...(terminalExit && !goesOn ? terminals.exit(callId, terminalExit) : []),
    ];
  }

  /** The list comes with the state, after the start or the end of each thing in it. */
  private list({ work, ended }: UpdateOf<'background'>): Notification[] {
    const { sessionId, state } = this;

    this.background = work;

    return [
      ...ended.flatMap(({ callId, exit }) => this.terminals.exit(callId, exit)),
      ...work.flatMap((item) => this.announce(item)),
      ...(state ? [{ sessionId, update: this.toStateUpdate({ state }) }] : []),
    ];
  }

  private announce({ kind, callId, agentId = '', title }: BackgroundItem): Notification[] {
    const { sessionId } = this;

    if (kind === 'command') return this.terminals.open(sessionId, callId, { command: title });
    if (this.announcedChildren.has(agentId)) return [];

    return [
      {
        sessionId,
        update: this.toSubagent({ type: 'subagent', childId: agentId, state: 'running', title }),
      },
    ];
  }

  private say(
    update: Exclude<Update, { type: Card['type'] | 'background' | 'background_output' }>,
  ): acp.SessionUpdate[] {
    switch (update.type) {
      case 'chunk':
        return [toCommonUpdate({ ...update, messageId: idOf(update) }, this.sessionId)];
      case 'message_reset':
        return [toReset(update)];
      case 'state':
        return [this.toStateUpdate(update)];
      case 'caught_up':
        return [
          ...(update.wasReplayed ? [{ sessionUpdate: 'replay_complete' } as const] : []),
          this.toStateUpdate(update),
        ];
      case 'side_failure': {
        const description = this.options.redactor.text(update.failure.message);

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

  private toStateUpdate(update: {
    state: State;
    usage?: WorkUsage;
    agentId?: string;
  }): acp.SessionUpdate {
    const { state, usage, agentId } = update;
    if (agentId !== undefined) return { sessionUpdate: 'state_update', ...this.toState(state) };

    const more = { background: this.background.map(toBackground), ...toUsage(usage) };

    this.state = typeof state === 'string' ? state : 'idle';

    return { sessionUpdate: 'state_update', ...this.toState(state), ...more };
  }

  private toState(state: State): acp.StateUpdate {
    if (state === 'waiting_for_user') return { state: 'requires_action' };
    if (state === 'running') return { state };
    if (state === 'idle') return { state };
    if ('stopReason' in state)
      return { state: 'idle', ...STOPS[state.stopReason], ...toOutput(state) };

    const error = presentError(toError(state.failure), this.options.redactor);

    return { state: 'idle', stopReason: 'error', error };
  }

  private toSubagent({
    childId,
    state,
    title,
    description,
  }: UpdateOf<'subagent'>): acp.SessionUpdate {
    this.announcedChildren.set(childId, true);

    return {
      sessionUpdate: 'subagent_update',
      sessionId: childId,
      state: this.toState(state),
      ...(title !== undefined && { title, capabilities: { cancel: {} } }),
      ...(description && { description }),
    };
  }
}
