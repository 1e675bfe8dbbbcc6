import type { ClockPort } from '../../ports/clock.js';
import { hideWaiting, pointBefore, promptAt } from '../agent/cursors.js';
import { gapNotice } from '../agent/gaps.js';
import { History, type RecordSource } from '../agent/history.js';
import { dueSnapshot, stamp } from '../agent/journal.js';
import { type LoadedState, type LoadOptions, loadState } from '../agent/load-state.js';
import type { LogWriter } from '../agent/log-writer.js';
import type { Continuation } from '../agent/loose-ends.js';
import { recover } from '../agent/recovery.js';
import { SessionState } from '../agent/session-state.js';
import { onAbort, runAll } from '../base/async.js';
import type { SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { Mode, Notice, SettingOption, Settings } from '../base/events/values.js';
import { Failure, isCancel, isFailure, messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { count } from '../base/text/format.js';
import { isSameJson } from '../base/text/json.js';
import { applyOption, describeOptions, infoIfUsable, isFreer } from '../setup/options.js';
import { setupRequired } from '../setup/account.js';
import type { GuardedStore, OwnedLog } from './guarded-store.js';
import type { Opening, RequestChecker } from './opening.js';

/** A session whose log is owned and whose state is up to date, but which does not run yet. */
export interface LoadedSession {
  readonly opening: Opening;
  readonly state: SessionState;
  readonly log: LogWriter;
  readonly continuation?: Continuation;
  /** What the user should know about how it was found. */
  readonly notices: readonly Notice[];
  /** How many lost records the notices tell of. */
  readonly missingRecords?: number;
}

interface ForkTarget {
  readonly sessionId: string;
  readonly cursorId?: string;
  /** The source's history, if it is open here. That may be the only copy. */
  readonly resident?: History;
}

function initialSettings({ configuration }: Opening): Settings {
  return { mode: configuration.mode ?? 'default', model: configuration.model ?? '' };
}

/** With the request's own choices, as far as they can be taken. */
function withChoices(settings: Settings, { request, model }: Opening): Settings {
  return (request.options ?? []).reduce((before, { optionId, value }) => {
    try {
      return applyOption(before, model, optionId, value);
    } catch (error) {
      if (error instanceof Failure) return before;

      throw error;
    }
  }, settings);
}

/** Throws if the model cannot be used, so that the editor asks for sign-in now. */
function newSettings(opening: Opening): Settings {
  const settings = withChoices(initialSettings(opening), opening);
  if (settings.model === '') throw setupRequired(opening.configuration.home);

  opening.model.describe(settings.model);

  return settings;
}

function loadOptions(opening: Opening, signal?: AbortSignal): LoadOptions {
  const { snapshotBytes } = opening.configuration.limits;

  // A session whose settings were lost may have been a careful one.
  const settings: Settings = { ...initialSettings(opening), mode: 'default' };

  return { cwd: opening.cwd, settings, snapshotBytes, signal };
}

/** What must be stored, and said, before a stored session can go on. */
interface Reopening {
  readonly events: SessionEvent[];
  readonly notices: Notice[];
  readonly continuation?: Continuation;
}

function isStillAvailable(id: string, { configuration, model }: Opening): boolean {
  if (!infoIfUsable(model, id)) return false;

  const provider = configuration.providers.find((candidate) => id.startsWith(`${candidate.id}/`));
  const listsItsModels = Object.keys(provider?.models ?? {}).length > 0;

  return !listsItsModels || model.choices().some((choice) => choice.id === id);
}

/** Decided before anything waiting in the session can go on. */
function modeFor(
  state: SessionState,
  opening: Opening,
  hasMoved: boolean,
  notices: Notice[],
): Mode {
  const { request } = opening;
  const mode = hasMoved ? 'default' : state.settings.mode;
  if (request.resumeMode !== 'careful') return request.resumeMode ?? mode;

  const usual = initialSettings(opening).mode;
  if (!isFreer(mode, usual)) return mode;

  notices.push({
    severity: 'info',
    title: `This session was in ${state.settings.mode} mode, and goes on in ${usual} mode.`,
  });

  return usual;
}

function settingsFor(
  state: SessionState,
  opening: Opening,
  hasMoved: boolean,
  notices: Notice[],
): Settings {
  const { model } = state.settings;
  const fallback = opening.configuration.model ?? model;
  const mode = modeFor(state, opening, hasMoved, notices);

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
    state.history.recent.some(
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
  found: Omit<LoadedState & OwnedLog, 'state' | 'log'> & {
    readonly mayContinue: boolean;
    readonly hasMoved: boolean;
  },
): Reopening {
  const { cwd, request } = opening;
  const { hasMoved } = found;
  const notices: Notice[] = [];

  const { closing, continuation } = recover(state, {
    mayContinue: found.mayContinue && !hasMoved && !state.isHeld && !found.hasLostStop,
  });

  const events = [...closing, ...unfinishedStop(state, found.hasLostStop ?? false, notices)];

  if (found.damagedRecords > 0) {
    notices.push({
      severity: 'warning',
      title: `Skipped ${count(found.damagedRecords, 'damaged record')} in this session's log.`,
      description: 'Everything else was loaded.',
    });
  }

  // A damaged record leaves a gap too.
  const removed = found.missingRecords - found.damagedRecords;
  if (removed > 0) notices.push(gapNotice(removed));

  // Listings take the folder from the log, so a lost first record is written anew.
  if (!state.isLocated) {
    const { settings, customPrompt } = state;

    events.push({ type: 'session_created', cwd, settings, customPrompt });
  }

  const settings = withChoices(settingsFor(state, opening, hasMoved, notices), opening);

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
  } else if (cwd !== state.cwd) {
    // The editor knows the files only by its own name for the folder.
    events.push({ type: 'workspace_moved', cwd, isSameFolder: true });
  }

  if (!isSameJson(settings, state.settings)) events.push({ type: 'settings_changed', settings });

  const { customPrompt } = request;

  if (customPrompt && !isSameJson(customPrompt, state.customPrompt)) {
    events.push({ type: 'custom_prompt_changed', customPrompt });
  }

  return { events, notices, continuation };
}

/** Brings a session out of the store, or into it. Whatever fails, no log is left held. */
export class SessionOpener {
  constructor(
    private readonly store: GuardedStore,
    private readonly clock: ClockPort,
    private readonly checker: Pick<RequestChecker, 'isSameFolder'>,
  ) {}

  async create(opening: Opening): Promise<LoadedSession> {
    const { sessionId, cwd, request } = opening;
    const settings = newSettings(opening);
    const state = new SessionState(new History(this.sourceOf(sessionId)), cwd, settings);
    const events = this.apply(state, [
      { type: 'session_created', cwd, settings, customPrompt: request.customPrompt },
    ]);

    return { opening, state, log: await this.store.create(sessionId, events), notices: [] };
  }

  async load(opening: Opening, signal: AbortSignal): Promise<LoadedSession> {
    const waitMs = opening.configuration.limits.lockWaitSeconds * 1000;
    const opened = await this.store.open(opening.sessionId, waitMs, signal);
    const unlisten = onAbort(signal, () => opened.log.hurry());

    try {
      const loaded = await loadState(
        this.sourceOf(opening.sessionId),
        loadOptions(opening, signal),
      );

      return await this.resume(opening, { ...opened, ...loaded });
    } catch (error) {
      await opened.log.close().catch(() => undefined);
      throw error;
    } finally {
      unlisten();
    }
  }

  /** Copies the recent records, and refers to the source for the earlier ones. */
  async fork(opening: Opening, target: ForkTarget, signal: AbortSignal): Promise<LoadedSession> {
    const { state, settings, ...losses } = await this.stateToFork(opening, target, signal);
    const hasMoved = await this.hasMoved(state, opening);
    const { history } = state;
    const { horizon } = history;
    const records = [...history.recent];

    const add = (events: readonly SessionEvent[]): void => {
      records.push(...this.apply(state, events));
    };

    // What still waits stays with its own session, and so does what a redo would bring back.
    add(hideWaiting(state, 0));
    add(state.rewinds.map(() => ({ type: 'rewound' })));
    if (settings) add([{ type: 'settings_changed', settings }]);

    const { events, notices } = reopen(state, opening, { ...losses, mayContinue: false, hasMoved });

    // The last record dates the session, so there must be one from now.
    add([...events, { type: 'inbox_held' }]);
    add(dueSnapshot(state, opening.configuration.limits));

    const origin = horizon > 0 ? { sessionId: target.sessionId, seq: horizon } : undefined;
    const log = await this.store.create(opening.sessionId, records, origin);

    history.moveTo(this.sourceOf(opening.sessionId));

    return { opening, state, notices, log, missingRecords: losses.missingRecords };
  }

  /** Those that creating or loading would give. `known` spares reading the session's state. */
  async options(opening: Opening, known?: SessionState): Promise<SettingOption[]> {
    const { sessionId, request, model } = opening;
    if (request.target.kind === 'new') return describeOptions(newSettings(opening), model);

    const state = known ?? (await loadState(this.sourceOf(sessionId), loadOptions(opening))).state;

    const hasMoved = await this.hasMoved(state, opening);

    return describeOptions(settingsFor(state, opening, hasMoved, []), model);
  }

  /** For a session that is not open. */
  async retitle(sessionId: string, title: string, limits: Limits): Promise<void> {
    const { signal } = new AbortController();
    const waitMs = limits.lockWaitSeconds * 1000;
    const { log, hasLostStop } = await this.store.open(sessionId, waitMs, signal);

    const change = async (): Promise<void> => {
      const { state } = await loadState(this.sourceOf(sessionId), limits);

      // Any append takes the mark of a lost stop away.
      const stop = hasLostStop ? unfinishedStop(state, true, []) : [];

      await log.append(this.apply(state, [...stop, { type: 'title_changed', title }]), {
        sync: true,
      });
    };

    await runAll([change, () => log.close()]);
  }

  /** At a cursor, `settings` are the source's present ones, which the user has chosen since. */
  private async stateToFork(
    opening: Opening,
    { sessionId, cursorId, resident }: ForkTarget,
    signal: AbortSignal,
  ): Promise<LoadedState & { readonly settings?: Settings }> {
    const source = resident?.source ?? this.sourceOf(sessionId);
    const options = loadOptions(opening, signal);
    const whole = await loadState(source, options);
    if (cursorId === undefined) return whole;

    const { history, settings } = whole.state;
    const point = await pointBefore(history, await promptAt(history, cursorId));

    return { ...(await loadState(history.source, options, point)), settings };
  }

  private async resume(opening: Opening, found: LoadedState & OwnedLog): Promise<LoadedSession> {
    const { state, log, missingRecords } = found;
    const { events, notices, continuation } = reopen(state, opening, {
      ...found,
      mayContinue: true,
      hasMoved: await this.hasMoved(state, opening),
    });
    const mending = this.apply(state, events);
    const loaded = { opening, state, log, notices, continuation, missingRecords };

    try {
      if (mending.length > 0) await log.append(mending, { sync: true });

      return loaded;
    } catch (error) {
      if (isFailure(error, 'session_lost')) throw error;

      // History stays readable on a full disk.
      notices.push({
        severity: 'error',
        title: 'The session cannot be written to.',
        description: messageOf(error),
      });

      log.defer(mending);

      return loaded;
    }
  }

  private async hasMoved({ cwd }: SessionState, opening: Opening): Promise<boolean> {
    return !(await this.checker.isSameFolder(opening, cwd));
  }

  private sourceOf(sessionId: string): RecordSource {
    return (query) => this.store.pages(sessionId, query);
  }

  /** Makes the events part of the state. Returns them as they are to be stored. */
  private apply(state: SessionState, events: readonly SessionEvent[]): StoredEvent[] {
    const records = stamp(events, state.history.watermark, this.clock.now());

    for (const record of records) state.apply(record);

    return records;
  }
}
