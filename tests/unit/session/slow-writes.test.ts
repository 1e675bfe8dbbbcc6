import { describe, expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { calls, count } from '../../support/core.js';
import { openSlow } from './slow-log.js';

const HANGS: ScriptedReply = [{ hang: true }];

/** An idle session with a background command, and what the model says after that. */
async function openServing(...later: ScriptedReply[]) {
  const slow = await openSlow();
  const { core, chat } = slow;

  core.terminal.on('serve', () => undefined);
  core.model.script = [
    calls('run_command', { command: 'serve', background: true }),
    'Up.',
    ...later,
  ];
  await chat.handle.configure('mode', 'yolo');
  await chat.prompt('Serve.');

  return slow;
}

describe('a stop behind a slow write', () => {
  test('ends the running turn at once', async () => {
    const { core, chat, stallAt, submit } = await openSlow();

    core.model.script = [HANGS];
    await chat.send('Go.');

    stallAt('input_queued');
    submit('late', 'And this.');
    void chat.cancel();
    await core.clock.settle();

    expect(chat.handle.runningTurnId()).toBeUndefined();
  });

  test('keeps a command that was on its way in from running', async () => {
    const { core, chat, stallAt, submit } = await openSlow();
    const release = stallAt('input_queued');

    submit('shell', '!rm -r build');
    submit('prompt', 'Then this.');
    void chat.handle.stop({ inputIds: ['shell', 'prompt'] });
    await core.clock.settle();
    await release();

    expect([core.terminal.commands, core.model.requests]).toEqual([[], []]);
    expect([chat.outcomeOf('shell'), chat.outcomeOf('prompt')]).toEqual(['cancelled', 'cancelled']);
  });

  test('gives no turn to a prompt that was waiting for the next', async () => {
    const { core, chat, stallAt, submit } = await openSlow();

    // The goal's turn takes no input while it is being verified.
    core.model.script = ['Done.', HANGS, 'Never asked for.'];

    const inputIds = [await chat.send('/goal win'), await chat.send('How is it going?')];
    const release = stallAt('command_entered');

    for (const id of ['a', 'b', 'c', 'd']) submit(id, '/status');
    void chat.handle.stop({ turnId: chat.handle.runningTurnId(), inputIds });
    await core.clock.settle();
    await release();

    expect(inputIds.map((id) => chat.outcomeOf(id))).toEqual(['cancelled', 'cancelled']);
    expect([chat.all('turn_started').length, core.model.requests.length]).toEqual([1, 2]);
  });

  test('also ends an automatic turn that began while it waited', async () => {
    const { core, chat, stallAt } = await openServing(HANGS);

    const release = stallAt('input_queued');
    core.terminal.commands[0].exit(1);
    await core.clock.settle();
    void chat.handle.configure('mode', 'default');
    void chat.handle.stop({ inputIds: [] });
    await release();

    expect([chat.handle.runningTurnId(), chat.all('inbox_held').length]).toEqual([undefined, 1]);
  });
});

test('a close discards a report that is still being written', async () => {
  const { core, chat, stallAt } = await openServing();

  const release = stallAt('input_queued');
  core.terminal.commands[0].exit(1);
  await core.clock.settle();

  const closing = chat.handle.close();
  await core.clock.settle();
  await release();
  await closing;

  const { events } = await core.store.read(chat.handle.opened.sessionId);

  expect(events.filter(({ type }) => type === 'input_discarded')).toHaveLength(1);
  expect(core.model.requests).toHaveLength(2);
});

test("a close leaves alone another client's report that is being written", async () => {
  const { core, chat, stallAt } = await openServing('Down.');

  const onlooker = await core.load(chat, {}, 'onlooker');
  const release = stallAt('input_queued');
  core.terminal.commands[0].exit(1);
  await core.clock.settle();
  void onlooker.handle.close();
  await release();

  expect([core.model.requests.length, chat.all('inbox_held')]).toEqual([3, []]);
});

test.each([0, 8])(
  'a withdrawn prompt that waited behind a command and %i slow writes never runs',
  async (writes) => {
    const { core, chat, stallAt, submit } = await openSlow();
    const summary = new Deferred();

    core.model.script = ['Hi.', [{ wait: summary.promise }, { text: 'Summary.' }], 'Deleted.'];
    await chat.prompt('Hello.');

    const compact = await chat.send('/compact');
    const prompt = await chat.send('Delete everything.');
    const release = stallAt('command_entered');

    for (let write = 0; write < writes; write += 1) submit(`status_${write}`, '/status');
    void chat.handle.stop({ inputIds: [prompt] });
    await core.clock.settle();
    summary.resolve();
    await release();

    expect([chat.outcomeOf(compact), chat.outcomeOf(prompt)]).toEqual(['end_turn', 'cancelled']);
    expect(core.model.requests).toHaveLength(2);
  },
);

test('the last close also stops what a client that has left still had on its way in', async () => {
  const { core, chat, stallAt, submit } = await openSlow();
  const last = await core.load(chat, {}, 'last');
  const release = stallAt('input_queued');

  submit('late', 'Go.');
  await core.clock.settle();
  await chat.handle.detach();

  const closing = last.handle.close();
  await core.clock.settle();
  await release();
  await closing;

  expect(core.model.requests).toEqual([]);
});

test('a prompt that is stopped while its taking is written stays out, also after a load', async () => {
  const { core, chat, stallAt } = await openSlow();
  const reply = new Deferred();

  core.model.script = [[{ wait: reply.promise }], 'Ok.', 'Ok.'];
  await chat.send('Go.');
  await chat.send('Delete everything.');
  reply.reject(new Failure('model_rejected', 'No.'));
  await core.clock.settle();

  const release = stallAt('input_taken');
  await chat.send('Again.');
  void chat.cancel();
  await release();

  await chat.prompt('Something else.');
  await (await core.load(chat)).prompt('And more.');

  expect(core.model.requests.map((each) => count(each, 'Delete everything.'))).toEqual([0, 0, 0]);
});
