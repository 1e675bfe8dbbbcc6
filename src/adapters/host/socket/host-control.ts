import { existsSync } from 'node:fs';
import { sleep } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Dialer } from '../client/host-line.js';
import { Peer, type PeerDependencies } from '../peer.js';
import { type HostStatus, type Method, SHUT_DOWN, STATUS } from '../protocol.js';
import type { HostPlace, Locks } from './host-place.js';

const POLL_MS = 20;
const ANSWER_SECONDS = 5;
/** Longer than a host gives its sessions to stop. */
const EXIT_SECONDS = 6;

interface HostControlDependencies extends PeerDependencies {
  readonly dialer: Dialer;
  readonly place: HostPlace;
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
    const { place, clock } = this.dependencies;
    const giveUpAt = clock.now() + ANSWER_SECONDS * 1000;

    for (;;) {
      const status = await this.ask(STATUS);
      if (status) return { ...status, socket: place.address() };

      const pid = this.holder();
      const isLate = clock.now() >= giveUpAt;

      if (pid === undefined && (isLate || !this.isStarting())) return undefined;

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
    const pid = this.holder();
    if (pid === undefined) return undefined;

    // A host that cannot be asked is still this home's, since it holds the lock.
    const isListening = await this.ask(STATUS).catch(() => undefined);

    if (isListening) await this.ask(SHUT_DOWN);
    else this.kill(pid, 'SIGTERM');

    if (await this.hasGone(pid)) return pid;

    this.kill(pid, 'SIGKILL');
    if (await this.hasGone(pid)) return pid;

    throw new Failure('host_unavailable', `The shared host did not stop. End process ${pid}.`);
  }

  /** Undefined if nothing listens, or the link closes without an answer. */
  private async ask<Result>(method: Method<object, Result>): Promise<Result | undefined> {
    const link = await this.dependencies.dialer.find(this.signal);
    if (!link) return undefined;

    const peer = new Peer(link, this.dependencies);

    peer.start();

    try {
      return await peer.request(method, {}, { seconds: ANSWER_SECONDS });
    } catch {
      return undefined;
    } finally {
      peer.close();
    }
  }

  private holder(): number | undefined {
    return this.holderOf(this.dependencies.place.hostLock);
  }

  private isStarting(): boolean {
    return this.holderOf(this.dependencies.place.startLock) !== undefined;
  }

  private holderOf(path: string): number | undefined {
    const { locks } = this.dependencies;
    if (!existsSync(path)) return undefined;

    const lock = locks.tryAcquire(path);

    lock?.release();

    return lock ? undefined : locks.holderOf(path);
  }

  private kill(pid: number, signal: NodeJS.Signals): void {
    try {
      if (this.holder() === pid) process.kill(pid, signal);
    } catch {
      // It has gone by itself.
    }
  }

  private async hasGone(pid: number): Promise<boolean> {
    const { clock } = this.dependencies;
    const giveUpAt = clock.now() + EXIT_SECONDS * 1000;

    while (this.holder() === pid) {
      if (clock.now() >= giveUpAt) return false;

      await sleep(clock, POLL_MS, this.signal);
    }

    return true;
  }
}
