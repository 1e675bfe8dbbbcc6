import type { ClockPort } from '../../../ports/clock.js';
import type { DialogPlace } from '../../../ports/dialog.js';
import type { OpenedSession } from '../../../ports/runtime.js';
import type { EditorCapabilities, Emit, Update, UpdateSink } from '../../../ports/update-sink.js';
import { isActive } from '../../agent/history.js';
import type { SessionEvent, StoredEvent } from '../../base/events/session-event.js';
import type { Outcome } from '../../base/events/values.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { Recent } from '../../base/recent.js';
import type { Presentation } from '../presentation.js';
import { CommandReminder } from './command-reminder.js';
import { EventProjector } from './event-projector.js';
import { ReplayScript } from './replay-script.js';
import type { ToolResultProjector } from './tool-result-projector.js';
import { payloadBytes, UpdateQueue } from './update-queue.js';

interface PresenterDependencies {
  readonly projector: EventProjector;
  readonly cards: ToolResultProjector;
  readonly outbox: Outbox;
  readonly queue: UpdateQueue;
  readonly clock: ClockPort;
  readonly capabilities: EditorCapabilities;
  readonly limits: Limits;
  readonly sessionId: string;
  /** Hears of each live event. */
  readonly follow?: (event: SessionEvent) => void;
}

export interface ReplayOptions extends Partial<
  Pick<
    OpenedSession,
    'skipped' | 'spending' | 'title' | 'background' | 'runningCommandIds' | 'runningCallIds'
  >
> {
  /** Show nothing but the usage. */
  readonly silent: boolean;
  /** The turn that is still running. Without it or a command, whatever is open was interrupted. */
  readonly runningTurnId?: string;
}

/** How many updates a replay sends before it lets other work run. */
const UPDATES_PER_SLICE = 200;

/** After these, an agent no longer waits at its earlier question. */
const ENDS_WAIT = new Set<SessionEvent['type']>([
  'turn_ended',
  'subagent_ended',
  'workspace_moved',
]);

/** Keeps the question at which each agent waits. A background command's is not the agent's. */
function followWait(waiting: Map<string | undefined, string>, event: SessionEvent): void {
  const { agentId } = event;

  if (event.type === 'interaction_requested' && event.resumable) {
    waiting.set(agentId, event.interaction.id);
  } else if (event.type === 'interaction_settled') {
    if (waiting.get(agentId) === event.interactionId) waiting.delete(agentId);
  } else if (ENDS_WAIT.has(event.type)) {
    waiting.delete(agentId);
  }
}

/** What the projectors have made and the sink accepts, until it goes to the queue. */
export class Outbox {
  private readonly updates: Update[] = [];

  constructor(private readonly sink: UpdateSink) {}

  readonly add: Emit = (update) => {
    if (this.sink.accepts?.(update) ?? true) this.updates.push(update);
  };

  take(): Update[] {
    return this.updates.splice(0);
  }
}

/** Shows one session to one editor: events in, bounded and ordered updates out. */
export class Presenter implements Presentation {
  /** The subagents that the editor has been shown. */
  readonly subagentIds = new Recent<true>();
  readonly reminder: CommandReminder;

  private readonly projector: EventProjector;
  private readonly cards: ToolResultProjector;
  private readonly queue: UpdateQueue;
  private unschedule: (() => void) | undefined;
  private updatesSinceYield = 0;
  private isClosed = false;

  constructor(private readonly dependencies: PresenterDependencies) {
    this.projector = dependencies.projector;
    this.cards = dependencies.cards;
    this.queue = dependencies.queue;

    // The queue reports its own end.
    this.reminder = new CommandReminder(dependencies.clock, (event) => {
      this.show(event).catch(() => undefined);
    });
  }

  get tellsStates(): boolean {
    return this.dependencies.capabilities.states ?? false;
  }

  /**
   * Resolves once the event's updates have found room. It still works after an event that the sink
   * refused or that was too much to show. Once closed, it ignores events.
   */
  async show(event: SessionEvent): Promise<void> {
    if (this.isClosed) return;

    this.reminder.follow(event);
    this.dependencies.follow?.(event);

    try {
      this.project(event);
    } finally {
      // A place between its deltas would keep the rest of a message from streaming after a return.
      if (event.seq !== undefined && event.type !== 'message_delta') this.notePlace(event.seq);

      this.scheduleSnapshots();
      await this.deliver();
    }
  }

  /** Streams the stored history, each card once and in its final form. Delivers it unless held. */
  async replay(
    pages: AsyncIterable<readonly StoredEvent[]>,
    options: ReplayOptions,
  ): Promise<void> {
    const { silent, runningTurnId, spending, title, background = [] } = options;
    const { runningCommandIds = [], runningCallIds = [] } = options;
    const { cards } = this;
    const { limits, capabilities } = this.dependencies;
    const script = new ReplayScript(payloadBytes(limits), capabilities);
    cards.isReplaying = true;

    try {
      const awaitsAnswer = await this.readHistory(pages, options, script);

      // What was spent, and what the user named, stand although they were rewound.
      if (spending) this.projector.showSpending(spending);
      if (title !== undefined && !silent) this.project({ type: 'title_changed', title });
      this.project({ type: 'background_changed', work: [...background] });

      const goesOn = runningTurnId !== undefined || runningCommandIds.length > 0 || awaitsAnswer;

      if (!goesOn) this.projector.endInterrupted();
      this.projector.endHistory(runningCommandIds, runningCallIds);
      cards.publish();
      this.moveOutboxTo(script);
    } finally {
      cards.isReplaying = false;
    }

    if (!silent) this.reminder.start();

    await this.send(script.rest());
    if (this.queue.isHeld) return;

    await this.send(script.endings(!silent));
    await this.queue.flush();
  }

