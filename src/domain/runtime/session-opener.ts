import type { ClockPort } from '../../ports/clock.js';
import type { SessionLog, SessionStorePort, StoredSession } from '../../ports/session-store.js';
import { stamp } from '../agent/journal.js';
import type { Continuation } from '../agent/recovery.js';
import { SessionState } from '../agent/session-state.js';
import type { SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { Notice, Settings } from '../base/events/values.js';
import { messageOf } from '../base/failure.js';
import { setupRequired } from '../setup/account.js';
import type { Arrival } from './reception.js';
import { reopen } from './reopening.js';

/** A session whose log is owned and whose state is up to date, but which does not run yet. */
export interface SessionSeed {
  readonly arrival: Arrival;
  readonly state: SessionState;
  readonly log: SessionLog;
  readonly continuation?: Continuation;
  /** What the user should know about how it was found. */
  readonly notices: readonly Notice[];
}

function initialSettings({ configuration }: Arrival): Settings {
  return { mode: 'default', model: configuration.model ?? '' };
}

function restored(arrival: Arrival, events: readonly StoredEvent[]): SessionState {
  const state = new SessionState(arrival.cwd, initialSettings(arrival));

  state.restore(events);

  return state;
}

function withoutWaitingInput(events: readonly StoredEvent[]): StoredEvent[] {
  const gone = new Set(events.flatMap((event) => ('entryIds' in event ? event.entryIds : [])));

  return events.filter((event) => event.type !== 'input_queued' || gone.has(event.entry.id));
}

/** Stores `unsaved` ahead of the next events, so that none is stored without what led to it. */
function withBacklog(log: SessionLog, unsaved: readonly StoredEvent[]): SessionLog {
  let backlog = unsaved;

  return {
    async append(events, options) {
      await log.append([...backlog, ...events], options);
      backlog = [];
    },
    async restore(events) {
      const isRestored = (await log.restore?.(events)) ?? false;
      if (isRestored) backlog = [];

      return isRestored;
    },
    close: () => log.close(),
  };
}

/** Brings a session out of the store, or into it. Whatever fails, no log is left held. */
export class SessionOpener {
  constructor(
    private readonly store: SessionStorePort,
    private readonly clock: ClockPort,
  ) {}

  async create(arrival: Arrival): Promise<SessionSeed> {
    const { sessionId, cwd, request, configuration, model } = arrival;
    if (configuration.model === undefined) throw setupRequired(configuration.home);

    // Throws if the model cannot be used, so that the editor asks for sign-in now.
    model.describe(configuration.model);

    const settings = initialSettings(arrival);
    const events = this.after(0, [
      { type: 'session_created', cwd, settings, customPrompt: request.customPrompt },
    ]);
    const state = restored(arrival, events);

    return { arrival, state, log: await this.store.create(sessionId, events), notices: [] };
  }

  async load(arrival: Arrival, signal: AbortSignal): Promise<SessionSeed> {
    const waitMs = arrival.configuration.limits.lockWaitSeconds * 1000;
    const { log, ...stored } = await this.store.open(arrival.sessionId, waitMs, signal);

    try {
      return await this.resume(arrival, stored, log);
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  async fork(arrival: Arrival, source: StoredSession): Promise<SessionSeed> {
    const state = restored(arrival, withoutWaitingInput(source.events));
    const { events, notices } = reopen(state, arrival, { ...source, mayContinue: false });

    // The last record dates the session, so there must be one from now.
    const dated: SessionEvent[] = [...events, { type: 'inbox_held' }];
    for (const event of this.after(state.watermark, dated)) state.apply(event);

    return {
      arrival,
      state,
      notices,
      log: await this.store.create(arrival.sessionId, state.events),
    };
  }

  private async resume(
    arrival: Arrival,
    stored: StoredSession,
    log: SessionLog,
  ): Promise<SessionSeed> {
    const state = restored(arrival, stored.events);
    const { events, notices, continuation } = reopen(state, arrival, {
      ...stored,
      mayContinue: true,
    });
    const mending = this.after(state.watermark, events);
    const seed = { arrival, state, log, notices, continuation };

    for (const event of mending) state.apply(event);

    try {
      if (mending.length > 0) await log.append(mending, { sync: true });

      return seed;
    } catch (error) {
      // History stays readable on a full disk.
      notices.push({
        severity: 'error',
        title: 'The session cannot be written to.',
        description: messageOf(error),
      });

      return { ...seed, log: withBacklog(log, mending) };
    }
  }

  private after(watermark: number, events: readonly SessionEvent[]): StoredEvent[] {
    return stamp(events, watermark, this.clock.now());
  }
}
