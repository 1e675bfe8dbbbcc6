import { expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { count, createCore } from '../../support/core.js';

const busy = () => new Failure('model_unavailable', 'Busy.', { retryable: true });
const parts = (text: string) => [{ type: 'text' as const, text }];

async function duringTurn(limits = {}) {
  const core = createCore(limits);
  const gate = new Deferred();

  core.model.script = (_request, index) =>
    index ? 'Later.' : [{ wait: gate.promise }, { text: 'First.' }];

  const chat = await core.open();

  return { core, chat, gate, first: await chat.send('Begin.') };
}

test('a prompt during a turn is taken before it ends, and answered with it', async () => {
  const { core, chat, gate, first } = await duringTurn();

  expect(await chat.handle.submit({ inputId: 'second', parts: parts('Use tabs.') })).toBe(
    'injected',
  );
  gate.resolve();
  await core.clock.settle();

  expect([chat.outcomeOf(first), chat.outcomeOf('second')]).toEqual(['end_turn', 'end_turn']);
  expect(core.model.requests.map((request) => count(request, 'Use tabs.'))).toEqual([0, 1]);
  expect(chat.all('turn_started')).toHaveLength(1);
});

test.each(['/status', '!true'])('%s starts no turn while one is running', async (command) => {
  const { core, chat, gate } = await duringTurn();
  const submit = (inputId: string) => chat.handle.submit({ inputId, parts: parts(command) });

  expect(await submit('during')).toBe('injected');
  gate.resolve();
  await core.clock.settle();

  expect(await submit('after')).toBe('started');
});

test('steering that needs a running turn stores nothing when there is none', async () => {
  const chat = await createCore().open();

  expect(await chat.handle.submit({ inputId: 'a', parts: parts('Hi.'), onlyIfRunning: true })).toBe(
    'not_running',
  );
  expect(chat.events).toEqual([]);
});

test.each([
  ['entries', { inboxEntries: 1 }],
  ['bytes', { inboxBytes: 900 }],
])('a full inbox refuses by %s, and keeps what it has', async (unit, limits) => {
  const { core, chat, gate } = await duringTurn(limits);

  await chat.send(`Kept. ${'x'.repeat(400)}`);
  await expect(chat.send('y'.repeat(400))).rejects.toMatchObject({
    code: 'capacity',
    data: { resource: `inbox_${unit}` },
  });

  gate.resolve();
  await core.clock.settle();
  expect([count(core.model.requests[1], 'Kept.'), count(core.model.requests[1], 'yyy')]).toEqual([
    1, 0,
  ]);
});

test('after a cancel, steering stays until the user speaks, also across a reload', async () => {
  const { core, chat } = await duringTurn();
  const steering = await chat.send('Use tabs.', { isSteering: true });

  await chat.cancel();
  expect(chat.outcomeOf(steering)).toBe('cancelled');

  core.crash();
  const reloaded = await core.load(chat);
  expect(core.model.requests).toHaveLength(1);

  await reloaded.prompt('Go on.');
  expect(count(core.model.requests[1], 'Use tabs.')).toBe(1);
});

test('a lost connection keeps the inbox, which starts a turn once the client is ready', async () => {
  const { core, chat } = await duringTurn();

  await chat.send('Use tabs.');
  await chat.handle.detach();
  await core.load(chat);

  expect(core.model.requests.map((request) => count(request, 'Use tabs.'))).toEqual([0, 1]);
});

test('closing discards the inbox', async () => {
  const { core, chat } = await duringTurn();

  await chat.send('Use tabs.');
  await chat.handle.close();
  await (await core.load(chat)).prompt('Next.');

  expect(core.model.requests.map((request) => count(request, 'Use tabs.'))).toEqual([0, 0]);
});

test('an automatic turn is retried by the inbox alone, and takes its entry once', async () => {
  const { core, chat } = await duringTurn();

  await chat.send('Use tabs.');
  core.crash();
  core.model.script = [busy(), busy(), 'Resumed.'];

  const reloaded = await core.load(chat);
  await core.clock.advance(4000);

  expect(core.model.requests.slice(1).map((request) => count(request, 'Use tabs.'))).toEqual([
    1, 1, 1,
  ]);
  expect(reloaded.all('resume_changed').map(({ state }) => state.phase)).toEqual([
    'retry_scheduled',
    'retry_scheduled',
    'recovered',
  ]);
});

test('a failed turn fails its steering too, whose entry waits for new input', async () => {
  const { core, chat, gate } = await duringTurn();
  const steering = await chat.send('Use tabs.');

  gate.reject(new Failure('model_rejected', 'No.'));
  await core.clock.settle();
  expect([chat.outcomeOf(steering), core.model.requests.length]).toEqual(['model_rejected', 1]);

  await chat.prompt('Again.');
  expect(count(core.model.requests[1], 'Use tabs.')).toBe(1);
});

test('a full inbox that a cancel holds still takes the prompt that drains it', async () => {
  const { chat } = await duringTurn({ inboxEntries: 1 });

  await chat.send('Filler.', { isSteering: true });
  await chat.cancel();

  expect(await chat.prompt('Go on.')).toBe('end_turn');
});

test('it also takes that prompt while the cancelled turn is still ending', async () => {
  const { core, chat } = await duringTurn({ inboxEntries: 1 });

  await chat.send('Filler.', { isSteering: true });

  const stopping = chat.handle.stop({ turnId: chat.handle.runningTurnId(), inputIds: [] });
  const input = await chat.send('Go on.');

  await stopping;
  expect([chat.outcomeOf(input), count(core.model.requests.at(-1), 'Filler.')]).toEqual([
    'end_turn',
    1,
  ]);
});
