import type { ClockPort } from '../../../ports/clock.js';
import type { IdPort } from '../../../ports/ids.js';
import type { Update, UpdateSink } from '../../../ports/update-sink.js';
import type { SessionEvent, StoredEvent } from '../../base/events/session-event.js';
import { type Failure, isFailure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import type { EditorCapabilities } from './capabilities.js';
import { EventProjector } from './event-projector.js';
import { ReplayScript } from './replay-script.js';
import { UpdateQueue } from './update-queue.js';

export interface PresenterOptions {
  readonly sink: UpdateSink;
  readonly capabilities: EditorCapabilities;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly limits: Limits;
  readonly sessionId: string;
  /** The mode that the editor was told when the session opened. */
  readonly mode?: string;
  /** Whether this editor sent the input, and so shows it already. */
  readonly isOwnInput: (inputId: string) => boolean;
  /** Called once if the queue dies: of overflow, a write timeout or a lost sink. */
  readonly onFailure: (failure: Failure) => void;
}

export interface ReplayOptions {
  /** Show nothing but the usage. */
  readonly silent: boolean;
  /** The turn that is still running. Without one, whatever is open was interrupted. */
  readonly runningTurnId?: string;
}

/** Where in the editor a call's card stands. */
export interface CardPlace {
  readonly sessionId: string;
  readonly callId: string;
}

/** How many events or updates a replay handles before it lets other work run. */
const EVENTS_PER_SLICE = 2000;
const UPDATES_PER_SLICE = 200;

/** Shows one session to one editor: events in, bounded and ordered updates out. */
export class Presenter {
  private readonly queue: UpdateQueue;
  private readonly projector: EventProjector;
  private outbox: Update[] = [];
  private unschedule: (() => void) | undefined;
  private isClosed = false;

  constructor(private readonly options: PresenterOptions) {
    this.queue = new UpdateQueue(options);
    this.projector = new EventProjector({
      ...options,
      emit: (update) => void this.outbox.push(update),
      newMessageId: () => options.ids.next('notice'),
    });
    this.projector.status.mode = options.mode;
  }

  /**
   * Resolves once the event's updates have found room. After `unsupported_stream_revision` or
   * `tool_presentation_capacity` the presenter still works. Once closed, it ignores events.
   */
  async show(event: SessionEvent): Promise<void> {
    if (this.isClosed) return;

    try {
      this.projector.project(event);
    } finally {
      this.scheduleSnapshots();
      await this.deliver();
    }
  }

  /** Shows the stored history, each card once and in its final form. Delivers it unless held. */
  async replay(
    pages: AsyncIterable<readonly StoredEvent[]>,
    { silent, runningTurnId }: ReplayOptions,
  ): Promise<void> {
    const { cards } = this.projector;
    const script = new ReplayScript();
    cards.isReplaying = true;

    try {
      const awaitsAnswer = await this.readHistory(pages, silent, script);

      if (runningTurnId === undefined && !awaitsAnswer) this.projector.endInterrupted();
      cards.publish();
      this.moveOutboxTo(script);
    } finally {
      cards.isReplaying = false;
    }

    const updates = script.updates();

    for (let start = 0; start < updates.length; start += UPDATES_PER_SLICE) {
      if (start > 0) await this.options.clock.yield();
      await this.queue.put(updates.slice(start, start + UPDATES_PER_SLICE));
    }

    if (!this.queue.isHeld) await this.queue.flush();
  }

  /** Lets nothing reach the editor until `release`. */
  hold(): void {
    this.queue.hold();
  }

  release(): void {
    this.queue.release();
  }

  /** Ends the cards of the turn and of the user's commands. Background subagents go on. */
  async endOpenCards(): Promise<void> {
    if (this.isClosed) return;

    this.projector.endTurn();
    this.projector.cards.endOpen(({ origin }) => origin.owner === undefined);
    await this.deliver();
  }

  /** Ends every card and subagent, for a session of which no more will be shown. */
  async endEverything(): Promise<void> {
    // Nobody will release it now, so waiting for what it holds would never end.
    if (this.queue.isHeld) this.close();
    if (this.isClosed) return;

    this.projector.endEverything();
    await this.deliver();
  }

  /** Resolves once all that was shown so far has reached the editor. Rejects if it cannot. */
  async flush(): Promise<void> {
    this.projector.cards.publish();
    await this.deliver();
    await this.queue.flush();
  }

  close(): void {
    this.isClosed = true;
    this.unschedule?.();
    this.queue.close();
  }

  /** Where a request about this call must go. Showing the interaction announces that card. */
  placeOf(agentId: string | undefined, callId: string): CardPlace {
    const { capabilities, sessionId } = this.options;

    return { sessionId: capabilities.subagents ? (agentId ?? sessionId) : sessionId, callId };
  }

  /** Resolves to whether the history stops at a question that will be asked again. */
  private async readHistory(
    pages: AsyncIterable<readonly StoredEvent[]>,
    silent: boolean,
    script: ReplayScript,
  ): Promise<boolean> {
    const awaitsAnswer = new Map<string | undefined, boolean>();
    let count = 0;

    for await (const page of pages) {
      for (const event of page) {
        if (this.isClosed) return false;

        if ('settings' in event) this.projector.status.mode = event.settings.mode;
        awaitsAnswer.set(event.agentId, stillAwaitsAnswer(awaitsAnswer.get(event.agentId), event));

        if (silent) this.projector.passOver(event);
        else this.projectStored(event);

        this.moveOutboxTo(script);
        count += 1;
        if (count % EVENTS_PER_SLICE === 0) await this.options.clock.yield();
      }
    }

    return [...awaitsAnswer.values()].includes(true);
  }

  /** A message that was once revised shows as it first went out, and does not stop a load. */
  private projectStored(event: StoredEvent): void {
    try {
      this.projector.project(event);
    } catch (error) {
      if (!isFailure(error, 'unsupported_stream_revision')) throw error;
    }
  }

  private moveOutboxTo(script: ReplayScript): void {
    for (const update of this.outbox) script.add(update);
    this.outbox.length = 0;
  }

  private deliver(): Promise<void> {
    const updates = this.outbox;
    this.outbox = [];

    return this.queue.put(updates);
  }

  /** The next snapshots wait for these to find room, so a slow editor just gets fewer. */
  private scheduleSnapshots(): void {
    if (this.unschedule || this.isClosed || !this.projector.cards.hasChanges) return;

    const { clock, limits } = this.options;

    this.unschedule = clock.schedule(limits.cardSnapshotSeconds * 1000, () => {
      this.projector.cards.publish();

      this.deliver().then(
        () => {
          this.unschedule = undefined;
          this.scheduleSnapshots();
        },
        // The queue reports its own end.
        () => undefined,
      );
    });
  }
}

function stillAwaitsAnswer(before: boolean | undefined, event: SessionEvent): boolean {
  if (event.type === 'interaction_requested') return event.resumable;

  const endings = ['interaction_settled', 'turn_ended', 'subagent_ended', 'workspace_moved'];

  return before === true && !endings.includes(event.type);
}
