import type { ClockPort } from '../../ports/clock.js';
import type { SessionLog, SessionStorePort, StoredSession } from '../../ports/session-store.js';
import { History } from '../agent/history.js';
import { stamp } from '../agent/journal.js';
import { recover, type Continuation } from '../agent/recovery.js';
import { SessionState } from '../agent/session-state.js';
import { runAll } from '../base/async.js';
import type { SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { Mode, Notice, Settings } from '../base/events/values.js';
import { isCancel, messageOf } from '../base/failure.js';
import { count } from '../base/text/format.js';
import { setupRequired } from '../setup/account.js';
import { lostCommandNotes } from '../tools/terminal/lost-commands.js';
import type { Opening } from './opening.js';

/** A session whose log is owned and whose state is up to date, but which does not run yet. */
export interface LoadedSession {
  readonly opening: Opening;
  readonly state: SessionState;
  readonly log: SessionLog;
  readonly continuation?: Continuation;
  /** What the user should know about how it was found. */
  readonly notices: readonly Notice[];
}

function initialSettings({ configuration }: Opening): Settings {
  return { mode: 'default', model: configuration.model ?? '' };
}

function stateOf(opening: Opening, history: History): SessionState {
  return new SessionState(history, opening.cwd, initialSettings(opening));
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
    noteLostStop: async () => log.noteLostStop?.(),
    close: () => log.close(),
  };
}

/** What must be stored, and said, before a stored session can go on. */
interface Reopening {
  readonly events: SessionEvent[];
  readonly notices: Notice[];
  readonly continuation?: Continuation;
}

function isStillAvailable(id: string, { configuration, model }: Opening): boolean {
  try {
    model.describe(id);
  } catch {
    return false;
  }

  const provider = configuration.providers.find((candidate) => id.startsWith(`${candidate.id}/`));
  const listsItsModels = Object.keys(provider?.models ?? {}).length > 0;

  return !listsItsModels || model.choices().some((choice) => choice.id === id);
}

/** Decided before anything waiting in the session can go on. */
function modeFor(state: SessionState, { cwd, request }: Opening, notices: Notice[]): Mode {
  const mode = cwd === state.cwd ? state.settings.mode : 'default';
  if (request.resumeMode !== 'careful') return request.resumeMode ?? mode;
  if (mode === 'default' || mode === 'plan') return mode;

  notices.push({
    severity: 'info',
    title: `This session was in ${mode} mode, and goes on in default mode.`,
  });

  return 'default';
}

function settingsFor(state: SessionState, opening: Opening, notices: Notice[]): Settings {
  const { model } = state.settings;
  const fallback = opening.configuration.model ?? model;
  const mode = modeFor(state, opening, notices);

  if (fallback === model || isStillAvailable(model, opening)) return { ...state.settings, mode };

  notices.push({
    severity: 'warning',
    title: `${model} is no longer set up, so this session now uses ${fallback}.`,
  });

  return { mode, model: fallback, communicationStyle: state.settings.communicationStyle };
}

/** Finishes a stop that the log holds in part or not at all. No prompt that it cancelled may run. */
function unfinishedStop(state: SessionState, isLost: boolean, notices: Notice[]): SessionEvent[] {
  const wasCancelled = (inputId: string): boolean =>
    state.history.records.some(
      (event) =>
        event.type === 'input_settled' && event.inputId === inputId && isCancel(event.outcome),
    );

  const entryIds = state.main.inbox.entries
    .filter(({ source, isSteering }) => source === 'user' && !isSteering)
    .map(({ id }) => id)
    .filter((id) => isLost || (state.isHeld && wasCancelled(id)));

  const hold: SessionEvent[] = isLost ? [{ type: 'inbox_held' }] : [];
  if (entryIds.length === 0) return hold;

  notices.push({
    severity: 'info',
    title: `Dropped ${count(entryIds.length, 'prompt')} that waited when this session was stopped.`,
  });

  return [{ type: 'input_discarded', entryIds }, ...hold];
}

