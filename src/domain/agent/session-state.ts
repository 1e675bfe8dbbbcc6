import type { InboxEntry } from '../base/events/messages.js';
import type { EventOf, SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { CustomPrompt, Goal, Settings } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { approximateSize } from '../base/text/size.js';
import { Conversation } from '../model/context/conversation.js';
import type { History } from './history.js';
import { PARENT } from './subagents/wording.js';

/** What a stop leaves in the log. */
export type StopEvent = EventOf<'inbox_held' | 'input_discarded'>;

/** What waits to enter one agent's history, folded from its stored events. */
class Inbox {
  private readonly waiting = new Map<string, InboxEntry>();

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  /** Oldest first. */
  get entryIds(): string[] {
    return [...this.waiting.keys()];
  }

  get entries(): InboxEntry[] {
    return [...this.waiting.values()];
  }

  has(entryId: string): boolean {
    return this.waiting.has(entryId);
  }

  apply(event: SessionEvent): void {
    if (event.type === 'input_queued') this.waiting.set(event.entry.id, event.entry);

    if (event.type === 'input_taken' || event.type === 'input_discarded') {
      for (const id of event.entryIds) this.waiting.delete(id);
    }
  }

  /** Why the entry does not fit, if it does not. */
  refusalOf(entry: InboxEntry, limits: Limits): Failure | undefined {
    if (this.waiting.size >= limits.inboxEntries) return full('entries', limits.inboxEntries);

    const size = approximateSize([...this.waiting.values(), entry]);

    return size > limits.inboxBytes ? full('bytes', limits.inboxBytes) : undefined;
  }
}

function full(unit: 'entries' | 'bytes', limit: number): Failure {
  return new Failure(
    'capacity',
    `The inbox is full (at most ${limit} ${unit}), so the message was not accepted. Send it again once the agent has taken what is waiting.`,
    { retryable: true, data: { resource: `inbox_${unit}`, limit } },
  );
}

/** The session's own agent, or one subagent. */
export class AgentState {
  readonly conversation = new Conversation();
  readonly inbox = new Inbox();
  name = PARENT;
  /** Of a subagent: its start is stored, and its end is not. */
  isRunning = false;

  constructor(readonly id?: string) {}
}

/** All that is true of a session, folded from its history. Only the journal changes it. */
export class SessionState {
  readonly main = new AgentState();
  readonly subagents = new Map<string, AgentState>();
  /** The encodings that were named for files, by real path. */
  readonly encodings = new Map<string, string>();

  title: string | undefined;
  customPrompt: CustomPrompt | undefined;
  goal: Goal | undefined;
  /** The user said stop, and has not spoken since. */
  isHeld = false;

  /** `cwd` and `settings` stand only if the record that holds them was lost. */
  constructor(
    readonly history: History,
    public cwd: string,
    public settings: Settings,
  ) {
    const lostTakes = history.lostTakes();
    const discarded = history.discardedIds();

    for (const event of history.records) {
      const { seq, at } = event;

      this.fold(
        event.type === 'input_taken'
          ? { ...event, entryIds: event.entryIds.filter((id) => !discarded.has(id)) }
          : event,
      );

      // Left in the inbox, an answered prompt would be carried out a second time.
      if (event.type === 'input_queued' && lostTakes.has(event.entry.id)) {
        this.fold({ type: 'input_taken', entryIds: [event.entry.id], seq, at });
      }
    }
  }

  get agents(): AgentState[] {
    return [this.main, ...this.subagents.values()];
  }

  agent(agentId: string | undefined): AgentState {
    if (agentId === undefined) return this.main;

    const agent = this.subagents.get(agentId) ?? new AgentState(agentId);
    this.subagents.set(agentId, agent);

    return agent;
  }

  apply(event: StoredEvent): void {
    this.history.append(event);
    this.fold(event);
  }

  /** Takes account of a stop before it is stored. Applying it again then changes nothing. */
  assume(event: StopEvent): void {
    this.fold({ ...event, seq: this.history.watermark, at: 0 });
  }

  private fold(event: StoredEvent): void {
    const agent = this.agent(event.agentId);

    agent.conversation.apply(event);
    agent.inbox.apply(event);

    switch (event.type) {
      case 'session_created':
        this.cwd = event.cwd;
        this.settings = event.settings;
        this.customPrompt = event.customPrompt;
        break;
      case 'workspace_moved':
        this.cwd = event.cwd;
        break;
      case 'custom_prompt_changed':
        this.customPrompt = event.customPrompt;
        break;
      case 'settings_changed':
        this.settings = event.settings;
        break;
      case 'title_changed':
        this.title = event.title;
        break;
      case 'inbox_held':
        this.isHeld = true;
        break;
      case 'input_queued':
        if (event.entry.source === 'user') this.isHeld = false;
        break;
      case 'goal_changed':
        this.goal = event.goal ?? undefined;
        if (this.goal?.status === 'active') this.isHeld = false;
        break;
      case 'tool_finished':
        if (event.named) this.encodings.set(event.named.path, event.named.encoding);
        break;
      case 'usage_reported':
        this.chargeGoal(event.usage ? total(event.usage) : 0, event.context?.used ?? 0);
        break;
      case 'subagent_started':
        agent.name = event.name;
        agent.isRunning = true;
        break;
      case 'subagent_ended':
        agent.isRunning = false;
        break;
      default:
    }
  }

  /** A server that reports no usage must not make a goal endless, so the estimate counts then. */
  private chargeGoal(reported: number, estimated: number): void {
    if (this.goal?.status !== 'active') return;

    this.goal = { ...this.goal, usedTokens: this.goal.usedTokens + (reported || estimated) };
  }
}

function total(usage: Readonly<Record<string, number>>): number {
  return Object.values(usage).reduce((sum, tokens) => sum + tokens, 0);
}
