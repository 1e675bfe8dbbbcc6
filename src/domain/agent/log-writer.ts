import type { ClockPort } from '../../ports/clock.js';
import type { SessionLog } from '../../ports/session-store.js';
import { Deferred, onAbort, reasonOf, sleep, withChildAbort } from '../base/async.js';
import type { StoredEvent } from '../base/events/session-event.js';
import type { Notice } from '../base/events/values.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { isSameJson } from '../base/text/json.js';
import type { RecordSource } from './history.js';
import { callStore, noAnswer, storeFailure } from './store-call.js';

const SAVE = 'save the session';
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

/** Made however late it is, since the time may have passed in a pause of this process. */
const LEAST_RETRIES = 2;

const TAKEN_OVER = 'another process may have taken it over';

interface LogWriterDependencies {
  readonly sessionId: string;
  readonly log: SessionLog;
  /** The session's records, as the store has them now. */
  readonly source: RecordSource;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

interface AppendOptions {
  readonly sync: boolean;
  /** Hears why the append takes long. */
  readonly tell?: (notice: Notice) => void;
}

/**
 * Makes any store's log dependable, for one call at a time. An append that resolves is stored once.
 * One that rejects is not stored, or else the session is lost: nothing is written behind a doubt.
 */
export class LogWriter {
  private readonly loss = new AbortController();
  private readonly release = new Deferred();
  private readonly unlisten: () => void;
  private backlog: readonly StoredEvent[] = [];
  /** An append that the store has yet to answer, and whatever must follow it. It never rejects. */
  private outstanding: Promise<unknown> | undefined;
  /** An append has failed since the last that succeeded, and may have reached the store even so. */
  private isInDoubt = false;
  /** After an outage that outlasted the retries, what fails next does not wait it out again. */
  private noRetriesUntil = -Infinity;
  private haste = new AbortController();
  private closing: Promise<void> | undefined;

  constructor(private readonly dependencies: LogWriterDependencies) {
    const { lost } = dependencies.log;

    this.unlisten = lost ? onAbort(lost, () => this.loseBy(lost.reason)) : () => undefined;
  }

  /** Aborts, as `session_lost`, once nothing more may be written or run for the session here. */
  get lost(): AbortSignal {
    return this.loss.signal;
  }

  /** Resolves when the store has let go of the session, which can be long after `close`. */
  get released(): Promise<void> {
    return this.release.promise;
  }

  /** Stores these ahead of the next events, so that none is stored without what led to it. */
  defer(unsaved: readonly StoredEvent[]): void {
    this.backlog = unsaved;
  }

  /** While a close waits, each call has only `storeCloseSeconds` more. */
  hurry(): void {
    this.haste.abort();
  }

  /** The session stays open after all. */
  relax(): void {
    if (this.haste.signal.aborted) this.haste = new AbortController();
  }

  async append(events: readonly StoredEvent[], options: AppendOptions): Promise<void> {
    const records = [...this.backlog, ...events];

    await this.whileWanted(SAVE, (signal) => this.persist(records, options, signal));
    this.backlog = [];
  }

  /** Stores the session anew from these events, if its records were removed. */
  async restore(events: readonly StoredEvent[]): Promise<void> {
    const { log } = this.dependencies;
    if (!log.restore || this.outstanding) return;

    if (await this.call(SAVE, async () => log.restore?.(events), events)) this.backlog = [];
  }

  /** It never rejects. While an append hangs, nobody waits for it. */
  async noteLostStop(): Promise<void> {
    const { log } = this.dependencies;
    const note = async (): Promise<void> => log.noteLostStop?.();

    if (log.lost?.aborted) return;

    if (!this.outstanding) await this.call('note a stop', note).catch(() => undefined);
    else if (log.lost) note().catch(() => undefined);
    else this.keepOutstanding(this.outstanding.then(note));
  }

  close(): Promise<void> {
    return (this.closing ??= this.letGo());
  }

