import { describe, expect, test } from '@jest/globals';
import { CountingIds } from '../../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemorySessionStore } from '../../../src/adapters/memory/memory-session-store.js';
import type { Client } from '../../../src/domain/agent/agent-run.js';
import { History } from '../../../src/domain/agent/history.js';
import { Journal } from '../../../src/domain/agent/journal.js';
import { SessionState } from '../../../src/domain/agent/session-state.js';
import { Subscriptions } from '../../../src/domain/agent/subscriptions.js';
import { abortable, Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { DEFAULT_LIMITS as limits } from '../../../src/domain/base/limits.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { GuardedStore } from '../../../src/domain/runtime/guarded-store.js';
import { Submissions } from '../../../src/domain/session/submissions.js';
import { type Turn, Turns } from '../../../src/domain/session/turns.js';

const sender = { clientId: 'editor' } as Client;

/** `Submissions` and `Turns` over a journal, driven by one word for each event. */
async function play(script: string) {
  const clock = new FakeClock();
  const store = new GuardedStore(new MemorySessionStore(clock), clock, () => limits);
  const log = await store.create('session_1', []);
  const state = new SessionState(new History(), '/', { mode: 'default', model: '' });
  const subscriptions = new Subscriptions(limits);
  const journal = new Journal({
    log,
    state,
    subscriptions,
    clock,
    redactor: new Redactor(),
    limits,
  });
  const submissions = new Submissions(state, journal);
  const goals = { pursuer: undefined, cancel: () => undefined };
  const ids = new CountingIds();
  const turns = new Turns({ state, journal, submissions, goals, clock, ids, limits });
  const reply = new Deferred<{ stopReason: 'end_turn' }>();
  let turn: Turn;

  const queue = async (id: string, isSteering?: boolean) => {
    const entry = { id, source: 'user' as const, parts: [], isSteering };

    if (!submissions.phaseOf(id)) submissions.arrive(id, sender);
    await journal.record([{ type: 'input_queued', entry }]);
    submissions.move([id], 'queue');
    if (submissions.isStopped(id)) await turns.stopArrival(id);
  };

  const events: Record<string, (id: string) => unknown> = {
    arrive: (id) => submissions.arrive(id, sender),
    queue,
    steer: (id) => queue(id, true),
    start: () => (turn = turns.start({ work: ({ signal }) => abortable(reply.promise, signal) })),
    take: (id) => (turn.take([id]), journal.record([{ type: 'input_taken', entryIds: [id] }])),
    seal: () => turn.seal(),
    reply: () => reply.resolve({ stopReason: 'end_turn' }),
    fail: () => reply.reject(new Failure('model_rejected', 'No.')),
    stop: (list = '') => turns.stop({ turnId: turns.openId, inputIds: list.split(',') }),
    withdraw: (id) => turns.stop({ inputIds: [id] }),
    stale: () => turns.stop({ turnId: 'an earlier turn', inputIds: [] }),
    end: () => (submissions.end(), turns.abort()),
  };

  for (const word of script.split(' ')) {
    const [name, id] = word.split(':');

    await events[name](id);
    await clock.settle();
  }

  const standing = (id: string) => {
    const settled = state.history.recent.find(
      (event) => event.type === 'input_settled' && event.inputId === id,
    );
    const outcome = settled?.type === 'input_settled' ? settled.outcome : undefined;
    const answer = outcome && ('failure' in outcome ? 'failed' : outcome.stopReason);

    return `${answer ?? submissions.phaseOf(id) ?? '-'}${state.main.inbox.has(id) ? ' kept' : ''}`;
  };

  return [turns.phase + (state.isHeld ? ' held' : ''), standing('a'), standing('b')];
}

const TURN = 'queue:a start take:a';

describe('the turn, and inputs a and b, after', () => {
  test.each([
    ['arrive:a', 'free', 'arriving', '-'],
    ['queue:a', 'free', 'waiting kept', '-'],
    [TURN, 'taking_input', 'in_turn', '-'],
    [`${TURN} queue:b take:b seal reply`, 'free', 'end_turn', 'end_turn'],
    [`${TURN} seal queue:b`, 'sealed', 'in_turn', 'waiting kept'],
    [`${TURN} seal queue:b reply`, 'free', 'end_turn', 'waiting kept'],

    [`${TURN} queue:b fail`, 'free', 'failed', 'failed kept'],
    [`${TURN} seal queue:b fail`, 'free', 'failed', 'waiting kept'],
    [`${TURN} queue:b fail stop:b`, 'free held', 'failed', 'failed'],

    [`${TURN} queue:b stop:a,b`, 'free held', 'cancelled', 'cancelled'],
    [`${TURN} steer:b stop:a,b`, 'free held', 'cancelled', 'cancelled kept'],
    [`${TURN} steer:b stop`, 'free held', 'cancelled', 'cancelled kept'],
    [`${TURN} queue:b stop:a`, 'free', 'cancelled', 'waiting kept'],
    [`${TURN} arrive:b stop:a,b queue:b`, 'free held', 'cancelled', 'cancelled'],
    [`${TURN} arrive:b stop:a,b steer:b`, 'free held', 'cancelled', 'cancelled'],
    [`${TURN} stale`, 'taking_input', 'in_turn', '-'],
    [`${TURN} stop:a reply`, 'free held', 'cancelled', '-'],

    [`${TURN} withdraw:a`, 'free held', 'cancelled', '-'],
    [`${TURN} queue:b withdraw:b`, 'free held', 'cancelled', 'cancelled'],
    [`${TURN} seal queue:b withdraw:b`, 'sealed', 'in_turn', 'cancelled'],
    [`${TURN} seal steer:b withdraw:b`, 'sealed', 'in_turn', 'cancelled'],
    [`${TURN} arrive:b withdraw:b queue:b`, 'taking_input', 'in_turn', 'cancelled'],

    [`${TURN} queue:b end`, 'free', 'cancelled', '- kept'],
  ])('%s: %s, %s, %s', async (script, ...expected) => {
    expect(await play(script)).toEqual(expected);
  });
});
