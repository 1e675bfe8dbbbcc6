import { Deferred } from '../../domain/base/async.js';
import type { EventOf, SessionEvent } from '../../domain/base/events/session-event.js';
import type { Limits } from '../../domain/base/limits.js';
import type { Receipt } from '../../domain/view/open-inputs.js';
import type { Presentation } from '../../domain/view/presentation.js';
import type { ClockPort } from '../../ports/clock.js';
import type { DialogPlace } from '../../ports/dialog.js';
import type { Turn } from './api.js';
import { EventTranslator } from './event-translator.js';
import type { BerthEvent } from './events.js';
import { countIn } from './own-work.js';
import { RunningTurn } from './running-turn.js';
import type { WantedOutput } from './wanted-output.js';

interface EventPresenterOptions {
  readonly sessionId: string;
  readonly limits: Limits;
  readonly clock: ClockPort;
  /** Hears of every event. It must not throw. */
  readonly listener: (event: BerthEvent) => void;
}

/** Hands each public event of a session to the turns that it belongs to. */
export class EventPresenter implements Presentation {
  private readonly translator: EventTranslator;
  private readonly turns = new Set<RunningTurn>();
  /** Those that the event in hand belongs to. */
  private owners: readonly RunningTurn[] = [];
  private readonly openCalls = new Map<string, EventOf<'tool_called'>>();
  private room: Deferred | undefined;
  private isClosed = false;

  constructor(private readonly options: EventPresenterOptions) {
    this.translator = new EventTranslator((event) => this.emit(event), options.limits);
  }

  turnFor(receipt: Receipt, output?: WantedOutput): Turn {
    const capacity = this.options.limits.subscriptionEvents;
    const running = new RunningTurn({ receipt, output, capacity, onRoom: () => this.wake() });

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

    const owners = (this.owners = [...this.turns].filter(({ work }) => work.follow(event)));

    if (event.type === 'tool_called') this.openCalls.set(event.card.callId, event);
    if (event.type === 'tool_finished') this.openCalls.delete(event.callId);

    this.translator.take(event);
    countIn(
      owners.map(({ work }) => work),
      event,
    );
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
