import { expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { verdictIn } from '../../../src/domain/agent/goals.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { calls, count, createCore } from '../../support/core.js';

async function pursue(command: string, script: ScriptedReply[]) {
  const core = createCore();
  const chat = await core.open();

  core.model.script = script;

  const input = await chat.send(command);
  const status = () => chat.all('goal_changed').at(-1)?.goal?.status;

  return { core, chat, input, status };
}

test('runs turns until a fresh subagent confirms the goal, and only then answers', async () => {
  const script = ['Did half.', 'Tests fail.\nVERDICT: incomplete', 'Did all.', 'VERDICT: achieved'];
  const { core, chat, input, status } = await pursue('/goal make tests pass', script);
  const [, , secondTurn, secondCheck] = core.model.requests;

  expect(chat.all('aside')[0].text).toMatch(/^\n\n\*\*Goal achieved/);
  expect([count(secondTurn, 'Tests fail.'), count(secondCheck, 'Tests fail.')]).toEqual([1, 0]);
  expect([status(), chat.outcomeOf(input), chat.events.at(-1)?.type]).toEqual([
    'achieved',
    'end_turn',
    'input_settled',
  ]);
});

test('stops when it is blocked', async () => {
  expect((await pursue('/goal deploy', ['No access.', '**VERDICT: blocked**'])).status()).toBe(
    'blocked',
  );
});

test('stops when the budget is spent, and goes on with more', async () => {
  const usage = { input: 600, output: 0, cacheRead: 0, cacheWrite: 0 };
  const script = Array<ScriptedReply>(9).fill([{ text: 'Trying.' }, { usage }]);
  const { core, chat, input, status } = await pursue('/goal win --budget 1k', script);

  expect([status(), chat.outcomeOf(input), core.model.requests.length]).toEqual([
    'spent',
    'end_turn',
    2,
  ]);

  await chat.prompt('/goal resume --budget 500');
  expect(core.model.requests).toHaveLength(3);
});

test('cancel pauses it, and a later prompt does not take it up again', async () => {
  const { core, chat, input, status } = await pursue('/goal win', [[{ hang: true }], 'Hello.']);

  await chat.cancel();
  await chat.prompt('Hi.');

  expect([status(), chat.outcomeOf(input), core.model.requests.length]).toEqual([
    'paused',
    'cancelled',
    2,
  ]);
});

test('a load pauses it, and /goal resume goes on', async () => {
  const { core, chat } = await pursue('/goal win', [[{ hang: true }], 'Won.', 'VERDICT: achieved']);

  core.crash();
  const reloaded = await core.load(chat);
  expect(core.model.requests).toHaveLength(1);

  await reloaded.prompt('/goal resume');
  expect(reloaded.all('aside')[0].text).toContain('achieved');
});

test('a failed turn fails the prompt and is not retried, but later input is served', async () => {
  const { chat, input, status } = await pursue('/goal win', [
    new Failure('model_rejected', 'No.'),
    'Hello.',
  ]);

  expect([chat.outcomeOf(input), status(), await chat.prompt('Hi.')]).toEqual([
    'model_rejected',
    'paused',
    'end_turn',
  ]);
});

test('entries come before the goal', async () => {
  const gate = new Deferred();
  const script = [
    'Tried.',
    [{ wait: gate.promise }, { text: 'VERDICT: incomplete' }],
    'Hello.',
    [{ hang: true as const }],
  ];
  const { core, chat } = await pursue('/goal win', script);

  const aside = await chat.send('Hi.');
  gate.resolve();
  await core.clock.settle();

  expect(chat.outcomeOf(aside)).toBe('end_turn');
  expect(
    core.model.requests.slice(2).map((request) => count(request, 'The user set this goal')),
  ).toEqual([1, 2]);
});

test.each([
  ['pause', 'paused'],
  ['clear', undefined],
])('/goal %s answers the open prompt and starts no further turn', async (action, expected) => {
  const gate = new Deferred();
  const { core, chat, input, status } = await pursue('/goal win', [
    [{ wait: gate.promise }, { text: 'Tried.' }],
  ]);

  await chat.prompt(`/goal ${action}`);
  gate.resolve();
  await core.clock.settle();

  expect([status(), chat.outcomeOf(input), core.model.requests.length]).toEqual([
    expected,
    'end_turn',
    1,
  ]);
});

test('refuses a budget that is no number', async () => {
  const { chat, input } = await pursue('/goal win --budget lots', []);

  expect(chat.outcomeOf(input)).toBe('invalid_input');
});

test('a quoted verdict confirms nothing', () => {
  expect(verdictIn('It should say VERDICT: achieved')).toBe('incomplete');
  expect(verdictIn('VERDICT: incomplete\nVERDICT: achieved')).toBe('incomplete');
});

test("the refusal of an earlier goal's turn does not block the goal that replaced it", async () => {
  const late = new Deferred();
  const refuses: ScriptedReply = [{ text: 'No.' }, { wait: late.promise }, { stop: 'refusal' }];
  const { core, chat, status } = await pursue('/goal one', [refuses, 'Done.', 'VERDICT: achieved']);

  await chat.send('/goal clear');
  await chat.send('/goal two');
  late.resolve();
  await core.clock.settle();

  expect(status()).toBe('achieved');
});

test('a goal that makes no headway is blocked long before its budget is spent, and says why', async () => {
  const script = Array<ScriptedReply>(50).fill('Trying.');
  const { core, chat, input, status } = await pursue('/goal win', script);

  expect([status(), chat.outcomeOf(input), core.model.requests.length]).toEqual([
    'blocked',
    'end_turn',
    20,
  ]);
  expect(chat.all('aside')[0].text).toContain('no headway in 10 turns');
});

test('turns that do something new count as headway', async () => {
  const script = Array.from({ length: 12 }, (_, turn) => [
    calls('read_file', { path: 'a' }),
    `Did step ${turn}.`,
    turn < 11 ? 'VERDICT: incomplete' : 'VERDICT: achieved',
  ]);

  expect((await pursue('/goal win', script.flat())).status()).toBe('achieved');
});

test('a pause just as the verifier starts leaves it unstarted, also after a load', async () => {
  const core = createCore();
  const chat = await core.open();

  core.model.script = () => 'Did it.';
  core.store.fault = (_operation, [event]) => {
    if (event?.type === 'tool_called') void chat.send('/goal pause');

    return undefined;
  };

  const input = await chat.send('/goal win');
  await core.load(chat);

  expect([chat.outcomeOf(input), core.model.requests.length]).toEqual(['end_turn', 1]);
});
