import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Deferred, sleep, waitAtMost } from '../../../domain/base/async.js';
import { Failure, isFailure } from '../../../domain/base/failure.js';
import { type Greeting, thisMachine } from '../greeting.js';
import { CLOSE, type LinkDependencies, ResumableLink, type Wire } from '../link.js';
import type { Dialer } from './dialer.js';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;

/** Once the requests have been failed, only a return of the server is still looked for. */
const LATE_PAUSE_MS = 3000;

/** A socket that ends sooner, with nothing said, is part of the same outage. */
const STEADY_MS = 1000;

/** A shorter outage is not worth telling of. */
const NOTICE_MS = 2000;
const FAREWELL_MS = 500;

export interface UplinkListener {
  /** A new link, whose server knows nothing of the earlier ones. */
  onLink(): void;
  /** The link has a socket again, and nothing was lost. */
  onResumed(): void;
  /** The next lines wait for this. */
  onLines(lines: string): Promise<void>;
  /** The link has ended. Nothing says which of its messages arrived. */
  onLost(refusal: Failure | undefined): void;
  onDelay(): void;
  /** Called for every failed attempt, once the outage has lasted too long. */
  onFailure(failure: Failure): void;
}

interface UplinkOptions extends LinkDependencies {
  readonly dialer: Pick<Dialer, 'dial'>;
  readonly wishes: Pick<Greeting, 'protocol' | 'refusesFallback'>;
}

/** Keeps a link to the server: it resumes the one that it has, or else makes another. */
export class Uplink {
  readonly name = randomBytes(16).toString('hex');

  private readonly machine = thisMachine();
  private readonly lifetime = new AbortController();
  private link: ResumableLink | undefined;
  private wire: Wire | undefined;
  private links = 0;
  private reading = Promise.resolve();
  private broken = new Deferred();
  private outage: { readonly since: number; attempts: number; isTold?: boolean } | undefined;

  constructor(private readonly options: UplinkOptions) {}

  get isConnected(): boolean {
    return this.link?.isConnected ?? false;
  }

  /** Reconnects after every break, until it is closed. */
  async keepUp(listener: UplinkListener): Promise<void> {
    const { clock } = this.options;
    const { signal } = this.lifetime;

    while (!signal.aborted) {
      const since = clock.now();

      await this.broken.promise;
      if (clock.now() - since > STEADY_MS) this.outage = undefined;
      await this.reconnect(listener);
    }
  }

  /** A link that is cut keeps it, to send when it is resumed. */
  send(line: string): void {
    if (this.link?.writable) this.link.write(`${line}\n`);
  }

  /** Ends the link, so that the next one starts afresh. */
  restart(): void {
    this.link?.destroy();
  }

  /** Lets what was sent go out, and tells the server that this bridge will not come back. */
  async close(): Promise<void> {
    const { link, wire, options } = this;

    this.lifetime.abort();
    this.broken.resolve();

    if (link?.isConnected && wire) {
      const closed = once(wire.socket, 'close');

      await waitAtMost(options.clock, FAREWELL_MS, once(link.end(), 'finish'));
      link.close(CLOSE.done, '');
      await waitAtMost(options.clock, FAREWELL_MS, closed);
    }

    link?.destroy();
    wire?.socket.terminate();
  }

  private async reconnect(listener: UplinkListener): Promise<void> {
    const { clock, limits } = this.options;
    const { signal } = this.lifetime;
    const outage = (this.outage ??= { since: clock.now(), attempts: 0 });
    const isLate = (): boolean =>
      clock.now() - outage.since >= limits.serverReconnectSeconds * 1000;

    // The server lets it in each time, and then drops it.
    if (isLate())
      listener.onFailure(
        new Failure('unreachable', 'The server keeps ending the connection. See its log.'),
      );

    for (;;) {
      const pause = isLate()
        ? LATE_PAUSE_MS
        : Math.min(FIRST_PAUSE_MS * (2 ** outage.attempts - 1), LONGEST_PAUSE_MS);

      outage.attempts += 1;

      try {
        await sleep(clock, pause, signal);
        await this.connect(listener);

        return;
      } catch (error) {
        if (signal.aborted) return;

        const failure = Failure.from(error);

        if (isLate() || !failure.retryable) {
          await this.dropLink();
          listener.onFailure(failure);
        } else if (!outage.isTold && clock.now() - outage.since >= NOTICE_MS) {
          outage.isTold = true;
          listener.onDelay();
        }
      }
    }
  }

  /** Makes one attempt. */
  async connect(listener: UplinkListener): Promise<void> {
    const { link } = this;

    if (link && !link.destroyed && (await this.resume(link))) {
      listener.onResumed();

      return;
    }

    await this.dropLink();
    this.links += 1;

    const wire = await this.dial(false);
    const fresh = new ResumableLink(this.options);

    const onBreak = (): void => {
      if (this.link === fresh) this.broken.resolve();
    };

    this.link = fresh.on('cut', onBreak).on('close', onBreak);
    this.attach(fresh, wire);
    this.reading = this.read(fresh, listener);
    listener.onLink();
  }

  private async resume(link: ResumableLink): Promise<boolean> {
    try {
      const wire = await this.dial(true);

      if (link.destroyed) wire.socket.terminate();
      else this.attach(link, wire);

      return !link.destroyed;
    } catch (error) {
      if (isFailure(error, 'link_gone')) return false;

      throw error;
    }
  }

  private dial(resumes: boolean): Promise<Wire> {
    const { name, machine, links: link, options } = this;

    return options.dialer.dial(
      { ...options.wishes, name, machine, link, resumes },
      this.lifetime.signal,
    );
  }

  private attach(link: ResumableLink, wire: Wire): void {
    this.wire = wire;
    this.broken = new Deferred();
    link.attach(wire);
  }

  private async dropLink(): Promise<void> {
    this.link?.destroy();
    this.link = undefined;
    await this.reading;
  }

  private async read(link: ResumableLink, listener: UplinkListener): Promise<void> {
    try {
      for await (const lines of link) {
        this.outage = undefined;
        await listener.onLines(String(lines));
      }
    } catch {
      // A link ends by being destroyed.
    }

    if (this.lifetime.signal.aborted) return;

    const isTooLarge = link.farewell?.code === CLOSE.tooLarge;
    const tooLarge =
      'A message is larger than the server takes (its limit serverFrameBytes). Send less at a time.';

    listener.onLost(isTooLarge ? new Failure('invalid_input', tooLarge) : undefined);
  }
}
