import { setMaxListeners } from 'node:events';
import { sessionEnded } from '../../../domain/agent/journal.js';
import { abortable, reasonOf, sleep } from '../../../domain/base/async.js';
import { isFailure } from '../../../domain/base/failure.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { OpenedSession } from '../../../ports/runtime.js';
import { AWAY, DETACH, READY } from '../protocol.js';
import type { HostConnection, HostConnector } from './host-connector.js';

const NEXT_HOST_POLL_MS = 500;

/** One opening of a session, which lasts no longer than its link. */
export interface Subscription extends HostConnection {
  readonly id: string;
  readonly opened: OpenedSession;
  /** As the host last said. */
  readonly turn: { id?: string };
  /** Stops following its running turn. */
  readonly forget: () => void;
}

export interface ResubscriberDependencies {
  readonly connector: HostConnector;
  readonly clock: ClockPort;
  readonly reopen: (host: HostConnection, signal: AbortSignal) => Promise<Subscription>;
  readonly onResubscribed: (opened: OpenedSession) => void;
  /** The host is dead or out of reach, and with it whatever ran there. */
  readonly onHostLost: () => void;
}

/**
 * Keeps a handle subscribed to its session. After a lost link it subscribes again at once, if the
 * same host is still there; otherwise when it is next needed, or another client has started a host.
 */
export class Resubscriber {
  private readonly lifetime = new AbortController();
  private subscribing: Promise<Subscription | undefined>;
  private subscription: Subscription | undefined;
  private unlisten: (() => void) | undefined;
  private isReady = false;
  private isAway = false;

  constructor(
    first: Subscription,
    private readonly dependencies: ResubscriberDependencies,
  ) {
    // Every open request listens to it.
    setMaxListeners(0, this.lifetime.signal);

    this.subscribing = Promise.resolve(first);
    this.adopt(first);
  }

  /** Aborted once the handle has ended. */
  get signal(): AbortSignal {
    return this.lifetime.signal;
  }

  get runningTurnId(): string | undefined {
    return this.subscription?.turn.id;
  }

  /** Undefined while the host is lost. */
  async current(): Promise<Subscription | undefined> {
    for (;;) {
      const { subscribing } = this;
      const subscription = await abortable(subscribing, this.signal);

      if (subscribing === this.subscribing) return subscription;
    }
  }

  /** Starts a new host if it has to. */
  currentOrRestart(): Promise<Subscription> {
    return this.currentOr(async () =>
      this.resubscribe(await this.dependencies.connector.findOrStart()),
    );
  }

  /** Holds for later subscriptions too, until it is taken back. */
  setReady(isReady: boolean): void {
    this.isReady = isReady;
    if (isReady) this.subscription?.channel.notify(READY, { subscriptionId: this.subscription.id });
  }

  /** The same. */
  setAway(isAway: boolean): void {
    this.isAway = isAway;
    this.subscription?.channel.notify(AWAY, { subscriptionId: this.subscription.id, isAway });
  }

  /** Unsubscribes without waiting for the host, and calls off all that waits for one. */
  end(): void {
    const { subscription } = this;

    this.lifetime.abort(sessionEnded());
    this.unlisten?.();
    this.subscription = undefined;

    if (subscription) unsubscribe(subscription);
  }

  /** The present subscription, or else the one that `attempt` gets. */
  private async currentOr<T extends Subscription | undefined>(
    attempt: () => Promise<T>,
  ): Promise<Subscription | T> {
    const attempted = this.subscribing.then<Subscription | T>(
      (subscription) => subscription ?? attempt(),
    );

    this.subscribing = attempted.catch(() => undefined);

    try {
      return await abortable(attempted, this.signal);
    } catch (error) {
      if (isFailure(error, 'unknown_session')) this.end();
      throw error;
    }
  }

  private adopt(subscription: Subscription): void {
    this.subscription = subscription;
    this.unlisten = subscription.channel.onClose(() => {
      subscription.forget();
      this.subscribing = this.recover(subscription);
    });
  }

  private async recover(lost: Subscription): Promise<Subscription | undefined> {
    const { connector, onHostLost } = this.dependencies;

    const subscription = await connector
      .retrying(async () => {
        const host = await connector.find();

        return host?.hostId === lost.hostId ? this.resubscribe(host) : undefined;
      })
      .catch(() => undefined);

    if (!subscription && !this.signal.aborted) {
      this.subscription = undefined;
      onHostLost();

      // The next request tries again, and reports what is wrong.
      this.awaitNextHost().catch(() => undefined);
    }

    return subscription;
  }

  /** Someone who only watches makes no request, but must see and be able to stop later turns. */
  private async awaitNextHost(): Promise<void> {
    const { connector, clock } = this.dependencies;

    const join = async (): Promise<Subscription | undefined> => {
      const host = await connector.find();

      return host && this.resubscribe(host);
    };

    while (!this.subscription) {
      await sleep(clock, NEXT_HOST_POLL_MS, this.signal);
      await connector.retrying(() => this.currentOr(join));
    }
  }

  private async resubscribe(host: HostConnection): Promise<Subscription> {
    const subscription = await this.dependencies.reopen(host, this.signal);

    if (this.signal.aborted) {
      unsubscribe(subscription);
      throw reasonOf(this.signal);
    }

    this.adopt(subscription);
    if (this.isAway) this.setAway(true);
    this.setReady(this.isReady);
    this.dependencies.onResubscribed(subscription.opened);

    return subscription;
  }
}

function unsubscribe(subscription: Subscription): void {
  subscription.forget();
  subscription.channel.notify(DETACH, { subscriptionId: subscription.id });
}
