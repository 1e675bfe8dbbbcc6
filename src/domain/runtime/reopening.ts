import { type Continuation, recover } from '../agent/recovery.js';
import type { SessionState } from '../agent/session-state.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Mode, Notice, Settings } from '../base/events/values.js';
import { count } from '../base/text/format.js';
import { lostCommandNotes } from '../tools/terminal/lost-commands.js';
import type { Arrival } from './reception.js';

/** What must be stored, and said, before a stored session can go on. */
export interface Reopening {
  readonly events: SessionEvent[];
  readonly notices: Notice[];
  readonly continuation?: Continuation;
}

function isStillAvailable(id: string, { configuration, model }: Arrival): boolean {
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
function modeFor(state: SessionState, { cwd, request }: Arrival, notices: Notice[]): Mode {
  const mode = cwd === state.cwd ? state.settings.mode : 'default';
  if (request.resumeMode !== 'careful') return request.resumeMode ?? mode;
  if (mode === 'default' || mode === 'plan') return mode;

  notices.push({
    severity: 'info',
    title: `This session was in ${mode} mode, and goes on in default mode.`,
  });

  return 'default';
}

function settingsFor(state: SessionState, arrival: Arrival, notices: Notice[]): Settings {
  const { model } = state.settings;
  const fallback = arrival.configuration.model ?? model;
  const mode = modeFor(state, arrival, notices);

  if (fallback === model || isStillAvailable(model, arrival)) return { ...state.settings, mode };

  notices.push({
    severity: 'warning',
    title: `${model} is no longer set up, so this session now uses ${fallback}.`,
  });

  return { mode, model: fallback, communicationStyle: state.settings.communicationStyle };
}

export function reopen(
  state: SessionState,
  arrival: Arrival,
  found: { readonly damagedRecords: number; readonly mayContinue: boolean },
): Reopening {
  const { cwd, request } = arrival;
  const hasMoved = cwd !== state.cwd;
  const notices: Notice[] = [];

  const { closing, continuation } = recover(state.events, {
    model: state.settings.model,
    mayContinue: found.mayContinue && !hasMoved && !state.isHeld,
  });

  const events = [...closing, ...lostCommandNotes(state.events)];

  if (found.damagedRecords > 0) {
    notices.push({
      severity: 'warning',
      title: `Skipped ${count(found.damagedRecords, 'damaged record')} in this session's log.`,
      description: 'Everything else was loaded.',
    });
  }

  // Listings take the folder from the log, so a lost first record is written anew.
  if (!state.events.some(({ type }) => type === 'session_created' || type === 'workspace_moved')) {
    const { settings, customPrompt } = state;

    events.push({ type: 'session_created', cwd, settings, customPrompt });
  }

  const settings = settingsFor(state, arrival, notices);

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
