import { abortable, Deferred } from '../../../domain/base/async.js';
import type { SessionEvent } from '../../../domain/base/events/session-event.js';
import { Failure, isFailure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import { LINK_LOST } from '../link.js';
import { type Batch, NEXT, READ } from '../protocol.js';
import type { Seat, Tether } from './tether.js';
import type { Unfinished } from './unfinished.js';

interface EventStreamDependencies {
  readonly tether: Tether;
  readonly unfinished: Unfinished;
  readonly limits: Limits;
}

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
  /** A batch that waits while the stored events before it are read. Void with its seat. */
  private waiting: { readonly seat: Seat; readonly batch: Batch } | undefined;
  private change = new Deferred();

  /** `watermark` is the last stored event that has been handed out. */
  constructor(
    private watermark: number,
    private readonly dependencies: EventStreamDependencies,
  ) {}

  /** Also wakes a reader that waits for a seat. */
  insert(events: readonly SessionEvent[]): void {
    this.own.push(...events);
    this.change.resolve();
  }

  async next(): Promise<readonly SessionEvent[] | undefined> {
    const { tether } = this.dependencies;

    while (!tether.signal.aborted) {
      try {
        const events = await this.step();
        if (events.length > 0) return events;
      } catch (error) {
        if (isFailure(error, 'session_ended')) tether.end();
        else if (!isFailure(error, LINK_LOST)) throw error;
      }
    }

    return undefined;
  }

  private async step(): Promise<readonly SessionEvent[]> {
    const { tether, unfinished } = this.dependencies;

    if (this.own.length > 0) return this.own.splice(0);

    this.change = new Deferred();

    // Word of a lost host must not wait for the start of the next one.
    const seat = await Promise.race([tether.current(), this.change.promise]);

    if (!seat) {
      await abortable(this.change.promise, tether.signal);

      return [];
    }

    const events = await this.pull(seat);

    this.watermark = events.findLast(({ seq }) => seq !== undefined)?.seq ?? this.watermark;

    return [...this.own.splice(0), ...events.filter((event) => unfinished.follow(event))];
  }

  private async pull(seat: Seat): Promise<readonly SessionEvent[]> {
    const { tether, unfinished } = this.dependencies;
    const wasWaiting = this.waiting?.seat === seat;
    const batch = wasWaiting ? this.waiting?.batch : await this.poll(seat);

    this.waiting = undefined;

    if (!batch) {
      tether.end();

      return [];
    }

    if (this.watermark < batch.watermark) {
      this.waiting = { seat, batch };

      return this.catchUp(seat, batch.watermark);
    }

    // Only a poll that found nothing shows that no settlement is still on its way.
    return batch.events.length > 0 || wasWaiting ? batch.events : unfinished.failOrphans();
  }

  private poll({ peer, id }: Seat): Promise<Batch | null> {
    const { tether, unfinished, limits } = this.dependencies;
    const seconds = limits.hostAnswerSeconds;
    const waitSeconds = unfinished.hasOrphans ? limits.admissionQuerySeconds : seconds / 3;

    return peer.request(
      NEXT,
      { seat: id, after: this.watermark, waitSeconds },
      { signal: tether.signal, seconds },
    );
  }

  private async catchUp({ peer, id, opened }: Seat, upTo: number): Promise<SessionEvent[]> {
    const { tether, limits } = this.dependencies;
    const after = this.watermark;

    const range = await peer.request(
      READ,
      { seat: id, after, upTo },
      { signal: tether.signal, seconds: limits.hostAnswerSeconds },
    );

    // What was stored before this seat may have gaps, where a damaged record was skipped.
    const isWhole = range.every(
      ({ seq }, index) => seq <= opened.watermark || seq === (range[index - 1]?.seq ?? after) + 1,
    );
    if (range.length === 0 || !isWhole) throw recordsMissing();

    return range;
  }
}
