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

test('a long one lets other work run', async () => {
  const { replay, clock, sink } = presenting();
  const replayed = replay(Array.from({ length: 1000 }, (_, index) => message('x', `m${index}`)));
  await clock.settle();
  expect(sink.updates.length).toBeLessThan(1000);

  await replayed;
  expect(sink.updates).toHaveLength(1000);
});
