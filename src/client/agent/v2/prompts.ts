import * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { Deferred } from '../../../domain/base/async.js';
import { Recent } from '../../../domain/base/recent.js';
import type { ClockPort } from '../../../ports/clock.js';
import { CLIENT_LIMITS } from '../../limits.js';
import { failureOf } from '../agent-errors.js';
import type { TurnEnd } from '../agent-link.js';

const { SessionUpdate, StateUpdate, IdleStateUpdate } = acp;

const MOST_HELD_UPDATES = 1024;

interface Prompt {
  readonly end: Deferred<acp.IdleStateUpdate>;
  /** Until the receipt says which is its own: each user message since, and the idle after that. */
  readonly echoes: Recent<acp.IdleStateUpdate | undefined>;
  hasReceipt: boolean;
  /** The end of some work that came before the receipt. */
  earlyEnd?: acp.IdleStateUpdate;
  stopWaiting?: () => void;
}

/**
 * This client's prompts in one session. A prompt is over at the first end of work after its message
 * was inserted, which its echo or its receipt shows, whichever comes first.
 */
export class Prompts {
  private readonly open = new Set<Prompt>();
  private readonly ownIds = new Recent<true>();
  private readonly held: { readonly messageId: string; readonly update: acp.SessionUpdate }[] = [];
  private isWorking = false;

  /** `release` gets what has turned out to be for the user to see. */
  constructor(
    private readonly clock: ClockPort,
    private readonly release: (update: acp.SessionUpdate) => void,
  ) {}

  /** Resolves when the turn has ended, and rejects if it has failed. */
  async follow(receipt: Promise<acp.PromptResponse>): Promise<TurnEnd> {
    const prompt: Prompt = { end: new Deferred(), echoes: new Recent(), hasReceipt: false };

    this.open.add(prompt);

    try {
      this.acknowledge(prompt, (await receipt).messageId);

      const idle = await prompt.end.promise;
      if (IdleStateUpdate.isError(idle)) throw errorOf(idle);

      return { stopReason: idle.stopReason ?? 'end_turn', _meta: idle._meta };
    } finally {
      prompt.stopWaiting?.();
      this.open.delete(prompt);
      this.releaseHeld();
    }
  }

  /** Takes note of an update. True if it is, or may be, the echo of one of these prompts. */
  take(update: acp.SessionUpdate): boolean {
    switch (update.sessionUpdate) {
      case 'user_message':
      case 'user_message_chunk':
        return this.takeUserMessage(String(update.messageId), update);
      case 'agent_message':
      case 'agent_message_chunk':
        // Some agents answer a command without reporting that they run.
        if (this.open.size > 0) this.begin();

        return false;
      default:
        if (SessionUpdate.isStateUpdate(update)) this.takeState(update);

        return false;
    }
  }

  private get awaitsReceipt(): boolean {
    return [...this.open].some(({ hasReceipt }) => !hasReceipt);
  }

  private takeUserMessage(messageId: string, update: acp.SessionUpdate): boolean {
    if (this.ownIds.has(messageId)) return true;

    for (const { echoes } of this.open) {
      if (!echoes.has(messageId)) echoes.set(messageId, undefined);
    }

    if (!this.awaitsReceipt || this.held.length >= MOST_HELD_UPDATES) return false;

    this.held.push({ messageId, update });

    return true;
  }

  private takeState(state: acp.StateUpdate): void {
    if (StateUpdate.isRunning(state) || StateUpdate.isRequiresAction(state)) this.begin();

    // An idle while idle is a snapshot, and may repeat the reason of an earlier stop.
    if (!StateUpdate.isIdle(state) || !this.isWorking) return;

    const isOwn = [...this.open].some(({ hasReceipt, echoes }) => hasReceipt || echoes.size > 0);

    this.isWorking = false;
    for (const prompt of this.open) this.end(prompt, state);

    // No prompt is going to report this.
    if (!isOwn && IdleStateUpdate.isError(state)) {
      const title = failureOf(errorOf(state)).message;

      this.release({ sessionUpdate: 'notice', severity: 'error', title });
    }
  }

  private begin(): void {
    this.isWorking = true;

    for (const prompt of this.open) {
      prompt.stopWaiting?.();
      prompt.earlyEnd = undefined;
    }
  }

  private end(prompt: Prompt, idle: acp.IdleStateUpdate): void {
    if (prompt.hasReceipt) prompt.end.resolve(idle);

    prompt.earlyEnd = idle;
    for (const [id, end] of [...prompt.echoes]) prompt.echoes.set(id, end ?? idle);
  }

  private acknowledge(prompt: Prompt, messageId: string): void {
    const { echoes, earlyEnd } = prompt;
    const end = echoes.get(messageId);

    prompt.hasReceipt = true;
    this.ownIds.set(messageId, true);
    this.releaseHeld();

    if (end) {
      prompt.end.resolve(end);
    } else if (earlyEnd && !echoes.has(messageId)) {
      // Whose work that was shows only in whether more follows.
      prompt.stopWaiting = this.clock.schedule(CLIENT_LIMITS.turnStartSeconds * 1000, () =>
        prompt.end.resolve(earlyEnd),
      );
    }
  }

  private releaseHeld(): void {
    if (this.awaitsReceipt) return;

    for (const { messageId, update } of this.held.splice(0)) {
      if (!this.ownIds.has(messageId)) this.release(update);
    }
  }
}

function errorOf({ error }: acp.ErrorStopReason): acp.RequestError {
  const { code = -32603, message = 'The turn failed, and the agent gave no cause.' } = error ?? {};

  return new acp.RequestError(code, message, error?.data);
}
