import type { ClockPort } from '../../../ports/clock.js';
import type { Update, UpdateSink } from '../../../ports/update-sink.js';
import { Deferred } from '../../base/async.js';
import { Failure, messageOf } from '../../base/failure.js';
import { KIB, type Limits } from '../../base/limits.js';
import { utf8Length } from '../../base/text/size.js';

const PUNCTUATION_BYTES = 8;

/** Roughly the bytes that an update, or a part of one, takes on the wire. */
export function bytesOf(value: unknown): number {
  if (typeof value === 'string') return utf8Length(value);
  if (typeof value !== 'object' || value === null) return PUNCTUATION_BYTES;

  let bytes = 0;
  for (const item of Object.values(value)) bytes += bytesOf(item) + PUNCTUATION_BYTES;

  return bytes;
}

/** What the images, diffs or entries of one update may take, so that it always fits the queue. */
export function payloadBytes(limits: Limits): number {
  return limits.updateQueueBytes / 2;
}

/** The characters of text that one update may hold, even if each takes three bytes. */
export function textCharacters(limits: Limits): number {
  return Math.max(2, Math.min(limits.updateTextCharacters, Math.floor(payloadBytes(limits) / 3)));
}

interface UpdateQueueOptions {
  readonly sink: UpdateSink;
  readonly clock: ClockPort;
  readonly limits: Limits;
  /** Called once, when the queue dies of overflow, a write timeout or a lost sink. */
  readonly onFailure: (failure: Failure) => void;
}

interface Item {
  update: Update;
  bytes: number;
}

/** A producer that waits for room for the rest of its updates. */
interface Producer {
  readonly updates: readonly Update[];
  admitted: number;
  readonly done: Deferred;
}

const ADVICE = 'Load the session again to go on.';

/** Small updates that wait share a write up to this size, since a write costs more than they do. */
const SHARED_WRITE_BYTES = 32 * KIB;

/** Delivers one session's updates in order, one write at a time, within bounds. */
export class UpdateQueue {
  private readonly items: Item[] = [];
  private readonly producers: Producer[] = [];
  private bytes = 0;
  private accepted = 0;
  private delivered = 0;
  private readonly flushes: { readonly upTo: number; readonly done: Deferred }[] = [];
  private writingSince: number | undefined;
  private stopWatching: (() => void) | undefined;
  private held = false;
  private end: Failure | undefined;

  constructor(private readonly options: UpdateQueueOptions) {}

  get isHeld(): boolean {
    return this.held;
  }

  /** Resolves once all of the updates have found room. Rejects if the queue has ended. */
  put(updates: readonly Update[]): Promise<void> {
    const admitted = this.producers.length === 0 ? this.admit(updates, 0) : 0;

    if (
      admitted < updates.length &&
      this.producers.length >= this.options.limits.updateQueueItems
    ) {
      this.overflow();
    }
    if (this.end) return Promise.reject(this.end);
    if (admitted === updates.length) return Promise.resolve();

    const done = new Deferred();
    this.producers.push({ updates, admitted, done });

    return done.promise;
  }

  /** Resolves once everything put so far is delivered, however much is put meanwhile. */
  async flush(): Promise<void> {
    await this.producers.at(-1)?.done.promise;
    if (this.end) throw this.end;

    if (this.delivered < this.accepted) {
      const done = new Deferred();
      this.flushes.push({ upTo: this.accepted, done });
      await done.promise;
    }

    if (this.writingSince === undefined) this.unwatch();
  }

  hold(): void {
    this.held = true;
  }

  release(): void {
    this.held = false;
    void this.drain();
  }

  /** Drops whatever waits. Nothing is sent afterwards. */
  close(): void {
    this.stop(new Failure('session_ended', `The session was closed. ${ADVICE}`));
  }

  /** Takes updates from `from` on while there is room. Returns the index of the first left over. */
  private admit(updates: readonly Update[], from: number): number {
    let index = from;

    for (let update = updates[index]; update && !this.end; update = updates[index]) {
      if (!this.enter(update)) break;

      index += 1;
    }

    if (index > from && this.writingSince === undefined) void this.drain();

    return index;
  }