  /** Goes out with the next updates, to a client that wants it. */
  notePlace(seq: number, cwd?: string): void {
    const { capabilities, outbox } = this.dependencies;

    if (capabilities.places) outbox.add({ type: 'place', seq, cwd });
  }

  /** Until `endCatchUp`, commands are shown with their results, since their live output is gone. */
  beginCatchUp({ background = [] }: OpenedSession): Promise<void> {
    this.cards.isReplaying = true;
    this.projector.isCatchingUp = true;
    this.project({ type: 'background_changed', work: [...background] });

    // `passOver` drops whatever is in the outbox.
    return this.deliver();
  }

  /** Takes an event that the editor was shown on an earlier connection. */
  passOver(event: StoredEvent): void {
    // A message that is under way comes from its start.
    if (event.type !== 'message_delta') this.projectStored(event);

    this.dependencies.outbox.take();
  }

  /** Says how things stand now, and delivers all that was missed. */
  endCatchUp({
    spending,
    runningCommandIds = [],
    runningCallIds = [],
  }: OpenedSession): Promise<void> {
    this.projector.showSpending(spending);
    this.projector.endCatchUp(runningCommandIds, runningCallIds);
    this.cards.isReplaying = false;

    return this.flush();
  }

  /** Lets nothing reach the editor until `release`. */
  hold(): void {
    this.queue.hold();
  }

  release(): void {
    this.queue.release();
  }

  failTurn(failure: Outcome): boolean {
    return this.tellsStates && this.projector.failTurn(failure);
  }

  async endOpenCards(): Promise<void> {
    if (this.isClosed) return;

    this.projector.endAbandoned();
    await this.deliver();
  }

  /** Ends every card and subagent, for a session of which no more will be shown. */
  async endEverything(loss?: Outcome): Promise<void> {
    // Nobody will release it now, so waiting for what it holds would never end.
    if (this.queue.isHeld) this.close();
    if (this.isClosed) return;

    this.projector.endEverything(loss);
    await this.deliver();
  }

  /** Resolves once all that was shown so far has reached the editor. Rejects if it cannot. */
  async flush(): Promise<void> {
    this.cards.publish();
    await this.deliver();
    await this.queue.flush();
  }

  close(): void {
    this.isClosed = true;
    this.unschedule?.();
    this.reminder.stop();
    this.queue.close();
  }

  /** Where a request about this call must go. Showing the interaction announces that card. */
  placeOf(agentId: string | undefined, callId: string): DialogPlace {
    const { capabilities, sessionId } = this.dependencies;

    return { sessionId: capabilities.subagents ? (agentId ?? sessionId) : sessionId, callId };
  }

  /** Resolves to whether the history stops at a question that will be asked again. */
  private async readHistory(
    pages: AsyncIterable<readonly StoredEvent[]>,
    { silent, skipped = [] }: ReplayOptions,
    script: ReplayScript,
  ): Promise<boolean> {
    const waitingAgents = new Map<string | undefined, string>();

    for await (const page of pages) {
      if (this.isClosed) return false;

      for (const event of page) {
        if (!isActive(event, skipped)) continue;

        followWait(waitingAgents, event);

        if (silent) this.projector.passOver(event);
        else this.projectStored(event);
      }

      this.moveOutboxTo(script);
      await this.send(script.takeReady());
    }

    return waitingAgents.size > 0;
  }

  /** Lets other work run, though neither the store nor the editor may ever make it wait. */
  private async send(updates: readonly Update[]): Promise<void> {
    for (let start = 0; start < updates.length; start += UPDATES_PER_SLICE) {
      const slice = updates.slice(start, start + UPDATES_PER_SLICE);

      await this.queue.put(slice);
      this.updatesSinceYield += slice.length;
      if (this.updatesSinceYield < UPDATES_PER_SLICE) continue;

      this.updatesSinceYield = 0;
      await this.dependencies.clock.yield();
    }
  }

  private project(event: SessionEvent): void {
    if (event.type === 'subagent_started' && event.agentId)
      this.subagentIds.set(event.agentId, true);

    this.projector.project(event);
  }

  /** What the sink refuses of a history is left out, and does not stop a load. */
  private projectStored(event: StoredEvent): void {
    try {
      this.project(event);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
  }

  private moveOutboxTo(script: ReplayScript): void {
    for (const update of this.dependencies.outbox.take()) script.add(update);
  }

  private deliver(): Promise<void> {
    return this.queue.put(this.dependencies.outbox.take());
  }

  /** The next snapshots wait for these to find room, so a slow editor just gets fewer. */
  private scheduleSnapshots(): void {
    if (this.unschedule || this.isClosed || !this.cards.hasChanges) return;

    const { clock, limits } = this.dependencies;

    this.unschedule = clock.schedule(limits.cardSnapshotSeconds * 1000, () => {
      this.cards.publish();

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
