import { setMaxListeners } from 'node:events';
import { abortable, Sequencer } from '../../../domain/base/async.js';
import { isFailure } from '../../../domain/base/failure.js';
import type { IdPort } from '../../../ports/ids.js';
import { type Link, LINK_LOST } from '../link.js';
import { Peer, type PeerDependencies } from '../peer.js';
import { HELLO, PROTOCOL_VERSION } from '../protocol.js';

/** How a client gets a link to its host. */
export interface Dialer {
  /** Undefined if no host is running. */
  find(signal: AbortSignal): Promise<Link | undefined>;

  findOrStart(signal: AbortSignal): Promise<Link>;
}

export interface HostLineDependencies extends PeerDependencies {
  readonly dialer: Dialer;
  readonly ids: IdPort;
  readonly version: string;
}

/** A link on which both ends have said who they are. */
export interface Greeted {
  readonly peer: Peer;
  /** Tells the same host from its successor. */
  readonly hostId: string;
}

/** Keeps one link to the host, and makes another when it is wanted after that one has closed. */
export class HostLine {
  private readonly peerId: string;
  private readonly life = new AbortController();
  private readonly dialling = new Sequencer();
  private peer: Peer | undefined;
  private hostId: string | undefined;

  /** `prepare` gives each new link the methods that the host may call. */
  constructor(
    private readonly dependencies: HostLineDependencies,
    private readonly prepare: (peer: Peer) => void,
  ) {
    this.peerId = dependencies.ids.next('peer');

    // Every session that reconnects listens to it.
    setMaxListeners(0, this.life.signal);
  }

  /** Undefined if no host is running. */
  find(): Promise<Greeted | undefined> {
    return this.reach(async () => {
      const link = await this.dependencies.dialer.find(this.life.signal);

      return link && this.greet(link);
    });
  }

  findOrStart(): Promise<Greeted> {
    return this.reach(async () =>
      this.greet(await this.dependencies.dialer.findOrStart(this.life.signal)),
    );
  }

  /**
   * For work that is safe to repeat: does it again when the link is lost under it. Only the
   * outermost caller uses this, or the attempts would multiply.
   */
  async persist<T>(work: () => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await work();
      } catch (error) {
        const isLast = attempt >= this.dependencies.limits.hostReconnects;
        if (isLast || !isFailure(error, LINK_LOST) || this.life.signal.aborted) throw error;
      }
    }
  }

  close(): void {
    this.life.abort();
    this.peer?.close();
  }

  private reach<T>(dial: () => Promise<T>): Promise<Greeted | T> {
    const { signal } = this.life;

    const reaching = this.dialling.run(async () => {
      const { peer, hostId } = this;

      signal.throwIfAborted();

      return peer?.isOpen && hostId !== undefined ? { peer, hostId } : dial();
    });

    return abortable(reaching, signal);
  }

  private async greet(link: Link): Promise<Greeted> {
    const { version, limits } = this.dependencies;
    const peer = new Peer(link, this.dependencies);

    this.peer = peer;
    this.prepare(peer);
    peer.start();

    try {
      const { hostId } = await peer.request(
        HELLO,
        { protocol: PROTOCOL_VERSION, version, peerId: this.peerId },
        { signal: this.life.signal, seconds: limits.hostStartSeconds },
      );

      this.hostId = hostId;

      return { peer, hostId };
    } catch (error) {
      peer.close();
      throw error;
    }
  }
}