function reopen(
  state: SessionState,
  opening: Opening,
  found: Omit<StoredSession, 'events'> & { readonly mayContinue: boolean },
): Reopening {
  const { cwd, request } = opening;
  const hasMoved = cwd !== state.cwd;
  const notices: Notice[] = [];

  const { closing, continuation } = recover(state.history.records, {
    model: state.settings.model,
    mayContinue: found.mayContinue && !hasMoved && !state.isHeld && !found.hasLostStop,
  });

  const events = [...closing, ...lostCommandNotes(state.history.records)];

  events.push(...unfinishedStop(state, found.hasLostStop ?? false, notices));

  if (found.damagedRecords > 0) {
    notices.push({
      severity: 'warning',
      title: `Skipped ${count(found.damagedRecords, 'damaged record')} in this session's log.`,
      description: 'Everything else was loaded.',
    });
  }

  // Listings take the folder from the log, so a lost first record is written anew.
  if (
    !state.history.records.some(
      ({ type }) => type === 'session_created' || type === 'workspace_moved',
    )
  ) {
    const { settings, customPrompt } = state;

    events.push({ type: 'session_created', cwd, settings, customPrompt });
  }

  const settings = settingsFor(state, opening, notices);

  if (hasMoved) {
    const text = `This session began in ${state.cwd} and now continues in ${cwd}.`;

    events.push(
      { type: 'workspace_moved', cwd },
      { type: 'inbox_held' },
      { type: 'context_note', text: `${text} What you saw of files before may not hold here.` },
    );
    notices.push({
      severity: 'warning',
      title: text,
      description: `The mode is ${settings.mode}, and earlier edits cannot be undone.`,
    });
  }

  if (settings.mode !== state.settings.mode || settings.model !== state.settings.model) {
    events.push({ type: 'settings_changed', settings });
  }

  const { customPrompt } = request;

  if (customPrompt && JSON.stringify(customPrompt) !== JSON.stringify(state.customPrompt)) {
    events.push({ type: 'custom_prompt_changed', customPrompt });
  }

  // Opening history spends nothing.
  if (state.goal?.status === 'active') {
    events.push({ type: 'goal_changed', goal: { ...state.goal, status: 'paused' } });
  }

  return { events, notices, continuation };
}

/** Brings a session out of the store, or into it. Whatever fails, no log is left held. */
export class SessionOpener {
  constructor(
    private readonly store: SessionStorePort,
    private readonly clock: ClockPort,
  ) {}

  async create(opening: Opening): Promise<LoadedSession> {
    const { sessionId, cwd, request, configuration, model } = opening;
    if (configuration.model === undefined) throw setupRequired(configuration.home);

    // Throws if the model cannot be used, so that the editor asks for sign-in now.
    model.describe(configuration.model);

    const settings = initialSettings(opening);
    const events = this.after(0, [
      { type: 'session_created', cwd, settings, customPrompt: request.customPrompt },
    ]);
    const state = stateOf(opening, new History(events));

    return { opening, state, log: await this.store.create(sessionId, events), notices: [] };
  }

  async load(opening: Opening, signal: AbortSignal): Promise<LoadedSession> {
    const waitMs = opening.configuration.limits.lockWaitSeconds * 1000;
    const { log, ...stored } = await this.store.open(opening.sessionId, waitMs, signal);

    try {
      return await this.resume(opening, stored, log);
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  async fork(opening: Opening, source: StoredSession): Promise<LoadedSession> {
    const state = stateOf(opening, new History(source.events).fork());
    const { events, notices } = reopen(state, opening, {
      damagedRecords: source.damagedRecords,
      mayContinue: false,
    });

    // The last record dates the session, so there must be one from now.
    const dated: SessionEvent[] = [...events, { type: 'inbox_held' }];
    for (const event of this.after(state.history.watermark, dated)) state.apply(event);

    return {
      opening,
      state,
      notices,
      log: await this.store.create(opening.sessionId, state.history.records),
    };
  }

  /** For a session that is not open. */
  async retitle(sessionId: string, title: string, waitMs: number): Promise<void> {
    const { log, events, hasLostStop } = await this.store.open(
      sessionId,
      waitMs,
      new AbortController().signal,
    );
    const history = new History(events);

    // Any append takes the mark of a lost stop away.
    const stop = hasLostStop
      ? unfinishedStop(new SessionState(history, '', { mode: 'default', model: '' }), true, [])
      : [];

    const change = this.after(history.watermark, [...stop, { type: 'title_changed', title }]);

    await runAll([() => log.append(change, { sync: true }), () => log.close()]);
  }

  private async resume(
    opening: Opening,
    stored: StoredSession,
    log: SessionLog,
  ): Promise<LoadedSession> {
    const state = stateOf(opening, new History(stored.events));
    const { events, notices, continuation } = reopen(state, opening, {
      ...stored,
      mayContinue: true,
    });
    const mending = this.after(state.history.watermark, events);
    const loaded = { opening, state, log, notices, continuation };

    for (const event of mending) state.apply(event);

    try {
      if (mending.length > 0) await log.append(mending, { sync: true });

      return loaded;
    } catch (error) {
      // History stays readable on a full disk.
      notices.push({
        severity: 'error',
        title: 'The session cannot be written to.',
        description: messageOf(error),
      });

      return { ...loaded, log: withBacklog(log, mending) };
    }
  }

  private after(watermark: number, events: readonly SessionEvent[]): StoredEvent[] {
    return stamp(events, watermark, this.clock.now());
  }
}
