import { textOf } from '../../domain/agent/call-result.js';
import { Deferred } from '../../domain/base/async.js';
import type { EventOf, SessionEvent } from '../../domain/base/events/session-event.js';
import { Failure } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import { MessageProjector } from '../../domain/view/projection/message-projector.js';
import type { Presentation, Receipt } from '../../domain/view/session-client.js';
import type { ClockPort } from '../../ports/clock.js';
import type { DialogPlace } from '../../ports/dialog.js';
import type { Update } from '../../ports/update-sink.js';
import type { Turn } from './api.js';
import type { BerthEvent } from './events.js';
import { isRequest, RunningTurn } from './running-turn.js';

interface EventPresenterOptions {
  readonly sessionId: string;
  readonly limits: Limits;
  readonly clock: ClockPort;
  /** Hears of every event. It must not throw. */
  readonly listener: (event: BerthEvent) => void;
}

/** Turns a session's events into the few that are public, and hands each to the turns it belongs to. */
export class EventPresenter implements Presentation {
  private readonly messages: MessageProjector;
  private readonly turns = new Set<RunningTurn>();
  /** Those that the event in hand belongs to. */
  private owners: readonly RunningTurn[] = [];
  private readonly openCalls = new Map<string, EventOf<'tool_called'>>();
  private room: Deferred | undefined;
  private isClosed = false;

  constructor(private readonly options: EventPresenterOptions) {
    this.messages = new MessageProjector((update) => this.showMessage(update), options.limits);
  }

  turnFor(receipt: Receipt): Turn {
    const capacity = this.options.limits.subscriptionEvents;
    const running = new RunningTurn({ receipt, capacity, onRoom: () => this.wake() });

    this.turns.add(running);
    void receipt.outcome.then(() => this.turns.delete(running));
    this.wake();

    return running.turn;
  }

  async show(event: SessionEvent): Promise<void> {
    this.present(event);

    // One turn with room is enough: a loop may be waiting for another prompt of its own.
    while (this.turns.size > 0 && ![...this.turns].some((turn) => turn.hasRoom)) {
      await (this.room ??= new Deferred()).promise;
    }
  }

  /** Long enough for a loop that keeps up to see a call before its request. */
  flush(): Promise<void> {
    return this.options.clock.yield();
  }

  endOpenCards(): Promise<void> {
    return this.interrupt(({ agentId }) => agentId === undefined);
  }

  endEverything(): Promise<void> {
    return this.interrupt(() => true);
  }

  close(): void {
    this.isClosed = true;
  }

  placeOf(_agentId: string | undefined, callId: string): DialogPlace {
    return { sessionId: this.options.sessionId, callId };
  }

  private interrupt(isChosen: (call: SessionEvent) => boolean): Promise<void> {
    for (const { card, agentId, commandId } of [...this.openCalls.values()].filter(isChosen)) {
      const result = { status: 'interrupted' as const, content: [], display: [] };

      this.present({ type: 'tool_finished', callId: card.callId, agentId, commandId, ...result });
    }

    return Promise.resolve();
  }

  private present(event: SessionEvent): void {
    if (this.isClosed) return;

    const shared = translate(event);
    const owners = (this.owners = [...this.turns].filter(({ work }) => work.follow(event)));

    if (event.type === 'tool_called') this.openCalls.set(event.card.callId, event);
    if (event.type === 'tool_finished') this.openCalls.delete(event.callId);

    // What an embedder does to an event must not reach the transcript.
    if (shared) this.emit(structuredClone(shared));
    else if (event.agentId === undefined) this.presentOwn(event);

    for (const { work } of owners) work.count(event);
  }

  private presentOwn(event: SessionEvent): void {
    switch (event.type) {
      case 'message_delta':
        this.messages.delta(event);
        break;
      case 'assistant_message':
        this.messages.complete(event.messageId, event.blocks);
        break;
      case 'aside':
        this.messages.say(event.messageId, event.text);
        break;
      case 'plan_updated':
        this.emit({ type: 'plan', entries: structuredClone(event.entries) });
    }
  }

  private showMessage(update: Update): void {
    if (update.type === 'chunk') {
      const { role, messageId, text } = update;

      this.emit({ type: role === 'thought' ? 'thought' : 'text', messageId, text });
    } else if (update.type === 'message_reset') {
      throw new Failure(
        'unsupported_stream_revision',
        'The reply changed text that was already passed on. Send the prompt again.',
        { data: { messageId: update.messageId } },
      );
    }
  }

  private emit(event: BerthEvent): void {
    for (const turn of this.owners) turn.push(event);
    this.options.listener(event);
  }

  private wake(): void {
    this.room?.resolve();
    this.room = undefined;
  }
}

/** The events that count from subagents too. */
function translate(event: SessionEvent): BerthEvent | undefined {
  switch (event.type) {
    case 'tool_called': {
      const { callId: id, name, kind, title, input } = event.card;

      return { type: 'tool_call', call: { id, name, kind, title, input }, agentId: event.agentId };
    }
    case 'tool_progress': {
      const { callId } = event;
      const { output } = event.progress;

      return (
        output && { type: 'tool_output', callId, text: output.text, reset: output.reset ?? false }
      );
    }
    case 'tool_finished': {
      const { callId, status, content, display, exit } = event;

      return { type: 'tool_result', callId, status, text: textOf(content), display, exit };
    }
    case 'usage_reported':
      return isRequest(event)
        ? { type: 'usage', model: event.model, tokens: event.usage, costUsd: event.costUsd }
        : undefined;
    case 'notice':
      return { type: 'notice', ...event.notice };
    default:
      return undefined;
  }
}
