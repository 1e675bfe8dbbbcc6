import { once } from 'node:events';
import { connect } from 'node:net';
import { reasonOf, sleep } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Dialer } from '../client/host-connector.js';
import type { ChannelDependencies, Link } from '../rpc-channel.js';
import type { HeldLock, HostPaths, Locks } from './host-paths.js';
import { SocketLink } from './socket-link.js';

const POLL_MS = 10;
const RELAUNCH_MS = 250;

export interface SocketDialerDependencies extends ChannelDependencies {
  readonly paths: HostPaths;
  readonly locks: Locks;
  /** Starts a host. Resolves if it gives way to another, and rejects if it fails. */
  readonly launch: () => Promise<void>;
}

/** Reaches the host of one home over its socket. */
export class SocketDialer implements Dialer {
  constructor(private readonly dependencies: SocketDialerDependencies) {}

  async find(signal: AbortSignal): Promise<Link | undefined> {
    const { paths, limits } = this.dependencies;
    const address = await paths.address();
    if (address === undefined) return undefined;

    const socket = connect(address);
    const link = new SocketLink(socket, limits.hostFrameBytes);

    try {
      await once(socket, 'connect', { signal });

      return link;
    } catch {
      link.close();
      if (signal.aborted) throw reasonOf(signal);

      return undefined;
    }
  }

  /** Of many clients that find no host, one starts it and the others wait. */
  async findOrStart(signal: AbortSignal): Promise<Link> {
    const { paths, locks, clock, limits } = this.dependencies;
    const giveUpAt = clock.now() + limits.hostStartSeconds * 1000;
    const launched: { nextAt: number; failure?: Failure } = { nextAt: 0 };
    let lock: HeldLock | undefined;

    try {
      for (;;) {
        const link = await this.find(signal);
        if (link) return link;

        if (launched.failure) throw launched.failure;
        if (clock.now() >= giveUpAt) throw this.notReached();

        if (!lock) {
          await paths.prepare();
          lock = await locks.tryAcquire(paths.startLock);

          // Its last holder may just have succeeded.
          if (lock) continue;
        } else if (clock.now() >= launched.nextAt) {
          launched.nextAt = Infinity;

          // A host that is shutting down still holds the lock, so its successor may need two tries.
          this.dependencies.launch().then(
            () => (launched.nextAt = clock.now() + RELAUNCH_MS),
            (error: unknown) => (launched.failure = Failure.from(error)),
          );
        }

        await sleep(clock, POLL_MS, signal);
      }
    } finally {
      await lock?.release();
    }
  }

  private notReached(): Failure {
    const seconds = this.dependencies.limits.hostStartSeconds;

    return new Failure(
      'host_unavailable',
      `The shared host could not be reached or started in ${seconds} s. Run "berth host stop" and try again, or leave out --shared.`,
      { retryable: true },
    );
  }
}
