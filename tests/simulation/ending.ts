import { isSnapshot, pagesOf } from '../../src/domain/agent/history.js';
import { loadState } from '../../src/domain/agent/load-state.js';
import { endedWell } from '../../src/domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import type { History } from './invariants/history.js';
import { checkV2Wire } from './invariants/receipts.js';
import {
  checkAnswersCameLast,
  checkCardsEnded,
  checkReplayCovers,
  checkReplayEquals,
  checkSubagentsAreShown,
} from './invariants/screens.js';
import { Transcript } from './invariants/transcript.js';
import type { World } from './world.js';

const MOST_STEPS = 20_000;

async function rest(world: World) {
  const { scheduler } = world;

  await scheduler.settle();

  for (let steps = 0; !scheduler.isEmpty && steps < MOST_STEPS; steps += 1) {
    scheduler.step();
    await scheduler.settle();
  }

  world.check(scheduler.isEmpty, 'work comes to an end');

  for (const { label } of world.editors.flatMap((editor) => [...editor.unanswered])) {
    world.check(false, 'every request is answered', label);
  }
}

async function expectAnswer(world: World, request: Promise<string>, expected: string) {
  let outcome: string | undefined;

  void request.then((answer) => (outcome = answer));
  await rest(world);
  world.check(outcome === expected, 'all works once faults cease', `${outcome}, not ${expected}`);
}

/** Waiting entries need a reason: a Stop, or a turn that failed, with no word from the user since. */
function checkNoWakeUpWasLost(world: World, history: History) {
  const { events, waiting, sessionId } = history;
  const last = (test: (event: (typeof events)[number]) => boolean) => events.findLastIndex(test);

  const stopped = last(({ type }) => type === 'inbox_held');
  const spoke = last((event) => event.type === 'input_queued' && event.entry.source === 'user');
  const failed = last((event) => event.type === 'turn_ended' && 'failure' in event.outcome);
  const hasFailed = failed >= 0 && failed === last(({ type }) => type === 'turn_ended');
  const arrived = last((event) => event.type === 'input_queued' && !event.agentId);
  const mayWait = stopped > spoke || hasFailed || (failed > arrived && arrived >= 0);

  world.check(waiting.size === 0 || mayWait, 'waiting entries wake their session', sessionId);
}

/** A message may stay unread only if its recipient was stopped or failed after it came. */
function checkSubagentsWereWoken(world: World, history: History) {
  for (const { agentId, seq, entry } of history.unread()) {
    const end = history.all('subagent_ended').findLast((event) => event.agentId === agentId);
    const isCutShort = end && end.seq > seq && !endedWell(end.outcome);

    world.check(isCutShort, 'a message wakes its subagent', entry.id);
  }
}

/** They wait out a Stop with their cards open, so those are checked once the user has spoken. */
function hasPausedSubagents(history: History) {
  const stopped = history.all('inbox_held').at(-1)?.seq ?? 0;
  const spoke = history.all('input_queued').findLast(({ entry }) => entry.source === 'user');
  const isUnended = history.all('subagent_started').length > history.all('subagent_ended').length;

  return isUnended && stopped > (spoke?.seq ?? 0);
}

/** Prompts a session once more, then loads it again and compares that with all that was shown. */
async function examine(world: World, history: History) {
  const { sessionId } = history;
  const editor = world.connectedEditors[0]!;
  const load = () =>
    expectAnswer(world, editor.open({ kind: 'existing', sessionId }, true), 'opened');
  const first = editor.views.get(sessionId);
  const mark = world.mark('input');

  if (first?.state !== 'open' || !first.isAnnounced || first.isCutOff || !history.isOwned) {
    await load();
  }

  history.userSpoke();
  await expectAnswer(world, editor.prompt(sessionId, mark, mark), 'end_turn');

  const missing = history.takenMarks.filter((taken) => !history.sentMarks.includes(taken));

  world.check(history.waiting.size === 0, 'the inbox drains', sessionId);
  world.check(missing.length === 0, 'each entry reaches the model', missing.join(' '));

  if (!history.hasLostWrites) {
    const { goal } = history.all('goal_changed').at(-1) ?? {};

    world.check(goal?.status !== 'active', 'a goal that nobody pursues is paused', sessionId);
    checkSubagentsWereWoken(world, history);
  }

  const live = editor.views.get(sessionId)!;

  checkCardsEnded(world, live);
  await load();

  const replay = new Transcript(editor.views.get(sessionId)!.screen.updates);

  checkSubagentsAreShown(world, live, replay);

  // What could not be stored in time cannot be replayed.
  if (!history.hasLostWrites && !world.faults.stalled.has('store')) {
    if (live.hasWholeHistory) checkReplayEquals(world, live, replay);

    for (const view of world.views.filter((each) => each.sessionId === sessionId)) {
      checkReplayCovers(world, view, replay);
    }
  }
}

