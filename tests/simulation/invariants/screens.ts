import type { View } from '../view.js';
import type { World } from '../world.js';
import { subjectOf, Transcript } from './transcript.js';

/** Streamed text is stored at least this often. */
const UNSTORED_MS = 1000;

/** For a view whose session has come to rest, or that was closed. */
export function checkCardsEnded(world: World, { screen, sessionId }: View) {
  const { openCards, runningSubagents } = new Transcript(screen.updates);
  const open = [...openCards, ...runningSubagents];

  world.check(open.length === 0, 'every card ends', `${open.join(' ')} in ${sessionId}`);
}

/** Each stretch of a subagent's work is shown, as its own transcript or on a card. */
export function checkSubagentsAreShown(
  world: World,
  { sessionId, capabilities }: View,
  replay: Transcript,
) {
  const starts = world.ledger
    .of(sessionId)
    .all('subagent_started')
    .filter((start) => start.background);
  const cards = [...replay.statuses.keys()].filter((callId) => callId.includes('_agent_'));

  world.check(capabilities.subagents || cards.length >= starts.length, 'every subagent is shown');
}

export function checkAnswersCameLast(world: World, view: View) {
  const { answeredBy, workOf } = world.ledger.of(view.sessionId).index;
  const { updates } = view.screen;

  for (const { mark, updates: shown } of view.answers) {
    const work = answeredBy.get(mark);
    const late = updates.slice(shown).find((update) => workOf.get(subjectOf(update)!) === work);

    world.check(
      !work || !late || view.isCutOff,
      'no update of a turn follows its answer',
      `${late && subjectOf(late)} after ${mark}`,
    );
  }
}

/** All that a view showed must be in the replay, but for what a crash kept from being stored. */
export function checkReplayCovers(world: World, view: View, replay: Transcript) {
  const { crashedAt = Infinity, arrivalTimes, screen } = view;
  const safeUntil = crashedAt - UNSTORED_MS;
  const shown = new Transcript(screen.updates.filter((_, at) => arrivalTimes[at]! < safeUntil));
  const invariant = 'replay holds what was shown';

  for (const [key, text] of shown.texts) {
    world.check(replay.texts.get(key)?.includes(text), invariant, key);
  }

  for (const [callId, status] of shown.statuses) {
    if (status === 'completed')
      world.check(replay.statuses.get(callId) === status, invariant, callId);
  }
}

/** For a view that saw its session from the start until it came to rest. */
export function checkReplayEquals(world: World, view: View, replay: Transcript) {
  const shown = new Transcript(view.screen.updates);

  for (const part of ['texts', 'statuses'] as const) {
    for (const key of new Set([...shown[part].keys(), ...replay[part].keys()])) {
      const [live, again] = [shown[part].get(key), replay[part].get(key)];

      world.check(live === again, 'replay equals what was shown', `${key}: ${live}, then ${again}`);
    }
  }
}
