import { Deferred } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { IdPort } from '../../../ports/ids.js';
import type { RuntimePort } from '../../../ports/runtime.js';
import type { Link } from '../link.js';
import { Peer, type PeerDependencies } from '../peer.js';
import { HELLO, type HostStatus, PROTOCOL_VERSION, SHUT_DOWN, STATUS } from '../protocol.js';
import { Admissions } from './admissions.js';
import { Guest } from './guest.js';

const BUSY_CHECK_MS = 250;

interface HostServerDependencies extends PeerDependencies {
  /** It keeps a session resident only for a client or for running work. */
  readonly runtime: RuntimePort & { readonly residentCount: number };
  readonly ids: IdPort;
  readonly version: string;
  readonly pid: number;
}

/** Serves one runtime to the clients at the far ends of any number of links. */
export class HostServer {
  private readonly hostId: string;
  private readonly admissions: Admissions;
  private readonly peers = new Set<Peer>();
  private readonly guests = new Map<string, Guest>();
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
    const peer = new Peer(link, this.dependencies);
    const unschedule = clock.schedule(limits.hostStartSeconds * 1000, () => peer.close());

    this.peers.add(peer);
    peer.onClose(() => this.peers.delete(peer));
    peer.onClose(unschedule);

    peer.serve(STATUS, () => this.status());
    peer.serve(SHUT_DOWN, () => this.close());
    peer.serve(HELLO, async ({ protocol, version, peerId }) => {
      this.checkVersion(protocol, version);
      unschedule();
      await this.welcome(peer, peerId);

      return { hostId: this.hostId };
    });

    peer.start();
    if (this.isClosed) peer.close();
  }

  /** Closes every link. The runtime is its owner's to dispose of. */
  close(): void {
    this.isClosed = true;
    this.unscheduleExit?.();

    for (const peer of this.peers) peer.close();
    this.end.resolve();
  }

  private status(): HostStatus {
    const { pid, version, runtime } = this.dependencies;
    const counts = { clients: this.guests.size, sessions: runtime.residentCount };

    return { pid, version, protocol: PROTOCOL_VERSION, ...counts };
  }

  private checkVersion(protocol: number, version: string): void {
    const host = this.dependencies;
    if (protocol === PROTOCOL_VERSION && version === host.version) return;

    throw new Failure(
      'host_version',
      `The shared host (pid ${host.pid}) is Berth ${host.version} with protocol ${PROTOCOL_VERSION}, but this is Berth ${version} with protocol ${protocol}. Run "berth host stop" once its work is done and try again, or leave out --shared.`,
    );
  }

  /** A client that comes back ends its old link first, so nothing can still arrive over that. */
  private async welcome(peer: Peer, peerId: string): Promise<void> {
    const previous = this.guests.get(peerId);
    const guest = new Guest(peer, { ...this.dependencies, admissions: this.admissions });
    const handedOver = previous?.leave();

    this.guests.set(peerId, guest);
    this.unscheduleExit?.();

    peer.onClose(() => {
      void Promise.all([handedOver, guest.leave()]).then(() => {
        if (this.guests.get(peerId) === guest) this.guests.delete(peerId);
        this.watchForIdleness();
      });
    });

    await handedOver;
  }

  private watchForIdleness(): void {
    const { runtime, clock, limits } = this.dependencies;

    this.unscheduleExit?.();
    if (this.isClosed || this.guests.size > 0) return;

    this.unscheduleExit =
      runtime.residentCount > 0
        ? clock.schedule(BUSY_CHECK_MS, () => this.watchForIdleness())
        : clock.schedule(limits.hostIdleSeconds * 1000, () => this.close());
  }
}
