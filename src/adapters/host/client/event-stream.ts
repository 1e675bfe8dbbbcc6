import { abortable, Deferred } from '../../../domain/base/async.js';
import type { SessionEvent } from '../../../domain/base/events/session-event.js';
import { Failure, isFailure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import { type Batch, NEXT, READ } from '../protocol.js';
import { LINK_LOST } from '../rpc-channel.js';
import type { PendingWork } from './pending-work.js';
import type { Subscription, Resubscriber } from './resubscriber.js';

function recordsMissing(): Failure {
  return new Failure(
    'tool_result_missing',
    "The shared host announced events that the session's transcript does not hold, so a result may be missing. Load the session again and check what was done.",
  );
}

/** A session's events as one subscription, whatever was dropped or cut on the way. */
export class EventStream {
  /** Made here rather than by the host. They go first. */
  private own: SessionEvent[] = [];
  /** A batch that waits while the stored events before it are read. Void with its subscription. */
  private waiting: { readonly subscription: Subscription; readonly batch: Batch } | undefined;
  private change = new Deferred();

  /** `watermark` is the last stored event that has been handed out. */
  constructor(
    private watermark: number,
    private readonly resubscriber: Resubscriber,
    private readonly pending: PendingWork,
    private readonly limits: Limits,
  ) {}

  /** Also wakes a reader that waits for a subscription. */
  insert(events: readonly SessionEvent[]): void {
    this.own.push(...events);
    this.change.resolve();
  }

  async next(): Promise<readonly SessionEvent[] | undefined> {
    while (!this.resubscriber.signal.aborted) {
      try {
        const events = await this.step();
        if (events.length > 0) return events;
      } catch (error) {
        if (isFailure(error, 'session_ended')) this.resubscriber.end();
        else if (!isFailure(error, LINK_LOST)) throw error;
      }
    }

    return undefined;
  }

  private async step(): Promise<readonly SessionEvent[]> {
    if (this.own.length > 0) return this.own.splice(0);

    this.change = new Deferred();

    // Word of a lost host must not wait for the start of the next one.
    const subscription = await Promise.race([this.resubscriber.current(), this.change.promise]);

    if (!subscription) {
      await abortable(this.change.promise, this.resubscriber.signal);

      return [];
    }

    const events = await this.pull(subscription);

    this.watermark = events.findLast(({ seq }) => seq !== undefined)?.seq ?? this.watermark;

    return [...this.own.splice(0), ...events.filter((event) => this.pending.follow(event))];
  }

  private async pull(subscription: Subscription): Promise<readonly SessionEvent[]> {
    const wasWaiting = this.waiting?.subscription === subscription;
    const batch = wasWaiting ? this.waiting?.batch : await this.poll(subscription);

    this.waiting = undefined;

    if (!batch) {
      this.resubscriber.end();

      return [];
    }

    if (this.watermark < batch.watermark) {
      this.waiting = { subscription, batch };

      return this.catchUp(subscription, batch.watermark);
    }

    // Only a poll that found nothing shows that no settlement is still on its way.
    return batch.events.length > 0 || wasWaiting ? batch.events : this.pending.failMissingInputs();
  }

  private poll({ channel, id }: Subscription): Promise<Batch | null> {
    const { hostAnswerSeconds: seconds, admissionQuerySeconds } = this.limits;
    const waitSeconds = this.pending.hasMissingInputs ? admissionQuerySeconds : seconds / 3;

    return channel.request(
      NEXT,
      { subscriptionId: id, after: this.watermark, waitSeconds },
      { signal: this.resubscriber.signal, seconds },
    );
  }

  private async catchUp(
    { channel, id, opened }: Subscription,
    upTo: number,
  ): Promise<SessionEvent[]> {
    const after = this.watermark;

    const range = await channel.request(
      READ,
      { subscriptionId: id, after, upTo },
      { signal: this.resubscriber.signal, seconds: this.limits.hostAnswerSeconds },
    );

    // What was stored before this subscription may have gaps, where a damaged record was skipped.
    const isWhole = range.every(
      ({ seq }, index) => seq <= opened.watermark || seq === (range[index - 1]?.seq ?? after) + 1,
    );
    if (range.length === 0 || !isWhole) throw recordsMissing();

    return range;
  }
}
