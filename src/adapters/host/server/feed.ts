import { Deferred, waitAtMost } from '../../../domain/base/async.js';
import type { SessionEvent, StoredEvent } from '../../../domain/base/events/session-event.js';
import type { Limits } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { SessionHandle } from '../../../ports/runtime.js';
import type { Batch } from '../protocol.js';
import { Backlog } from './backlog.js';
import { announced, rangeOf } from './transit.js';

const SHOWING_MS = 1000;
const PRELUDE_MS = 20;

/** These lead up to a reply. Sent one by one, they would only delay its first chunk. */
const PRELUDE = new Set<SessionEvent['type']>([
  'input_queued',
  'input_taken',
  'turn_started',
  'system_prompt',
  'context_note',
]);

interface FeedDependencies {
  readonly handle: SessionHandle;
  readonly clock: ClockPort;
  readonly limits: Limits;
  /** The event as this client may see it. */
  readonly personalise: (event: SessionEvent) => SessionEvent;
  readonly onTurnChange: (turnId: string | undefined) => void;
}

/** Pulls one handle's events as fast as they come, so that its client holds up no turn. */
export class Feed {
  readonly handle: SessionHandle;

  private readonly backlog: Backlog;
  private news: Deferred | undefined;
  /** Present from handing out a batch until the client has come back and found nothing more. */
  private showing: Deferred | undefined;
  private turnId: string | undefined;
  private unschedule: (() => void) | undefined;
  private hasEnded = false;

  constructor(private readonly dependencies: FeedDependencies) {
    this.handle = dependencies.handle;
    this.backlog = new Backlog(this.handle.opened.watermark, dependencies.limits);
  }

  /** Runs until the handle ends. */
  async run(): Promise<void> {
    const { handle, clock, limits, personalise } = this.dependencies;

    try {
      this.noteTurn();

      for (let events = await handle.next(); events; events = await handle.next()) {
        for (const event of events) this.backlog.add(announced(personalise(event), limits));

        this.noteTurn();

        if (!events.every(({ type }) => PRELUDE.has(type))) this.wake();
        else this.unschedule ??= clock.schedule(PRELUDE_MS, () => this.wake());
      }
    } finally {
      this.hasEnded = true;
      this.wake();
      this.showing?.resolve();
    }
  }

  /** An empty batch after `waitMs` tells the client that the host is alive. Null is the end. */
  async next(after: number, waitMs: number): Promise<Batch | null> {
    if (!this.hasEnded && !this.backlog.hasNews(after)) {
      this.showing?.resolve();
      this.showing = undefined;
      this.news = new Deferred();

      await waitAtMost(this.dependencies.clock, waitMs, this.news.promise);
    }

    this.showing ??= new Deferred();

    return this.hasEnded ? null : this.backlog.take();
  }

  /** Gives a client that is reading a moment to show all that has happened. */
  async shown(): Promise<void> {
    const { clock } = this.dependencies;

    await clock.yield();
    if (this.showing) await waitAtMost(clock, SHOWING_MS, this.showing.promise);
  }

  /** The next range of the transcript. Empty if there is no more. */
  async read(after: number, upTo: number): Promise<StoredEvent[]> {
    for await (const page of this.handle.transcript(after, upTo)) {
      return rangeOf(page, this.dependencies.limits);
    }

    return [];
  }

  /** Tells the client ahead of the events, since it must be able to stop what it has not shown. */
  noteTurn(): void {
    const turnId = this.handle.runningTurnId();
    if (turnId === this.turnId) return;

    this.turnId = turnId;
    this.dependencies.onTurnChange(turnId);
  }

  private wake(): void {
    this.unschedule?.();
    this.unschedule = undefined;
    this.news?.resolve();
  }
}
