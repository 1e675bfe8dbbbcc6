import { expect, test } from '@jest/globals';
import type { SessionEvent } from '../../../../src/domain/base/events/session-event.js';
import {
  called,
  delta,
  finished,
  message,
  output,
  presenting,
  requested,
  TURN_ENDED,
} from '../../../support/presenting.js';

const plan = (content: string): SessionEvent => ({
  type: 'plan_updated',
  entries: [{ content, status: 'pending' }],
});
const usage = (used: number): SessionEvent => ({
  type: 'usage_reported',
  model: 'a/b',
  costUsd: 1,
  context: { used, window: 100 },
});

const HISTORY: SessionEvent[] = [
  { type: 'system_prompt', text: 'secret' },
  {
    type: 'input_queued',
    entry: { id: 'own', source: 'user', parts: [{ type: 'text', text: 'Go' }] },
  },
  { type: 'context_note', text: 'secret' },
  delta(0, 'Sta'),
  message('Starting'),
  usage(10),
  plan('old'),
  called('c1', { command: { cwd: '/w' } }),
  { type: 'aside', messageId: 'side', text: '|' },
  finished('ok', { exit: { code: 0, signal: null } }),
  plan('new'),
  message('Done', 'm2'),
  usage(20),
  TURN_ENDED,
];

test('shows each card once, where it began and as it ended, and the last plan and usage', async () => {
  const { replay, sink } = presenting({ displayTerminal: true });
  await replay(HISTORY);

  expect(sink.updates.filter(({ type }) => type !== 'chunk')).toMatchObject([
    { type: 'card_opened', status: 'completed', content: [{ text: '```\nok\n```' }] },
    { type: 'plan', entries: [{ content: 'new' }] },
    { type: 'usage', used: 20, costUsd: 2 },
  ]);
  expect([sink.text('user'), sink.text()]).toEqual(['Go', 'Starting|Done']);
  expect(JSON.stringify(sink.updates)).toMatch(/card_opened.*"\|"/);
  expect(JSON.stringify(sink.updates)).not.toMatch(/secret|for the model|displayTerminal/);
});

test('a silent one gives only the usage, once released, and its cost goes on adding up', async () => {
  const { replay, show, presenter, sink } = presenting();
  presenter.hold();
  await replay(HISTORY, { silent: true });
  expect(sink.updates).toEqual([]);

  presenter.release();
  await show(usage(30));
  expect(sink.updates).toMatchObject([
    { used: 20, costUsd: 2 },
    { used: 30, costUsd: 3 },
  ]);
});

test.each([
  ['output', output(0, 'half')],
  ['result', finished('ok')],
])('after a silent one, the %s of a running call comes on its proper card', async (_, event) => {
  const { replay, show, sink } = presenting();

  await replay([called('c0'), called('c1', { title: 'Run make' })], { silent: true });
  await show(event);

  expect(sink.ofType('card_opened')).toMatchObject([{ header: { title: 'Run make' } }]);
});

test('after a silent one, a running command ends with its whole output', async () => {
  const { replay, show, card } = presenting({ displayTerminal: true });

  await replay([called('c1', { command: { cwd: '/w' } })], { silent: true });
  await show(output(5, 'last'), finished('first, last', { exit: { code: 1, signal: null } }));

  expect(card().text).toContain('first, last');
});

test('what a crash left open is interrupted', async () => {
  const { replay, card, sink } = presenting();
  await replay([delta(0, 'Half'), called()]);

  expect(card()).toMatchObject({
    status: 'interrupted',
    text: expect.stringContaining('Interrupted'),
  });
  expect(sink.text()).toBe('Half');
});

test.each([
  ['a running turn', [], { runningTurnId: 't1' }],
  ['a request that will be asked again', [requested()], {}],
])('%s goes on where the replay ends', async (_, more, options) => {
  const { replay, show, card, sink } = presenting();
  await replay([delta(0, 'Half'), called(), ...more], options);
  await show(delta(0, 'Half and half'), output(0, 'live'));

  expect(card()).toMatchObject({ status: 'in_progress', text: '```\nlive\n```' });
  expect(sink.text()).toBe('Half and half');
});