  private async letGo(): Promise<void> {
    const { log } = this.dependencies;
    const close = async (): Promise<void> => log.close();

    this.unlisten();
    this.hurry();

    // Without a fence, only the lock keeps a late append from landing among the next owner's records.
    const { outstanding } = this;
    const closed = outstanding && !log.lost ? outstanding.then(close) : close();

    closed.then(this.release.resolve, () => this.release.resolve());
    if (outstanding) return;

    await this.call('close the session', () => closed).catch((error: unknown) => {
      if (!this.lost.aborted) throw error;
    });
  }

  private async persist(
    records: readonly StoredEvent[],
    { sync, tell }: AppendOptions,
    signal: AbortSignal,
  ): Promise<void> {
    const { clock, limits, log } = this.dependencies;
    const patienceMs = limits.storeSeconds * 1000;
    const startedAt = clock.now();

    for (let retries = 0; ; retries += 1) {
      const failed = await this.attempt(records, { sync, tell }, signal);

      if (!failed) {
        // If it was read back, its answer no longer matters.
        this.outstanding = undefined;
        this.isInDoubt = false;
        this.noRetriesUntil = -Infinity;

        return;
      }

      const { failure, isSettled } = failed;
      const now = clock.now();
      const isOver = retries >= LEAST_RETRIES && now - startedAt >= patienceMs;
      const mayPass = !isSettled || (failure.retryable && !log.alwaysAnswers);

      if (isOver) this.noRetriesUntil = now + patienceMs;

      if (!mayPass || signal.aborted || now < this.noRetriesUntil) {
        throw isSettled ? failure : this.loseInDoubt(failure);
      }

      if (retries === 0) {
        const title = `Trying again to save the session, for up to ${limits.storeSeconds} s`;

        tell?.({ severity: 'warning', title, description: failure.message });
      }

      try {
        await sleep(clock, Math.min(FIRST_RETRY_MS * 2 ** retries, LONGEST_RETRY_MS), signal);
      } catch {
        this.noRetriesUntil = now + patienceMs;
        throw isSettled && !this.lost.aborted ? failure : this.loseInDoubt(failure);
      }
    }
  }

  /**
   * Undefined if the records are stored. Otherwise `isSettled` says that they are known not to be.
   * Throws if the session is lost.
   */
  private async attempt(
    records: readonly StoredEvent[],
    options: AppendOptions,
    signal: AbortSignal,
  ): Promise<{ readonly failure: Failure; readonly isSettled: boolean } | undefined> {
    const { log } = this.dependencies;
    let failure: Failure | undefined;

    try {
      if (this.isInDoubt && (await this.areStored(records, signal))) return undefined;

      failure = await this.send(records, options, signal);
      if (!failure) return undefined;
      if (log.alwaysAnswers) return { failure, isSettled: true };

      this.isInDoubt = true;
      if (await this.areStored(records, signal)) return undefined;
      if (this.outstanding) throw this.loseInDoubt(failure);

      return { failure, isSettled: true };
    } catch (error) {
      const cause = failure ?? Failure.from(error);

      if (this.lost.aborted || this.outstanding) throw this.loseInDoubt(cause);

      return { failure: cause, isSettled: false };
    }
  }

  /** Resolves to why it failed, if it did. Throws if the session is lost. */
  private async send(
    records: readonly StoredEvent[],
    { sync, tell }: AppendOptions,
    signal: AbortSignal,
  ): Promise<Failure | undefined> {
    const { log, clock, limits } = this.dependencies;
    const seconds = limits.storeSeconds;

    this.requireOwned();
    if (this.outstanding) return noAnswer(SAVE, seconds);

    const onSlow = (): void =>
      tell?.({ severity: 'warning', title: 'Waiting for the store to save the session' });

    let answer: Promise<void> | undefined;

    try {
      await callStore(
        { clock, action: SAVE, seconds, payload: records, signal, onSlow },
        (call) => {
          const isAnswered = (): void => (answer = undefined);
          const appending = Promise.resolve(log.append(records, { sync, signal: call }));

          answer = appending;
          appending.then(isAnswered, isAnswered);

          return appending;
        },
      );

      return undefined;
    } catch (error) {
      if (answer) this.keepOutstanding(log.alwaysAnswers ? this.mustFail(answer) : answer);
      if (isFailure(error, 'session_lost') || isFailure(error, 'session_locked'))
        this.loseBy(error);
      this.requireOwned();

      return Failure.from(error);
    }
  }

