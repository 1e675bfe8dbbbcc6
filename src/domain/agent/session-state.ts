import type { StoredEvent } from '../base/events/session-event.js';
import type { CustomPrompt, Goal, Settings } from '../base/events/values.js';
import { Conversation } from '../model/context/conversation.js';
import { Inbox } from './inbox.js';
import { PARENT } from './subagents/wording.js';

/** The session's own agent, or one subagent. */
export class AgentState {
  readonly conversation = new Conversation();
  readonly inbox = new Inbox();
  name = PARENT;
  /** Of a subagent: its start is stored, and its end is not. */
  isRunning = false;

  constructor(readonly id?: string) {}
}

/** All that is true of a session, folded from its stored events and changed by nothing else. */
export class SessionState {
  readonly events: StoredEvent[] = [];
  readonly main = new AgentState();
  readonly subagents = new Map<string, AgentState>();
  /** The encodings that were named for files, by real path. */
  readonly encodings = new Map<string, string>();

  title: string | undefined;
  customPrompt: CustomPrompt | undefined;
  goal: Goal | undefined;
  /** The user said stop, and has not spoken since. */
  isHeld = false;

  /** The arguments stand only if the record that holds them was lost. */
  constructor(
    public cwd: string,
    public settings: Settings,
  ) {}

  get watermark(): number {
    return this.events.at(-1)?.seq ?? 0;
  }

  agent(agentId: string | undefined): AgentState {
    if (agentId === undefined) return this.main;

    const agent = this.subagents.get(agentId) ?? new AgentState(agentId);
    this.subagents.set(agentId, agent);

    return agent;
  }

  /** Applies a whole log, in which records may be missing. */
  restore(events: readonly StoredEvent[]): void {
    const lostTakes = answeredButNeverTaken(events);

    for (const event of events) {
      this.apply(event);

      // Left in the inbox, an answered prompt would be carried out a second time.
      if (event.type === 'input_queued' && lostTakes.has(event.entry.id)) {
        this.fold({
          type: 'input_taken',
          entryIds: [event.entry.id],
          seq: event.seq,
          at: event.at,
        });
      }
    }
  }

  apply(event: StoredEvent): void {
    this.events.push(event);
    this.fold(event);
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

function answeredButNeverTaken(events: readonly StoredEvent[]): Set<string> {
  const taken = new Set<string>();
  const lost = new Set<string>();

  for (const event of events) {
    if (event.type === 'input_taken') event.entryIds.forEach((id) => taken.add(id));

    if (event.type === 'input_settled' && !taken.has(event.inputId)) {
      const wasAnswered = 'stopReason' in event.outcome && event.outcome.stopReason !== 'cancelled';
      if (wasAnswered) lost.add(event.inputId);
    }
  }

  return lost;
}
