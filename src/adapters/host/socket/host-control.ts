import { sleep } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Dialer } from '../client/host-connector.js';
import { type HostStatus, type Method, SHUT_DOWN, STATUS } from '../protocol.js';
import { RpcChannel, type ChannelDependencies } from '../rpc-channel.js';
import { exists, type HostPaths, type Locks } from './host-paths.js';

const POLL_MS = 20;
const ANSWER_SECONDS = 5;
/** Longer than a host gives its sessions to stop. */
const EXIT_SECONDS = 6;

interface HostControlDependencies extends ChannelDependencies {
  readonly dialer: Dialer;
  readonly paths: HostPaths;
  readonly locks: Locks;
}

export interface RunningHost extends HostStatus {
  readonly socket: string | undefined;
}

/** Looks at and stops the host of one home, whatever its version. It does not count as a client. */
export class HostControl {
  private readonly signal = new AbortController().signal;

  constructor(private readonly dependencies: HostControlDependencies) {}

  async start(): Promise<RunningHost | undefined> {
    const link = await this.dependencies.dialer.findOrStart(this.signal);

    link.close();

    return this.status();
  }

  /** Undefined if there is no host. Waits for one that is starting or stopping. */
  async status(): Promise<RunningHost | undefined> {
    const { paths, clock } = this.dependencies;
    const giveUpAt = clock.now() + ANSWER_SECONDS * 1000;

    for (;;) {
      const status = await this.ask(STATUS);
      if (status) return { ...status, socket: await paths.address() };

      const pid = await this.holder();
      const isLate = clock.now() >= giveUpAt;

      if (pid === undefined && (isLate || !(await this.isStarting()))) return undefined;

      if (pid !== undefined && isLate) {
        throw new Failure(
          'host_unavailable',
          `The shared host (pid ${pid}) does not answer. Run "berth host stop" to end it.`,
        );
      }

      await sleep(clock, POLL_MS, this.signal);
    }
  }

  /** Resolves to its pid once it has gone, or to undefined if there was none. */
  async stop(): Promise<number | undefined> {
    const pid = await this.holder();
    if (pid === undefined) return undefined;

    // A host that cannot be asked is still this home's, since it holds the lock.
    const isListening = await this.ask(STATUS).catch(() => undefined);

    if (isListening) await this.ask(SHUT_DOWN);
    else await this.kill(pid, 'SIGTERM');

    if (await this.hasGone(pid)) return pid;

    await this.kill(pid, 'SIGKILL');
    if (await this.hasGone(pid)) return pid;

    throw new Failure('host_unavailable', `The shared host did not stop. End process ${pid}.`);
  }

  /** Undefined if nothing listens, or the link closes without an answer. */
  private async ask<Result>(method: Method<object, Result>): Promise<Result | undefined> {
    const link = await this.dependencies.dialer.find(this.signal);
    if (!link) return undefined;

    const channel = new RpcChannel(link, this.dependencies);

    channel.start();

    try {
      return await channel.request(method, {}, { seconds: ANSWER_SECONDS });
    } catch {
      return undefined;
    } finally {
      channel.close();
    }
  }

  private holder(): Promise<number | undefined> {
    return this.holderOf(this.dependencies.paths.hostLock);
  }

  private async isStarting(): Promise<boolean> {
    return (await this.holderOf(this.dependencies.paths.startLock)) !== undefined;
  }

  private async holderOf(path: string): Promise<number | undefined> {
    const { locks } = this.dependencies;
    if (!(await exists(path))) return undefined;

    const lock = await locks.tryAcquire(path);

    await lock?.release();

    return lock ? undefined : locks.holderOf(path);
  }

  private async kill(pid: number, signal: NodeJS.Signals): Promise<void> {
    try {
      if ((await this.holder()) === pid) process.kill(pid, signal);
    } catch {
      // It has gone by itself.
    }
  }

  private async hasGone(pid: number): Promise<boolean> {
    const { clock } = this.dependencies;
    const giveUpAt = clock.now() + EXIT_SECONDS * 1000;

    while ((await this.holder()) === pid) {
      if (clock.now() >= giveUpAt) return false;

      await sleep(clock, POLL_MS, this.signal);
    }

    return true;
  }
}
