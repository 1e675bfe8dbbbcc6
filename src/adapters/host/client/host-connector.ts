import { setMaxListeners } from 'node:events';
import { abortable, Sequencer } from '../../../domain/base/async.js';
import { isFailure } from '../../../domain/base/failure.js';
import type { IdPort } from '../../../ports/ids.js';
import { HELLO, PROTOCOL_VERSION } from '../protocol.js';
import { type ChannelDependencies, type Link, LINK_LOST, RpcChannel } from '../rpc-channel.js';

/** How a client gets a link to its host. */
export interface Dialer {
  /** Undefined if no host is running. */
  find(signal: AbortSignal): Promise<Link | undefined>;

  findOrStart(signal: AbortSignal): Promise<Link>;
}

export interface HostConnectorDependencies extends ChannelDependencies {
  readonly dialer: Dialer;
  readonly ids: IdPort;
  readonly version: string;
  /** A host that keeps its sessions elsewhere refuses the client. */
  readonly storeName?: () => Promise<string>;
}

/** A link on which both ends have said who they are. */
export interface HostConnection {
  readonly channel: RpcChannel;
  /** Tells the same host from its successor. */
  readonly hostId: string;
}

/** Keeps one link to the host, and makes another when it is wanted after that one has closed. */
export class HostConnector {
  private readonly peerId: string;
  private readonly lifetime = new AbortController();
  private readonly dialling = new Sequencer();
  private channel: RpcChannel | undefined;
  private hostId: string | undefined;

  /** `prepare` gives each new link the methods that the host may call. */
  constructor(
    private readonly dependencies: HostConnectorDependencies,
    private readonly prepare: (channel: RpcChannel) => void,
  ) {
    this.peerId = dependencies.ids.next('peer');

    // Every session that reconnects listens to it.
    setMaxListeners(0, this.lifetime.signal);
  }

  /** Undefined if no host is running. */
  find(): Promise<HostConnection | undefined> {
    return this.reach(async () => {
      const link = await this.dependencies.dialer.find(this.lifetime.signal);

      return link && this.sayHello(link);
    });
  }

  findOrStart(): Promise<HostConnection> {
    return this.reach(async () =>
      this.sayHello(await this.dependencies.dialer.findOrStart(this.lifetime.signal)),
    );
  }

  /**
   * For work that is safe to repeat: does it again when the link is lost under it. Only the
   * outermost caller uses this, or the attempts would multiply.
   */
  async retrying<T>(work: () => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await work();
      } catch (error) {
        const isLast = attempt >= this.dependencies.limits.hostReconnects;
        if (isLast || !isFailure(error, LINK_LOST) || this.lifetime.signal.aborted) throw error;
      }
    }
  }

  close(): void {
    this.lifetime.abort();
    this.channel?.close();
  }

  private reach<T>(dial: () => Promise<T>): Promise<HostConnection | T> {
    const { signal } = this.lifetime;

    const reaching = this.dialling.run(async () => {
      const { channel, hostId } = this;

      signal.throwIfAborted();

      return channel?.isOpen && hostId !== undefined ? { channel, hostId } : dial();
    });

    return abortable(reaching, signal);
  }

  private async sayHello(link: Link): Promise<HostConnection> {
    const { version, limits, storeName } = this.dependencies;
    const channel = new RpcChannel(link, this.dependencies);

    this.channel = channel;
    this.prepare(channel);
    channel.start();

    try {
      const store = storeName && (await storeName());
      const { hostId } = await channel.request(
        HELLO,
        { protocol: PROTOCOL_VERSION, version, peerId: this.peerId, store },
        { signal: this.lifetime.signal, seconds: limits.hostStartSeconds },
      );

      this.hostId = hostId;

      return { channel, hostId };
    } catch (error) {
      channel.close();
      throw error;
    }
  }
}
