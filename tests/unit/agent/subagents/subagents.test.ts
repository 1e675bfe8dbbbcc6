import { expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../../src/adapters/memory/scripted-model.js';
import { Deferred } from '../../../../src/domain/base/async.js';
import { Failure } from '../../../../src/domain/base/failure.js';
import type { ModelRequest } from '../../../../src/ports/model.js';
import { calls, count } from '../../../support/core.js';
import { inBackground, team } from './team.js';

test('a subagent has its own context and cannot delegate, and its report is the result', async () => {
  const { chat, input, parentRequests, childRequests } = await team(
    [calls('delegate', { task: 'Count.' })],
    ['Seven.'],
  );
  const [child] = childRequests();

  expect([count(child, 'Count.'), count(child, 'Secret plan.')]).toEqual([1, 0]);
  expect(child.tools.map(({ name }) => name)).not.toContain('delegate');
  expect([count(parentRequests()[1], 'Seven.'), chat.outcomeOf(input)]).toEqual([1, 'end_turn']);
});

test("its permission requests reach the user, under the parent's mode", async () => {
  const { core, chat, input } = await team(
    [calls('delegate', { task: 'Build.' })],
    [calls('run_command', { command: 'make' })],
  );

  expect(chat.all('interaction_asked')[0].agentId).toBe(chat.all('subagent_started')[0].agentId);
  await chat.choose('reject_once');

  expect([core.terminal.commands, chat.outcomeOf(input)]).toEqual([[], 'end_turn']);
});

test('its failure is a failed result, and the turn goes on', async () => {
  const { chat, input, parentRequests } = await team(
    [calls('delegate', { task: 'Count.' })],
    [new Failure('model_rejected', 'Unknown model.')],
  );

  expect([count(parentRequests()[1], 'failed: Unknown model.'), chat.outcomeOf(input)]).toEqual([
    1,
    'end_turn',
  ]);
});

test('a report from the background starts a turn by itself', async () => {
  const gate = new Deferred();
  const { core, chat, input, parentRequests } = await team(
    [inBackground],
    [[{ wait: gate.promise }, { text: 'Seven.' }]],
  );

  expect(chat.outcomeOf(input)).toBe('end_turn');
  gate.resolve();
  await core.clock.settle();

  expect(parentRequests().map((request) => count(request, 'Seven.'))).toEqual([0, 0, 1]);
});

test('a report that finds the inbox full still reaches the model', async () => {
  const gate = new Deferred();
  const parentGate = new Deferred();
  const { core, chat, parentRequests } = await team(
    [inBackground, [{ wait: parentGate.promise }, { text: 'Waiting.' }]],
    [[{ wait: gate.promise }, { text: 'Seven.' }]],
    { inboxEntries: 1 },
  );

  await chat.send('Filler.');
  gate.resolve();
  await core.clock.settle();
  parentGate.resolve();
  await core.clock.settle();

  expect(count(parentRequests().at(-1), 'Seven.')).toBe(1);
});

test('named agents write to each other, and a finished one starts again with its context', async () => {
  const { parentRequests, childRequests } = await team(
    [
      calls('delegate', { task: 'Count.', name: 'counter' }),
      calls('send_message', { to: 'counter', text: 'Again.' }),
    ],
    [calls('send_message', { to: 'parent', text: 'Halfway.' }), 'Seven.', 'Eight.'],
  );

  expect([count(childRequests()[2], 'Seven.'), count(childRequests()[2], 'Again.')]).toEqual([
    1, 1,
  ]);
  expect([
    count(parentRequests().at(-1), 'Halfway.'),
    count(parentRequests().at(-1), 'Eight.'),
  ]).toEqual([1, 1]);
});

test('a message to nobody names those who can be reached', async () => {
  const { parentRequests } = await team(
    [inBackground, calls('send_message', { to: 'ghost', text: 'Boo.' })],
    [[{ hang: true }]],
  );

  expect(count(parentRequests()[2], 'You can reach: \\"counter\\"')).toBe(1);
});

test('only so many run at once, and /tasks lists and stops them', async () => {
  const { core, chat, parentRequests } = await team(
    [inBackground, inBackground],
    [[{ hang: true }]],
    { subagents: 1 },
  );

  expect(count(parentRequests()[2], 'which is the limit')).toBe(1);

  for (const command of ['/tasks', '/tasks stop counter', '/tasks']) await chat.prompt(command);

  expect(chat.all('aside').map(({ text }) => text)).toEqual([
    '- `counter`: subagent, `Count.`',
    'Stopped `counter`.',
    'Nothing is running in the background.',
  ]);
  expect([parentRequests().length, core.clock.pendingTimers]).toEqual([3, 0]);
});

test('a subagent that a message starts again gets a card of its own', async () => {
  const again = calls('send_message', { to: 'counter', text: 'Again.' });
  const { chat } = await team([calls('delegate', { task: 'Count.', name: 'counter' }), again], []);

  expect(new Set(chat.all('subagent_started').map(({ callId }) => callId)).size).toBe(2);
});

test('a background command reports to the subagent that started it, or else to the parent', async () => {
  const gate = new Deferred();
  const serve = (command: string) => calls('run_command', { command, background: true });
  const { core, chat, parentRequests, childRequests } = await team(
    [inBackground],
    [serve('early'), serve('late'), [{ wait: gate.promise }, { text: 'Waiting.' }]],
  );

  for (const command of ['early', 'late']) {
    core.terminal.on(command, () => undefined);
    await chat.choose('allow_once');
    await core.clock.advance(5000);
  }

  core.terminal.commands[0].exit(0);
  await core.clock.settle();
  gate.resolve();
  await core.clock.settle();
  core.terminal.commands[1].exit(0);
  await core.clock.settle();

  const heard = (request?: ModelRequest) =>
    ['(early) has', '(late) has'].map((text) => count(request, text));

  expect([heard(childRequests().at(-1)), heard(parentRequests().at(-1))]).toEqual([
    [1, 0],
    [0, 1],
  ]);
});

test('one that loops is stopped, and its parent is told why', async () => {
  const { parentRequests } = await team(
    [calls('delegate', { task: 'Count.' })],
    Array<ScriptedReply>(9).fill(calls('read_file', { path: 'a' })),
  );

  expect(count(parentRequests()[1], 'kept repeating a call')).toBe(1);
});
