import type {
  AvailableCommand,
  ContentBlock,
  UsageUpdate,
} from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { Deferred, onAbort } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { ClockPort } from '../../ports/clock.js';
import type { AgentConnection } from '../agent/agent-connection.js';
import { isAbort } from '../agent/agent-errors.js';
import type { OpenedSession, TurnEnd } from '../agent/agent-link.js';
import { CLIENT_LIMITS } from '../limits.js';
import { label, textOf } from '../view/layout.js';
import type { Update } from '../view/updates.js';
import { Settings, valueMeant, type Setting } from './settings.js';

const TITLE_START = 40;

/** Version 1 announces neither the start nor the end of a turn that this client did not prompt. */
const STREAM_PAUSE_MS = 2000;

const WithCommands = z.object({
  availableCommands: z.array(z.looseObject({ name: z.string(), description: z.string() })).min(1),
});

/** One open session, as the client knows it. */
export class AgentSession {
  settings = new Settings();
  commands: readonly AvailableCommand[] = [];
  usage?: UsageUpdate;
  title?: string;
  /** Whether nothing has ever been said in it. */
  isBlank: boolean;
  private readonly listing = new Deferred();
  private turn = new AbortController();
  private firstWords = '';
  private streamsUntil = 0;
  /** What the agent has said of itself, if it does. */
  private isWorking?: boolean;

  /** A new session has no id until the agent has answered. */
  constructor(
    private readonly connection: AgentConnection,
    private readonly clock: ClockPort,
    public id = '',
  ) {
    this.isBlank = id === '';
  }

  /** Aborts at the next `cancel`. */
  get turnSignal(): AbortSignal {
    return this.turn.signal;
  }

  /** Resolves once the agent has listed its commands, which not every agent does. */
  get commandsListed(): Promise<void> {
    return this.listing.promise;
  }

  /** Whether the title says more than the start of the first prompt does. */
  get hasOwnTitle(): boolean {
    // Berth's titles name what was attached, such as piped input, after an `@`.
    const start = label(this.title ?? '', TITLE_START).replace(/(?:^| )@.*|…$/, '');

    return !this.firstWords.startsWith(start);
  }

  /** Whether a reply seems to be streaming, whoever started its turn. */
  get isStreaming(): boolean {
    return this.isWorking ?? this.clock.now() < this.streamsUntil;
  }

  /** Takes the reply that opened it. */
  takeOpening(reply: OpenedSession): void {
    this.settings = new Settings(reply);

    const commands = WithCommands.safeParse(reply).data?.availableCommands;
    if (commands) this.takeCommands(commands);
  }

  /** Takes an update that is no replay. Usage follows the end of a reply. */
  followStream({ sessionUpdate: type }: Update): void {
    if (type === 'usage_update') this.streamsUntil = 0;

    if (type === 'agent_message_chunk' || type === 'agent_thought_chunk') {
      this.streamsUntil = this.clock.now() + STREAM_PAUSE_MS;
    }
  }

  /** Takes note of an update, and returns the settings that it changed. */
  apply(update: Update): Setting[] {
    switch (update.sessionUpdate) {
      case 'current_mode_update':
        return this.settings.setMode(update.currentModeId);
      case 'config_option_update':
      case 'options':
        return this.settings.takeOptions(update);
      case 'available_commands_update':
        this.takeCommands(update.availableCommands);
        break;
      case 'activity':
        this.isWorking = update.isWorking;
        break;
      case 'usage_update':
        this.usage = update;
        break;
      case 'session_info_update':
        if (update.title !== undefined) this.title = update.title ?? undefined;
        break;
    }

    return [];
  }

  /** After `cancel`, an agent that does not answer in time is no longer waited for. */
  async prompt(prompt: ContentBlock[], _meta?: Record<string, unknown>): Promise<TurnEnd> {
    const { signal } = this.turn;
    const givenUp = new Deferred<TurnEnd>();
    let unschedule: (() => void) | undefined;

    const unlisten = onAbort(signal, () => {
      unschedule = this.clock.schedule(CLIENT_LIMITS.agentStopSeconds * 1000, () =>
        givenUp.resolve({ stopReason: 'cancelled' }),
      );
    });

    this.isBlank = false;
    this.firstWords ||= label(prompt.map(textOf).join(' '));

    try {
      const answer = this.connection.request('session/prompt', {
        sessionId: this.id,
        prompt,
        ...(_meta && { _meta }),
      });

      return await Promise.race([answer, givenUp.promise]);
    } catch (error) {
      if (signal.aborted && isAbort(error)) return { stopReason: 'cancelled' };

      throw error;
    } finally {
      this.streamsUntil = 0;
      unlisten();
      unschedule?.();
    }
  }

  /** Adds to the running turn. False if that has ended, so that a prompt is needed. */
  steer(prompt: ContentBlock[]): Promise<boolean> {
    return this.connection.steer(this.id, prompt);
  }

  /** Stops the session's turn, whoever started it, and closes its open questions. */
  cancel(): void {
    const { turn } = this;
    this.turn = new AbortController();

    this.connection.cancel(this.id);
    turn.abort();
  }

  setting(name: string): Setting {
    const setting = this.settings.find(name);
    if (setting) return setting;

    throw new Failure('invalid_input', `${this.connection.name} has no setting "${name}".`);
  }

  /** Returns the settings that changed, unless an update has told of them already. */
  async set(name: string, text: string): Promise<Setting[]> {
    const setting = this.setting(name);
    const sessionId = this.id;

    // An agent may take more models than it lists.
    const value = valueMeant(setting, text) ?? (setting.category === 'model' ? text : undefined);
    if (value === undefined) throw unknownValue(setting, text);
    if (value === setting.current) return [];

    if (setting.type === 'mode') {
      await this.connection.request('session/set_mode', { sessionId, modeId: value });

      return this.settings.setMode(value);
    }

    const reply = await this.connection.request('session/set_config_option', {
      sessionId,
      configId: setting.id,
      ...(setting.type === 'boolean' ? { type: 'boolean', value: value === 'true' } : { value }),
    });

    const changed = this.settings.takeOptions(reply);

    // Older agents answer without the options.
    return changed.length > 0 ? changed : this.settings.setValue(setting.id, value);
  }

  private takeCommands(commands: readonly AvailableCommand[]): void {
    this.commands = commands;
    this.listing.resolve();
  }
}

function unknownValue({ id, values }: Setting, text: string): Failure {
  const known = values.map(({ value }) => value).join(', ');

  return new Failure('invalid_input', `There is no ${id} "${text}". Choose from: ${known}.`);
}