  /**
   * A message has one chunk waiting at most, and its producer waits once that is full. Otherwise
   * the queue would take megabytes of a model's stream before slowing it.
   */
  private enter(update: Update): boolean {
    const { limits } = this.options;
    const last = this.items.at(-1);
    if (update.type !== 'chunk' || last?.update.type !== 'chunk') return this.append(update);

    const { messageId, role, agentId, text } = last.update;
    const continues =
      update.messageId === messageId && update.role === role && update.agentId === agentId;
    if (!continues) return this.append(update);

    const bytes = bytesOf(update.text);
    const fits =
      text.length + update.text.length <= textCharacters(limits) &&
      this.bytes + bytes <= limits.updateQueueBytes;
    if (!fits) return false;

    last.update = { ...update, text: text + update.text };
    last.bytes += bytes;
    this.bytes += bytes;

    return true;
  }

  private append(update: Update): boolean {
    const { updateQueueItems, updateQueueBytes } = this.options.limits;
    if (this.accepted - this.delivered >= updateQueueItems) return false;

    const bytes = bytesOf(update);
    if (bytes > updateQueueBytes) this.overflow();
    if (this.bytes + bytes > updateQueueBytes) return false;

    this.items.push({ update, bytes });
    this.bytes += bytes;
    this.accepted += 1;

    return true;
  }

  private async drain(): Promise<void> {
    if (this.writingSince !== undefined) return;

    try {
      for (let items = this.take(); items.length > 0; items = this.take()) {
        this.writingSince = this.options.clock.now();
        if (!this.stopWatching) this.watch();

        await this.options.sink.send(items.map(({ update }) => update));
        this.finish(items);
      }
    } catch (cause) {
      const message = `An update could not reach the editor: ${messageOf(cause)}. ${ADVICE}`;

      this.fail(new Failure('update_delivery_failed', message, { cause }));
    }

    this.writingSince = undefined;
  }

  /** The items of the next write. */
  private take(): Item[] {
    if (this.held) return [];

    let bytes = 0;
    const excess = this.items.findIndex((item) => (bytes += item.bytes) > SHARED_WRITE_BYTES);

    return this.items.splice(0, excess < 0 ? this.items.length : Math.max(excess, 1));
  }

  private finish(items: readonly Item[]): void {
    for (const { bytes } of items) this.bytes -= bytes;
    this.delivered += items.length;

    while (this.flushes[0] && this.flushes[0].upTo <= this.delivered) {
      this.flushes.shift()?.done.resolve();
    }

    for (let producer = this.producers[0]; producer; producer = this.producers[0]) {
      producer.admitted = this.admit(producer.updates, producer.admitted);
      if (producer.admitted < producer.updates.length) return;

      this.producers.shift();
      producer.done.resolve();
    }
  }

  /** One timer watches many writes, since a timer for each would cost more than the write. */
  private watch(): void {
    this.stopWatching = undefined;
    if (this.writingSince === undefined) return;

    const { clock, limits } = this.options;
    const left = this.writingSince + limits.updateWriteSeconds * 1000 - clock.now();

    if (left > 0) {
      this.stopWatching = clock.schedule(left, () => this.watch());
    } else {
      const message = `The editor took no update for ${limits.updateWriteSeconds} s. ${ADVICE}`;

      this.fail(new Failure('update_timeout', message));
    }
  }

  private unwatch(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
  }

  private overflow(): void {
    this.fail(
      new Failure('update_overflow', `More updates waited than the editor could take. ${ADVICE}`),
    );
  }

  private fail(failure: Failure): void {
    if (this.end) return;

    this.stop(failure);
    this.options.onFailure(failure);
  }

  private stop(reason: Failure): void {
    this.end ??= reason;
    this.unwatch();
    this.items.length = 0;

    for (const { done } of [...this.producers.splice(0), ...this.flushes.splice(0)]) {
      done.reject(reason);
    }
  }
}
