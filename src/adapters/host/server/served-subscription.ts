import { Deferred, waitAtMost } from '../../../domain/base/async.js';
import type { PromptPart } from '../../../domain/base/events/messages.js';
import type { SessionEvent, StoredEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import { approximateSize } from '../../../domain/base/text/size.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { SessionHandle } from '../../../ports/runtime.js';
import type { Batch } from '../protocol.js';
import { EventBacklog } from './event-backlog.js';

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

interface ServedSubscriptionDependencies {
  readonly clientId: string;
  readonly handle: SessionHandle;
  readonly clock: ClockPort;
  readonly limits: Limits;
  /** The event as this client may see it. */
  readonly personalise: (event: SessionEvent) => SessionEvent;
  readonly onTurnChange: (turnId: string | undefined) => void;
}

/** Pulls one handle's events as fast as they come, so that its client holds up no turn. */
export class ServedSubscription {
  readonly clientId: string;
  readonly handle: SessionHandle;

  private readonly backlog: EventBacklog;
  private nextEvent: Deferred | undefined;
  /** Present from handing out a batch until the client has come back and found nothing more. */
  private showing: Deferred | undefined;
  private turnId: string | undefined;
  private unschedule: (() => void) | undefined;
  private hasEnded = false;
  private loss: Failure | undefined;

  constructor(private readonly dependencies: ServedSubscriptionDependencies) {
    this.clientId = dependencies.clientId;
    this.handle = dependencies.handle;
    this.backlog = new EventBacklog(this.handle.opened.watermark, dependencies.limits);
  }

  /** Runs until the handle ends. */
  async run(): Promise<void> {
    const { handle, clock, limits, personalise } = this.dependencies;

    try {
      this.noteTurn();

      for (let events = await handle.next(); events; events = await handle.next()) {
        for (const event of events)
          this.backlog.add(withoutLargeResult(personalise(event), limits));

        this.noteTurn();

        if (!events.every(({ type }) => PRELUDE.has(type))) this.wake();
        else this.unschedule ??= clock.schedule(PRELUDE_MS, () => this.wake());
      }
    } catch (error) {
      this.loss = Failure.from(error);
      throw error;
    } finally {
      this.hasEnded = true;
      this.wake();
      this.showing?.resolve();
    }
  }

  /** An empty batch after `waitMs` tells the client that the host is alive. Null is the end. */
  async next(after: number, waitMs: number): Promise<Batch | null> {
    if (!this.hasEnded && !this.backlog.hasEventsAfter(after)) {
      this.showing?.resolve();
      this.showing = undefined;
      this.nextEvent = new Deferred();

      await waitAtMost(this.dependencies.clock, waitMs, this.nextEvent.promise);
    }

    this.showing ??= new Deferred();

    if (this.loss && !this.backlog.hasEventsAfter(after)) throw this.loss;

    return this.hasEnded && !this.loss ? null : this.backlog.take();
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
    this.nextEvent?.resolve();
  }
}

/** A control character, as JSON spells it. */
const WIDEST_CHARACTER_BYTES = 6;

/** A large result is left out of the subscription. The transcript has it. */
export function withoutLargeResult(event: SessionEvent, limits: Limits): SessionEvent {
  const isLargeResult =
    event.type === 'tool_finished' &&
    event.seq !== undefined &&
    approximateSize(event) > limits.hostInlineResultBytes;

  return isLargeResult ? { ...event, content: [], display: [], contentOmitted: true } : event;
}

/** The first of these events, as many as one range holds but at least one. */
export function rangeOf(events: readonly StoredEvent[], limits: Limits): StoredEvent[] {
  // Measuring costs as much as sending, so it is left out where the answer is plain.
  if (approximateSize(events) * WIDEST_CHARACTER_BYTES <= limits.hostRangeBytes) return [...events];

  const range: StoredEvent[] = [];
  let size = 0;

  for (const event of events) {
    size += Buffer.byteLength(JSON.stringify(event));
    if (size > limits.hostRangeBytes) return range.length > 0 ? range : [abridged(event)];

    range.push(event);
  }

  return range;
}

/** Leaves out what only the model or an undo needs, and what no editor would be shown. */
function abridged(event: StoredEvent): StoredEvent {
  switch (event.type) {
    case 'input_queued':
      return { ...event, entry: { ...event.entry, parts: event.entry.parts.map(abridgedPart) } };
    case 'command_entered':
      return { ...event, parts: event.parts.map(abridgedPart) };
    case 'tool_finished':
      return { ...event, content: [], display: [tooLarge('result')] };
    case 'file_changed':
      return { ...event, change: { ...event.change, removed: '', inserted: '' } };
    default:
      return event;
  }
}

function abridgedPart(part: PromptPart): PromptPart {
  if (part.type === 'image') return tooLarge('image');

  return part.type === 'link' ? { ...part, content: undefined } : part;
}

function tooLarge(what: string): { type: 'text'; text: string } {
  return { type: 'text', text: `[The ${what} is too large to show.]` };
}
