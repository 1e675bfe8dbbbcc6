import type { EventOf, SessionEvent } from '../../domain/base/events/session-event.js';
import type { StopReason, TokenUsage } from '../../domain/base/events/values.js';
import type { TurnResult } from './events.js';

const GOAL_COMMAND = /^\s*\/goal(?!\S)/;
const NO_TOKENS: TokenUsage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** A command that reports the context's size only corrects the meter, and a lost reply a budget. */
export function isRequest({ commandId, context, isLost }: EventOf<'usage_reported'>): boolean {
  return !isLost && (commandId === undefined || context === undefined);
}

/** Tells one input's work from all else that its session does, and adds up its result. */
export class OwnWork {
  /** Whether the session's agent works for it: it was taken by a turn, or is a `/goal` under way. */
  private isServed = false;
  private isGoal = false;
  private isGoalActive = false;
  private isSettled = false;
  private readonly agentIds = new Set<string>();
  private readonly requests: EventOf<'usage_reported'>[] = [];
  private finished = { messageId: '', text: '' };
  private latest = this.finished;

  constructor(private readonly inputId: string) {}

  /** Whether the agent works for it, and will do so in no further turn. */
  get endsWithTurn(): boolean {
    return this.isServed && !this.isGoalActive;
  }

  /** Takes every event in order. Returns whether it belongs to this input. */
  follow(event: SessionEvent): boolean {
    if (this.isSettled) return false;

    switch (event.type) {
      case 'input_taken':
        this.isServed ||= event.entryIds.includes(this.inputId);
        break;
      case 'command_entered':
        this.isGoal ||=
          event.inputId === this.inputId &&
          event.parts.some((part) => part.type === 'text' && GOAL_COMMAND.test(part.text));
        break;
      case 'goal_changed':
        this.isGoalActive = this.isGoal && event.goal?.status === 'active';
        this.isServed ||= this.isGoalActive;
        break;
      case 'subagent_started':
        if (this.isServed && event.agentId) this.agentIds.add(event.agentId);
        break;
      case 'input_settled':
        this.isSettled = event.inputId === this.inputId;
    }

    if (event.commandId !== undefined) return event.commandId === this.inputId;
    if (event.agentId !== undefined) return this.agentIds.has(event.agentId);

    return this.isServed || event.type === 'notice';
  }

  addText(messageId: string, text: string): void {
    const before = messageId === this.latest.messageId ? this.latest.text : '';

    this.latest = { messageId, text: before + text };
  }

  /** Takes each of its own events, after any text that came of it. */
  count(event: SessionEvent): void {
    if (event.type === 'usage_reported' && isRequest(event)) this.requests.push(event);

    // A message that broke off gives way to its retry, even to one without text.
    if (event.type === 'assistant_message' && !event.agentId && !event.interrupted) {
      if (event.messageId === this.latest.messageId) this.finished = this.latest;
      this.latest = this.finished;
    }
  }

  result(stopReason: StopReason): TurnResult {
    return { stopReason, text: this.latest.text, ...this.spending() };
  }

  spending(): Pick<TurnResult, 'usage' | 'costUsd'> {
    let usage = this.requests.length > 0 ? NO_TOKENS : undefined;
    let costUsd = usage && 0;

    // A sum with a gap in it would pass for the whole.
    for (const { usage: more, costUsd: cost } of this.requests) {
      costUsd = costUsd === undefined || cost === undefined ? undefined : costUsd + cost;
      usage = usage &&
        more && {
          input: usage.input + more.input,
          output: usage.output + more.output,
          cacheRead: usage.cacheRead + more.cacheRead,
          cacheWrite: usage.cacheWrite + more.cacheWrite,
        };
    }

    return { ...(usage && { usage }), ...(costUsd !== undefined && { costUsd }) };
  }
}

/** Of the prompts that share a request, only the oldest counts it, so that a sum has it once. */
export function countIn(owners: readonly OwnWork[], event: SessionEvent): void {
  if (event.type !== 'usage_reported') {
    for (const work of owners) work.count(event);
  } else {
    // A goal is older than a prompt that gets a turn between its own.
    (owners.find((work) => work.endsWithTurn) ?? owners[0])?.count(event);
  }
}
