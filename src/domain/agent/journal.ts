import type { ClockPort } from '../../ports/clock.js';
import { reasonOf, Sequencer } from '../base/async.js';
import { labelled, type Recorder } from '../base/events/recorder.js';
import type { EventOf, SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { Notice } from '../base/events/values.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { Redactor } from '../base/text/redactor.js';
import { withoutState } from './history.js';
import type { LogWriter } from './log-writer.js';
import type { SessionState } from './session-state.js';
import type { Subscriptions } from './subscriptions.js';

interface JournalDependencies {
  readonly log: LogWriter;
  readonly state: SessionState;
  readonly subscriptions: Subscriptions;
  readonly clock: ClockPort;
  readonly redactor: Redactor;
  readonly limits: Limits;
}

/** What a stop leaves in the log. */
type StopEvent = EventOf<'inbox_held' | 'input_discarded'>;

type WriteOptions = Parameters<Recorder['record']>[1];

/** Commands and background subagents also write while no turn runs. */
const ENDS_OF_WORK = new Set<SessionEvent['type']>([
  'turn_ended',
  'input_settled',
  'subagent_ended',
]);

export function sessionEnded(): Failure {
  return new Failure('session_ended', 'The session is no longer open here. Load it again.');
}

/** Gives events their places in a log, after `watermark`. */
export function stamp(
  events: readonly SessionEvent[],
  watermark: number,
  at: number,
): StoredEvent[] {
  return events.map((event, index) => ({ ...event, seq: watermark + index + 1, at }));
}

/** A snapshot, if the records since the last have grown heavy and no turn is under way. */
export function dueSnapshot(state: SessionState, { snapshotBytes }: Limits): SessionEvent[] {
  const isDue = state.looseEnds.turns.size === 0 && state.history.needsSnapshot(snapshotBytes);

  return isDue ? [{ type: 'snapshot', state: state.save() }] : [];
}

/** Writes an open session's log: an event is stored, then applied, and only then announced. */
export class Journal implements Recorder {
  private readonly writes = new Sequencer();
  private readonly listeners: ((event: StoredEvent) => void)[] = [];
  private readonly inputListeners = new Set<() => void>();
  /** Part of the state already, and stored ahead of whatever is written next. */
  private readonly assumed: StopEvent[] = [];
  private isSealed = false;
  /** The session was still in use when its log was found to be gone. */
  private missesLog = false;

  constructor(private readonly dependencies: JournalDependencies) {}

  /** The listener hears of each event as soon as it is part of the state. */
  listen(listener: (event: StoredEvent) => void): void {
    this.listeners.push(listener);
  }

  record(events: readonly SessionEvent[], options?: WriteOptions): Promise<void> {
    return this.decide(() => events, options);
  }

  /**
   * Like `record`, but chooses the events once all earlier writes are part of the state. `choose`
   * is told the `seq` that the first will get, unless it assumes a stop.
   */
  decide(choose: (seq: number) => readonly SessionEvent[], options?: WriteOptions): Promise<void> {
    const { lost } = this.dependencies.log;
    if (this.isSealed) return Promise.reject(lost.aborted ? reasonOf(lost) : sessionEnded());

    return this.writes.run(() => {
      const seq = this.dependencies.state.history.watermark + this.assumed.length + 1;

      return this.write(choose(seq), options?.sync ?? false);
    });
  }

  /**
   * For what a stop decides, which holds at once and whatever the disk does. Until a write has
   * carried it, each that fails tells the log, so that the next load knows of the stop as well.
   */
  assume(event: StopEvent): void {
    this.dependencies.state.assume(event);
    this.assumed.push(event);
  }

  /** For a stop that left nothing to assume but the end of a turn, which could not be stored. */
  async noteLostStop(): Promise<void> {
    const { log } = this.dependencies;

    if (!this.isSealed) await this.writes.run(() => log.noteLostStop());
  }

  emit(event: SessionEvent): void {
    const { subscriptions, redactor } = this.dependencies;

    if (!this.isSealed) subscriptions.announce(redactor.data(event));
  }

  onJoin(listener: () => void): () => void {
    return this.dependencies.subscriptions.onJoin(listener);
  }

  onInput(listener: () => void): () => void {
    this.inputListeners.add(listener);

    return () => void this.inputListeners.delete(listener);
  }

  /** Has streamed text stored now, so that a replay shows it before the input that follows. */
  expectInput(): void {
    for (const listener of this.inputListeners) listener();
  }

  room(signal: AbortSignal): Promise<void> {
    return this.dependencies.subscriptions.room(signal);
  }

  /** A recorder that only announces what cannot be stored. */
  storingIfPossible(): Recorder {
    return {
      ...labelled(this, {}),
      record: (events, options) =>
        this.record(events, options).catch((error: unknown) => {
          if (!isFailure(error, 'storage')) throw error;

          for (const event of events) this.emit(event);
        }),
    };
  }

  /** Stores the session anew from memory, if its log has been removed. */
  restoreLog(): Promise<void> {
    const { log, state } = this.dependencies;

    return this.writes.run(async () => {
      await log.restore(state.history.recent);
      this.missesLog = false;
      await this.write([], true).catch(() => undefined);
    });
  }

  /** Seals, and keeps a session whose log was missed. One removed while unused stays removed. */
  async close(): Promise<void> {
    await this.seal();
    if (this.missesLog) await this.restoreLog();
  }

  /** Refuses all further events. Resolves when those already accepted are written. */
  seal(): Promise<void> {
    this.isSealed = true;

    return this.writes.run(() => this.write([], true)).catch(() => undefined);
  }

  private async write(chosen: readonly SessionEvent[], sync: boolean): Promise<void> {
    const stops = this.assumed.length;
    const events = [...this.assumed, ...chosen];
    if (events.length === 0) return;

    const { log, state, subscriptions, clock, redactor } = this.dependencies;

    // A snapshot holds only what was masked when it was first stored.
    const redacted = events.map((each) => (each.type === 'snapshot' ? each : redactor.data(each)));
    const stored = stamp(redacted, state.history.watermark, clock.now());

    const tell = (notice: Notice): void => this.emit({ type: 'notice', notice });

    try {
      await log.append(stored, { sync: sync || stops > 0, tell });
      this.assumed.splice(0, stops);
    } catch (error) {
      if (isFailure(error, 'storage') && error.data?.removed) this.missesLog = true;
      if (stops > 0) await log.noteLostStop();
      throw error;
    }

    for (const event of stored) {
      state.apply(event);
      subscriptions.announce(withoutState(event));
    }

    for (const event of stored) this.listeners.forEach((listener) => listener(event));

    // Nobody waits for it. If it cannot be stored, the next end tries again.
    if (stored.some(({ type }) => ENDS_OF_WORK.has(type))) {
      this.decide(() => dueSnapshot(state, this.dependencies.limits)).catch(() => undefined);
    }
  }
}