test('nothing in the history can stop it', async () => {
  const { replay, sink, failures } = presenting(
    {},
    { turnCards: 1, updateQueueBytes: 3000, updateQueueItems: 2 },
  );
  const long = '漢'.repeat(20_000);
  await replay([
    delta(0, 'a'),
    message('revised'),
    called('c1'),
    called('c2'),
    message(long, 'm2'),
  ]);

  expect([sink.text(), sink.ofType('card_opened').length, failures]).toEqual([`a${long}`, 2, []]);
});

test('sends what it has read while the rest is still unread, and waits for a slow editor', async () => {
  const { presenter, sink, clock } = presenting({}, { updateQueueItems: 4 });
  let read = 0;

  async function* pages() {
    for (; read < 100; read += 1) yield [{ ...message('x', `m${read}`), seq: read + 1, at: 0 }];
  }

  sink.pause();
  const replayed = presenter.replay(pages(), { silent: false });
  await clock.settle();
  expect(read).toBeLessThan(10);

  sink.resume();
  await replayed;
  expect(sink.text()).toBe('x'.repeat(100));
});

test.each([
  ['where it ends', [finished('ok'), message('!', 'last')], 'completed', -2],
  ['last, if it goes on', [], 'pending', -1],
])('a card that holds up too much is shown once, %s', async (_, ending, status, place) => {
  const { replay, sink } = presenting({}, { updateQueueBytes: 4000 });
  const talk = Array.from({ length: 50 }, (_, index) => message('x'.repeat(100), `m${index}`));

  await replay([called(), ...talk, ...ending], { runningTurnId: 't1' });

  expect(sink.updates.filter(({ type }) => type !== 'chunk')).toHaveLength(1);
  expect(sink.updates.at(place)).toMatchObject({ type: 'card_opened', status });
});

test("other cards' results count as what an open card holds up", async () => {
  const { replay, sink } = presenting({}, { updateQueueBytes: 8000 });
  const work = ['a', 'b', 'c'].flatMap((callId) => [
    called(callId),
    finished('x'.repeat(2000), { callId }),
  ]);

  await replay([called(), ...work, finished('ok')]);

  expect(sink.ofType('card_opened').map(({ callId }) => callId)).toEqual(['a', 'b', 'c', 'c1']);
});

test('a result that comes after its card was sent still corrects it', async () => {
  const { replay, card } = presenting();
  await replay([called(), TURN_ENDED, message('Later'), finished('ok')]);

  expect(card()).toMatchObject({ status: 'completed', text: '```\nok\n```' });
});

test("a subagent's last plan comes before its end", async () => {
  const { replay, sink } = presenting({ subagents: true });
  const agentId = 'a1';

  await replay([
    { type: 'subagent_started', agentId, name: 'n', task: 't', callId: 'c1', background: true },
    { ...plan('old'), agentId },
    { ...plan('new'), agentId },
    { type: 'subagent_ended', agentId, outcome: { stopReason: 'end_turn' } },
  ]);

  expect(sink.updates).toMatchObject([
    { type: 'subagent', state: 'running' },
    { type: 'plan', agentId, entries: [{ content: 'new' }] },
    { type: 'subagent', state: { stopReason: 'end_turn' } },
  ]);
});

test('after a very long one, what was open or has just ended is still known', async () => {
  const { replay, show, sink, card } = presenting();
  const ids = Array.from({ length: 5000 }, (_, index) => `n${index}`);
  const work = ids.flatMap((callId) => [
    message('.', callId),
    called(callId),
    finished([], { callId }),
  ]);

  await replay([delta(0, 'Half'), ...work], { runningTurnId: 't1' });
  await show(message('Half and half'), message('.', 'n4999'), output(0, 'late', 'n1000'));

  expect(sink.text()).toBe(`Half${'.'.repeat(5000)} and half`);
  expect(card('n1000').status).toBe('completed');
});

test('a long one lets other work run', async () => {
  const { replay, clock, sink } = presenting();
  const replayed = replay(Array.from({ length: 1000 }, (_, index) => message('x', `m${index}`)));
  await clock.settle();
  expect(sink.updates.length).toBeLessThan(1000);

  await replayed;
  expect(sink.updates).toHaveLength(1000);
});
