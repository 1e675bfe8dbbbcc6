import { Deferred } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { IdPort } from '../../../ports/ids.js';
import type { RuntimePort } from '../../../ports/runtime.js';
import { HELLO, type HostStatus, PROTOCOL_VERSION, SHUT_DOWN, STATUS } from '../protocol.js';
import { type ChannelDependencies, type Link, RpcChannel } from '../rpc-channel.js';
import { Admissions, ClientConnection } from './client-connection.js';

const BUSY_CHECK_MS = 250;

interface HostServerDependencies extends ChannelDependencies {
  /** It keeps a session resident only for a client or for running work. */
  readonly runtime: RuntimePort & { readonly residentCount: number };
  readonly ids: IdPort;
  readonly version: string;
  readonly pid: number;
  readonly staysWhenIdle?: boolean;
  readonly storeName?: () => Promise<string>;
}

/** Serves one runtime to the clients at the far ends of any number of links. */
export class HostServer {
  private readonly hostId: string;
  private readonly admissions: Admissions;
  private readonly channels = new Set<RpcChannel>();
  private readonly connections = new Map<string, ClientConnection>();
  private readonly end = new Deferred();
  private unscheduleExit: (() => void) | undefined;
  private isClosed = false;

  constructor(private readonly dependencies: HostServerDependencies) {
    this.hostId = dependencies.ids.next('host');
    this.admissions = new Admissions(dependencies.limits.rememberedAdmissions);
    this.watchForIdleness();
  }

  /** Resolves once it serves no more: it was idle, was told to stop, or was closed. */
  get closed(): Promise<void> {
    return this.end.promise;
  }

  accept(link: Link): void {
    const { clock, limits } = this.dependencies;
    const channel = new RpcChannel(link, this.dependencies);
    const unschedule = clock.schedule(limits.hostStartSeconds * 1000, () => channel.close());

    this.channels.add(channel);
    channel.onClose(() => this.channels.delete(channel));
    channel.onClose(unschedule);

    channel.serve(STATUS, () => this.status());
    channel.serve(SHUT_DOWN, () => this.close());
    channel.serve(HELLO, async ({ protocol, version, peerId, store }) => {
      this.checkVersion(protocol, version);
      if (store !== undefined) await this.checkStore(store);
      unschedule();
      await this.register(channel, peerId);

      return { hostId: this.hostId };
    });

    channel.start();
    if (this.isClosed) channel.close();
  }

  /** Closes every link. The runtime is its owner's to dispose of. */
  close(): void {
    this.isClosed = true;
    this.unscheduleExit?.();

    for (const channel of this.channels) channel.close();
    this.end.resolve();
  }

  private status(): HostStatus {
    const { pid, version, runtime } = this.dependencies;
    const counts = { clients: this.connections.size, sessions: runtime.residentCount };

    return { pid, version, protocol: PROTOCOL_VERSION, ...counts };
  }

  private checkVersion(protocol: number, version: string): void {
    const host = this.dependencies;
    if (protocol === PROTOCOL_VERSION && version === host.version) return;

    // A stopped host is started again from the installed files, so that cannot help an old client.
    const age =
      protocol - PROTOCOL_VERSION || version.localeCompare(host.version, 'en', { numeric: true });
    const advice =
      age < 0
        ? 'Berth was upgraded, so restart it here: reopen the editor or the chat. After a downgrade, run "berth host stop" instead.'
        : 'Run "berth host stop" once its work is done and try again. If this comes back, restart Berth here.';

    throw new Failure(
      'host_version',
      `The shared host (pid ${host.pid}) is Berth ${host.version} with protocol ${PROTOCOL_VERSION}, but this is Berth ${version} with protocol ${protocol}. ${advice}`,
    );
  }

  private async checkStore(wanted: string): Promise<void> {
    const { pid, storeName } = this.dependencies;
    const own = (await storeName?.()) ?? wanted;
    if (own === wanted) return;

    throw new Failure(
      'configuration',
      `The shared host (pid ${pid}) keeps sessions in ${own}, but this Berth is set to keep them in ${wanted}. Give both the same store, or run "berth host stop" once its work is done and try again.`,
    );
  }

  /** A client that comes back ends its old link first, so nothing can still arrive over that. */
  private async register(channel: RpcChannel, peerId: string): Promise<void> {
    const previous = this.connections.get(peerId);
    const connection = new ClientConnection(channel, {
      ...this.dependencies,
      admissions: this.admissions,
    });
    const handedOver = previous?.close();

    this.connections.set(peerId, connection);
    this.unscheduleExit?.();

    channel.onClose(() => {
      void Promise.all([handedOver, connection.close()]).then(() => {
        if (this.connections.get(peerId) === connection) this.connections.delete(peerId);
        this.watchForIdleness();
      });
    });

    await handedOver;
  }

  private watchForIdleness(): void {
    const { runtime, clock, limits, staysWhenIdle } = this.dependencies;

    this.unscheduleExit?.();
    if (this.isClosed || staysWhenIdle || this.connections.size > 0) return;

    this.unscheduleExit =
      runtime.residentCount > 0
        ? clock.schedule(BUSY_CHECK_MS, () => this.watchForIdleness())
        : clock.schedule(limits.hostIdleSeconds * 1000, () => this.close());
  }
}
