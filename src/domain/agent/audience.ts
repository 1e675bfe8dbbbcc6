import { abortable } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Limits } from '../base/limits.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Client } from './client.js';
import { Subscription } from './subscription.js';

/** One attached client. */
export interface Seat {
  readonly client: Client;
  readonly subscription: Subscription;
  /** The ids of its submissions that have not been admitted yet. */
  readonly arriving: Set<string>;
  /** The client knows the session, so it may be asked things. */
  isReady: boolean;
}

/** The clients that are attached to a session. */
export class Audience {
  private readonly seats = new Map<string, Seat>();
  private readonly joinListeners = new Set<() => void>();

  constructor(private readonly limits: Limits) {}

  get isEmpty(): boolean {
    return this.seats.size === 0;
  }

  get workspaces(): Workspace[] {
    return [...this.seats.values()].map(({ client }) => client.workspace);
  }

  hasOtherThan(clientId: string): boolean {
    return [...this.seats.keys()].some((id) => id !== clientId);
  }

  /** Replaces the client's earlier seat, if it has one. */
  join(client: Client): Seat {
    const subscription = new Subscription(this.limits);
    const seat = { client, subscription, arriving: new Set<string>(), isReady: false };

    this.seats.get(client.clientId)?.subscription.end();
    this.seats.set(client.clientId, seat);
    for (const listener of this.joinListeners) listener();

    return seat;
  }

  onJoin(listener: () => void): () => void {
    this.joinListeners.add(listener);

    return () => void this.joinListeners.delete(listener);
  }

  leave(seat: Seat): void {
    const { clientId } = seat.client;

    seat.subscription.end();
    if (this.seats.get(clientId) === seat) this.seats.delete(clientId);
  }

  dismissAll(): void {
    for (const seat of [...this.seats.values()]) this.leave(seat);
  }

  /** The preferred client's seat while it is attached, else any other that is ready. */
  seatFor(preferredClientId: string | undefined): Seat | undefined {
    const preferred = this.seats.get(preferredClientId ?? '');
    if (preferred) return preferred.isReady ? preferred : undefined;

    return [...this.seats.values()].find((seat) => seat.isReady);
  }

  announce(event: SessionEvent): void {
    for (const seat of this.seats.values()) seat.subscription.push(event);
  }

  async room(signal: AbortSignal): Promise<void> {
    for (const { subscription } of this.seats.values()) {
      if (subscription.isFull) await abortable(subscription.drained(), signal);
    }
  }
}