  /** It was reported as failed. If it could not be taken back, the log has what the state lacks. */
  private async mustFail(late: Promise<void>): Promise<void> {
    await late;
    this.lose('records that took too long were stored after all');
  }

  private keepOutstanding(work: Promise<unknown>): void {
    const forget = (): void => {
      if (this.outstanding === outstanding) this.outstanding = undefined;
    };

    const outstanding: Promise<void> = work.then(forget, forget);

    this.outstanding = outstanding;
  }

  /** Reads back. Anything but all of these records or none means that the log is not this one's. */
  private async areStored(records: readonly StoredEvent[], signal: AbortSignal): Promise<boolean> {
    const { source, clock, limits } = this.dependencies;
    const after = (records[0]?.seq ?? Infinity) - 1;
    const found: StoredEvent[] = [];

    if (signal.aborted) throw reasonOf(signal);

    const read = async (call: AbortSignal): Promise<void> => {
      for await (const { events } of source({ after })) {
        found.push(...events);
        if (call.aborted || found.length > records.length) return;
      }
    };

    try {
      await callStore({ clock, action: SAVE, seconds: limits.storeSeconds, signal }, read);
    } catch (error) {
      // Its records were removed, and what is in memory can still be exported.
      if (!isFailure(error, 'unknown_session')) throw error;
    }

    if (found.length === 0) return false;
    if (isSameJson(found, records)) return true;

    throw this.lose('its store holds records that this process did not expect');
  }

  private call<T>(action: string, work: () => Promise<T>, payload?: unknown): Promise<T> {
    const { clock, limits } = this.dependencies;

    return this.whileWanted(
      action,
      (signal) => callStore({ clock, action, seconds: limits.storeSeconds, payload, signal }, work),
      new AbortController().signal,
    );
  }

  /** The work's signal aborts with `until`, or once a close has waited long enough. */
  private whileWanted<T>(
    action: string,
    work: (signal: AbortSignal) => Promise<T>,
    until = this.lost,
  ): Promise<T> {
    const { clock, limits } = this.dependencies;
    const seconds = limits.storeCloseSeconds;

    return withChildAbort(until, async (wanted) => {
      let unschedule: (() => void) | undefined;

      const unlisten = onAbort(this.haste.signal, () => {
        unschedule = clock.schedule(seconds * 1000, () => wanted.abort(noAnswer(action, seconds)));
      });

      try {
        return await work(wanted.signal);
      } finally {
        unlisten();
        unschedule?.();
      }
    });
  }

  private requireOwned(): void {
    if (this.lost.aborted) throw reasonOf(this.lost);
  }

  private loseInDoubt({ message }: Failure): Failure {
    return this.lose('it is not known whether its last records were stored', message);
  }

  private loseBy(reason: unknown): void {
    const hasWords = reason instanceof Error && reason.name !== 'AbortError';
    const failure = hasWords ? storeFailure('keep it', reason) : undefined;

    // One that names the session is a whole account.
    if (failure?.code === 'session_lost' && failure.data?.sessionId) this.end(failure.message);
    else this.lose(TAKEN_OVER, failure?.message);
  }

  private lose(reason: string, cause = ''): Failure {
    const fact = `Session ${this.dependencies.sessionId} was stopped and closed here, because ${reason}.`;

    return this.end(`${`${fact} ${cause}`.trim()} Load it again to go on.`);
  }

  /** Returns the first loss. */
  private end(account: string): Failure {
    const { sessionId } = this.dependencies;
    const message = `${account} See what it has stored before you repeat a prompt.`;

    this.loss.abort(new Failure('session_lost', message, { data: { sessionId } }));

    return reasonOf(this.lost);
  }
}
