import { expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../../src/adapters/memory/scripted-model.js';
import { Deferred } from '../../../../src/domain/base/async.js';
import { calls, count, createCore } from '../../../support/core.js';
import { inBackground, isChild, team } from './team.js';

test('cancelling the turn stops a subagent in the foreground', async () => {
  const { chat, input } = await team([calls('delegate', { task: 'Count.' })], [[{ hang: true }]]);

  await chat.cancel();

  expect([chat.all('subagent_ended')[0].outcome, chat.outcomeOf(input)]).toEqual([
    { stopReason: 'cancelled' },
    'cancelled',
  ]);
});

test('stopping a subagent spares its parent', async () => {
  const { core, chat, input } = await team(
    [calls('delegate', { task: 'Count.' })],
    [[{ hang: true }]],
  );

  await chat.handle.stopSubagent(chat.all('subagent_started')[0].agentId!);
  await core.clock.settle();

  expect(chat.outcomeOf(input)).toBe('end_turn');
});

test('after a stop, a report waits for the user', async () => {
  const gate = new Deferred();
  const { core, chat, parentRequests } = await team(
    [inBackground],
    [[{ wait: gate.promise }, { text: 'Seven.' }]],
  );

  await chat.cancel();
  gate.resolve();
  await core.clock.settle();
  expect(parentRequests()).toHaveLength(2);

  await chat.prompt('Well?');
  expect(count(parentRequests()[2], 'Seven.')).toBe(1);
});

test('a subagent that a crash interrupted is ended, and starts no turn', async () => {
  const { core, chat, parentRequests } = await team([inBackground], [[{ hang: true }]]);

  core.crash();
  await (await core.load(chat)).prompt('Well?');

  expect([parentRequests().length, count(parentRequests()[2], 'was interrupted')]).toEqual([3, 1]);
});

test('after a stop, a background subagent starts nothing until the user speaks', async () => {
  const gate = new Deferred();
  const { core, chat, childRequests } = await team(
    [inBackground],
    [[{ wait: gate.promise }, { tool: { name: 'read_file', args: { path: 'a' } } }]],
  );
  const progress = () => [chat.all('tool_called').length, childRequests().length];

  await chat.cancel();
  gate.resolve();
  await core.clock.settle();
  expect(progress()).toEqual([1, 1]);

  await chat.prompt('Go on.');
  expect(progress()).toEqual([2, 2]);
});

test.each([
  ['in the foreground', calls('delegate', { task: 'Build.' })],
  ['in the background', inBackground],
])('its open request is asked again after a crash, and the work goes on: %s', async (_, call) => {
  const { core, chat, parentRequests } = await team(
    [call],
    [calls('run_command', { command: 'make' }), 'Built.'],
  );

  core.crash();
  await (await core.load(chat)).choose('allow_once');

  expect(core.terminal.commands).toHaveLength(1);
  expect(['Built.', 'interrupted'].map((text) => count(parentRequests().at(-1), text))).toEqual([
    1, 0,
  ]);
});

test.each([
  ['in the foreground', calls('delegate', { task: 'Build.' })],
  ['in the background', inBackground],
])('its open request is asked again after a lost connection: %s', async (_, call) => {
  const { core, chat, parentRequests } = await team(
    [call],
    [calls('run_command', { command: 'make' }), 'Built.'],
  );

  await chat.handle.detach();
  await (await core.load(chat)).choose('allow_once');

  expect(core.terminal.commands).toHaveLength(1);
  expect(count(parentRequests().at(-1), 'Built.')).toBe(1);
});

test('a lost connection ends the turn beside a subagent that waits for the user', async () => {
  const { core, chat } = await team(
    [inBackground, [{ hang: true }]],
    [calls('run_command', { command: 'make' })],
  );

  await chat.handle.detach();
  const reloaded = await core.load(chat);

  expect(reloaded.handle.runningTurnId()).toBeUndefined();
  expect(reloaded.all('interaction_asked')).toHaveLength(1);
});

test('a paused subagent ends when the last client leaves a shared session', async () => {
  const gate = new Deferred();
  const core = createCore({}, 'finish');
  const parent = [inBackground];
  const step: ScriptedReply = [{ wait: gate.promise }, { tool: { name: 'read_file', args: {} } }];

  core.model.script = (request) => (isChild(request) ? step : (parent.shift() ?? 'Done.'));

  const chat = await core.open();

  await chat.prompt('Count.');
  await chat.cancel();
  gate.resolve();
  await core.clock.settle();
  await chat.handle.detach();
  await core.clock.settle();
  await (await core.load(chat)).prompt('Well?');

  expect(count(core.model.requests.at(-1), 'was stopped')).toBe(1);
});

test('cancelling at a request that was asked again ends the subagent with the turn', async () => {
  const { core, chat } = await team(
    [calls('delegate', { task: 'Build.' })],
    [calls('run_command', { command: 'make' })],
  );

  core.crash();
  const reloaded = await core.load(chat);
  await reloaded.cancel();

  expect([reloaded.all('subagent_ended').length, core.terminal.commands]).toEqual([1, []]);
  expect(await reloaded.prompt('Hi.')).toBe('end_turn');
});

test.each([
  ['in the same process', false],
  ['after a load', true],
])(
  'a message sent after a stop starts its recipient once the user speaks: %s',
  async (_, loads) => {
    const { core, chat, childRequests } = await team(
      [calls('delegate', { task: 'Count.', name: 'counter' })],
      [],
    );
    const { script } = core.model;
    const parent = [calls('delegate', { task: 'Ask.', name: 'asker', background: true })];
    const asker = [calls('send_message', { to: 'counter', text: 'Again.' })];
    const heard = () => childRequests().filter(({ system }) => system.includes('"counter"'));

    core.model.script = (request) =>
      (isChild(request) ? asker : parent).shift() ?? [{ hang: true }];

    // The stop comes when the call has begun, and is stored just ahead of its message.
    core.store.fault = (_operation, [event]) => {
      if (event?.type === 'tool_called' && event.agentId) void chat.cancel();

      return undefined;
    };
    await chat.send('Have it asked again.');
    expect(chat.all('subagent_started')).toHaveLength(2);

    core.model.script = script;
    await (loads ? await core.load(chat) : chat).prompt('Go on.');

    expect(heard().map((request) => count(request, 'Again.'))).toEqual([0, 1]);
  },
);

test('a shared session that is joined while it closes still starts subagents by message', async () => {
  const core = createCore({}, 'finish');
  const parent = [
    calls('delegate', { task: 'Count.', name: 'counter' }),
    calls('run_command', { command: 'stuck' }),
    calls('send_message', { to: 'counter', text: 'Again.' }),
  ];

  core.model.script = (request) => (isChild(request) ? 'Seven.' : (parent.shift() ?? 'Done.'));
  core.terminal.start = () => new Promise(() => undefined);

  const first = await core.open({}, 'first');

  await first.handle.configure('mode', 'yolo');
  await first.send('Go.');
  await first.handle.close();

  const second = await core.load(first, {}, 'second');

  await second.send('Ask again.');
  await core.clock.advance(5000);

  expect(count(core.model.requests.findLast(isChild), 'Again.')).toBe(1);
});
