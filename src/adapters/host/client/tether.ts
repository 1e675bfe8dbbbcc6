import { setMaxListeners } from 'node:events';
import { sessionEnded } from '../../../domain/agent/journal.js';
import { abortable, reasonOf, sleep } from '../../../domain/base/async.js';
import { isFailure } from '../../../domain/base/failure.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { OpenedSession } from '../../../ports/runtime.js';
import { DETACH, READY } from '../protocol.js';
import type { Greeted, HostLine } from './host-line.js';

const SUCCESSOR_POLL_MS = 500;

/** One hold on a session, over one link. */
export interface Seat extends Greeted {
  readonly id: string;
  readonly opened: OpenedSession;
  /** As the host last said. */
  readonly turn: { id?: string };
  /** Stops listening for news of it. */
  readonly forget: () => void;
}

export interface TetherDependencies {
  readonly line: HostLine;
  readonly clock: ClockPort;
  readonly reopen: (host: Greeted, signal: AbortSignal) => Promise<Seat>;
  readonly onSeated: (seat: Seat) => void;
  /** The host is dead or out of reach, and with it whatever ran there. */
  readonly onHostLost: () => void;
}

/**
 * Ties a handle to its session through changing seats. After a lost link it takes a new seat at
 * once, if the same host is still there; otherwise when it is next needed, or another client has
 * started a host.
 */
export class Tether {
  private readonly life = new AbortController();
  private seating: Promise<Seat | undefined>;
  private seat: Seat | undefined;
  private unlisten: (() => void) | undefined;
  private isReady = false;

  constructor(
    first: Seat,
    private readonly dependencies: TetherDependencies,
  ) {
    // Every open request listens to it.
    setMaxListeners(0, this.life.signal);

    this.seating = Promise.resolve(first);
    this.sit(first);
  }

  /** Aborted once the handle has ended. */
  get signal(): AbortSignal {
    return this.life.signal;
  }

  get runningTurnId(): string | undefined {
    return this.seat?.turn.id;
  }

  /** Undefined while the host is lost. */
  async current(): Promise<Seat | undefined> {
    for (;;) {
      const { seating } = this;
      const seat = await abortable(seating, this.signal);

      if (seating === this.seating) return seat;
    }
  }

  /** Starts a new host if it has to. */
  revived(): Promise<Seat> {
    return this.seatedBy(async () => this.reattach(await this.dependencies.line.findOrStart()));
  }

  /** Holds for later seats too, until it is taken back. */
  setReady(isReady: boolean): void {
    this.isReady = isReady;
    if (isReady) this.seat?.peer.notify(READY, { seat: this.seat.id });
  }

  /** Gives up the seat without waiting for the host, and calls off all that waits for one. */
  end(): void {
    const { seat } = this;

    this.life.abort(sessionEnded());
    this.unlisten?.();
    this.seat = undefined;

    if (seat) giveUp(seat);
  }

  /** The present seat, or else the one that `attempt` gets. */
  private async seatedBy<T extends Seat | undefined>(attempt: () => Promise<T>): Promise<Seat | T> {
    const revival = this.seating.then<Seat | T>((seat) => seat ?? attempt());

    this.seating = revival.catch(() => undefined);

    try {
      return await abortable(revival, this.signal);
    } catch (error) {
      if (isFailure(error, 'unknown_session')) this.end();
      throw error;
    }
  }

  private sit(seat: Seat): void {
    this.seat = seat;
    this.unlisten = seat.peer.onClose(() => {
      seat.forget();
      this.seating = this.recover(seat);
    });
  }

  private async recover(lost: Seat): Promise<Seat | undefined> {
    const { line, onHostLost } = this.dependencies;

    const seat = await line
      .persist(async () => {
        const host = await line.find();

        return host?.hostId === lost.hostId ? this.reattach(host) : undefined;
      })
      .catch(() => undefined);

    if (!seat && !this.signal.aborted) {
      this.seat = undefined;
      onHostLost();

      // The next request tries again, and reports what is wrong.
      this.awaitSuccessor().catch(() => undefined);
    }

    return seat;
  }

  /** Someone who only watches makes no request, but must see and be able to stop later turns. */
  private async awaitSuccessor(): Promise<void> {
    const { line, clock } = this.dependencies;

    const join = async (): Promise<Seat | undefined> => {
      const host = await line.find();

      return host && this.reattach(host);
    };

    while (!this.seat) {
      await sleep(clock, SUCCESSOR_POLL_MS, this.signal);
      await line.persist(() => this.seatedBy(join));
    }
  }

  private async reattach(host: Greeted): Promise<Seat> {
    const seat = await this.dependencies.reopen(host, this.signal);

    if (this.signal.aborted) {
      giveUp(seat);
      throw reasonOf(this.signal);
    }

    this.sit(seat);
    this.setReady(this.isReady);
    this.dependencies.onSeated(seat);

    return seat;
  }
}

function giveUp(seat: Seat): void {
  seat.forget();
  seat.peer.notify(DETACH, { seat: seat.id });
}
