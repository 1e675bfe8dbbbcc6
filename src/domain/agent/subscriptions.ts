import { Deferred, abortable } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { approximateSize } from '../base/text/size.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Client } from './agent-run.js';

/** The events that wait for one client to pull them. */
export class Subscription {
  /** The client knows the session, so it may be asked things. */
  isReady = false;
  /** The client is out of reach, and may come back. */
  isAway = false;
  /** Why it has ended, if the session was lost. */
  loss: Failure | undefined;

  private events: SessionEvent[] = [];
  private size = 0;
  private ended = false;
  private arrival: Deferred | undefined;
  private drain: Deferred | undefined;

  constructor(
    readonly client: Client,
    private readonly limits: Limits,
  ) {}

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

    if (this.loss && this.events.length === 0) throw this.loss;

    return this.events.length > 0 ? this.take() : undefined;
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

  /** Ends once the client has pulled what waits, which may be the answer to its prompt. */
  lose(failure: Failure): void {
    this.loss = failure;
    this.ended = true;
    this.arrival?.resolve();
    this.drain?.resolve();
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

/** A running command cannot be paused. The gap is marked, and the model still gets the output. */
function isExpendable(event: SessionEvent): boolean {
  if (event.type === 'background_output') return true;

  return event.type === 'tool_progress' && event.progress.terminalId === undefined;
}

/** The clients that are attached to a session, each with its subscription. */
export class Subscriptions {
  private readonly byClient = new Map<string, Subscription>();
  private readonly joinListeners = new Set<() => void>();

  constructor(private readonly limits: Limits) {}

  get isEmpty(): boolean {
    return this.byClient.size === 0;
  }

  get workspaces(): Workspace[] {
    return [...this.byClient.values()].map(({ client }) => client.workspace);
  }

  has(clientId: string): boolean {
    return this.byClient.has(clientId);
  }

  hasOtherThan(clientId: string): boolean {
    return [...this.byClient.keys()].some((id) => id !== clientId);
  }

  /** Ends the client's earlier subscription, if it has one. */
  add(client: Client): Subscription {
    const subscription = new Subscription(client, this.limits);

    this.byClient.get(client.clientId)?.end();
    this.byClient.set(client.clientId, subscription);
    for (const listener of this.joinListeners) listener();

    return subscription;
  }

  onJoin(listener: () => void): () => void {
    this.joinListeners.add(listener);

    return () => void this.joinListeners.delete(listener);
  }

  remove(subscription: Subscription): void {
    const { clientId } = subscription.client;

    subscription.end();
    if (this.byClient.get(clientId) === subscription) this.byClient.delete(clientId);
  }

  removeAll(): void {
    for (const subscription of this.byClient.values()) this.remove(subscription);
  }

  /** `waits`: whether the client has an input whose failure will tell it. */
  loseAll(failure: Failure, waits: (clientId: string) => boolean): void {
    const notice = { severity: 'error', title: failure.message } as const;

    for (const [clientId, subscription] of this.byClient) {
      if (!waits(clientId)) subscription.push({ type: 'notice', notice });
      subscription.lose(failure);
    }

    this.byClient.clear();
  }

  /** That of the preferred client while it is attached, else any other that is ready. */
  readyFor(preferredClientId: string | undefined): Subscription | undefined {
    const preferred = this.byClient.get(preferredClientId ?? '');
    if (preferred) return preferred.isReady ? preferred : undefined;

    return [...this.byClient.values()].find(({ isReady }) => isReady);
  }

  /** That one, and with it one that is within reach, if it is not. */
  toAsk(preferredClientId: string): Subscription[] {
    const first = this.readyFor(preferredClientId);
    if (!first?.isAway) return first ? [first] : [];

    const standIn = [...this.byClient.values()].find(({ isReady, isAway }) => isReady && !isAway);

    return standIn ? [first, standIn] : [first];
  }

  announce(event: SessionEvent): void {
    for (const subscription of this.byClient.values()) subscription.push(event);
  }

  async room(signal: AbortSignal): Promise<void> {
    for (const subscription of this.byClient.values()) {
      if (subscription.isFull) await abortable(subscription.drained(), signal);
    }
  }
}
