import { Deferred } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Limits } from '../base/limits.js';
import { approximateSize } from '../base/text/size.js';

/** The events that wait for one client to pull them. */
export class Subscription {
  private events: SessionEvent[] = [];
  private size = 0;
  private ended = false;
  private arrival: Deferred | undefined;
  private drain: Deferred | undefined;

  constructor(private readonly limits: Limits) {}

  get hasEnded(): boolean {
    return this.ended;
  }

  get isFull(): boolean {
    const { subscriptionEvents, subscriptionBytes } = this.limits;

    return this.events.length >= subscriptionEvents || this.size >= subscriptionBytes;
  }

  push(event: SessionEvent): void {
    if (this.ended || (this.isFull && isExpendable(event))) return;

    this.events.push(event);
    this.size += event.type === 'message_delta' ? event.text.length : approximateSize(event);
    this.arrival?.resolve();
  }

  async next(): Promise<readonly SessionEvent[] | undefined> {
    while (this.events.length === 0 && !this.ended) await (this.arrival = new Deferred()).promise;

    this.arrival = undefined;

    return this.ended ? undefined : this.take();
  }

  /** Resolves when what is waiting now has been pulled, or never will be. */
  drained(): Promise<void> {
    return this.events.length === 0 ? Promise.resolve() : (this.drain ??= new Deferred()).promise;
  }

  end(): void {
    this.ended = true;
    this.take();
    this.arrival?.resolve();
  }

  private take(): SessionEvent[] {
    const { events } = this;

    this.events = [];
    this.size = 0;
    this.drain?.resolve();
    this.drain = undefined;

    return events;
  }
}

/** A running command cannot be paused. Its card marks the gap, and its result fills it. */
function isExpendable(event: SessionEvent): boolean {
  return event.type === 'tool_progress' && event.progress.terminalId === undefined;
}