/** The session has just been loaded anew, so only its log can know the key. */
async function retryOldest(world: World, history: History) {
  const message = history.keyed.find(({ messageId, text }) => messageId && !text.startsWith('/'));
  if (!message) return;

  void world.connectedEditors[0]!.submit(history.sessionId, message, false);
  await rest(world);
}

async function closeIdleSessions(world: World) {
  for (const editor of world.connectedEditors) {
    for (const { sessionId, state } of editor.views.values()) {
      if (state === 'open') {
        await expectAnswer(world, editor.end(sessionId, 'close'), 'ended');
      }
    }
  }
}

/** What a session held in memory at each snapshot is what its records alone come to. */
async function checkSnapshots(world: World, { events, sessionId }: History) {
  const last = events.findLast(isSnapshot);
  if (last?.type !== 'snapshot') return;

  const earlier = events.filter((event) => event.seq < last.seq && !isSnapshot(event));
  const { state } = await loadState((query) => pagesOf(earlier, query), DEFAULT_LIMITS);
  const [saved, folded] = [last.state, state.save()].map((each) => JSON.stringify(each));

  world.check(saved === folded, 'a snapshot says what the records do', sessionId);
  if (saved !== folded) world.trace(`${saved}\n${folded}`);
}

function checkNothingIsLeft(world: World) {
  world.check(world.store.locked.length === 0, 'nothing stays locked');

  world.check(
    world.faults.stalled.has('store') ||
      world.faults.stalled.has('sink') ||
      !world.machine.logger.lines.some(({ message }) => message.includes('before its session')),
    'a session that can write answers a stop itself',
  );

  for (const host of world.hosts) {
    world.check(host.hasEnded, 'a process can end');

    for (const { command, releases } of host.terminal.commands) {
      const isRight = releases === 1 || (host.wasKilled && releases === 0);

      world.check(isRight, 'every terminal is released once', `${command}, ${releases} times`);
    }
  }
}

/** Faults cease, all comes to rest, and the invariants that need an end are checked. */
export async function endRun(world: World) {
  const { ledger, faults } = world;

  faults.haveCeased = true;
  world.trace('faults cease');
  await rest(world);

  for (const view of world.views) {
    const history = ledger.of(view.sessionId);
    const isWatching = view.state === 'open' && view.isAnnounced && history.isOwned;
    const hasEnded = view.state === 'closed' && view.isAnnounced && !view.isTakenOver;

    if (view.capabilities.states) {
      const isAtRest = !view.isCutOff && (isWatching || hasEnded);

      await checkV2Wire(world, view, isAtRest);
    }

    if (view.isCutOff) continue;
    if (isWatching ? !hasPausedSubagents(history) : hasEnded) checkCardsEnded(world, view);
    if (isWatching && !history.hasLostWrites) checkNoWakeUpWasLost(world, history);
  }

  // Those that are open go first, so that there is room for the others.
  const sessions = ledger.sessions.toSorted((a, b) => Number(b.isOwned) - Number(a.isOwned));

  for (const history of sessions) {
    if (world.violations.length > 0) return;
    if (!history.isOwned) await closeIdleSessions(world);

    history.isKnown = true;
    await examine(world, history);
    await retryOldest(world, history);
    await checkSnapshots(world, history);
  }

  void world.shutDown();
  await rest(world);

  for (const view of world.views) checkAnswersCameLast(world, view);
  checkNothingIsLeft(world);
}
