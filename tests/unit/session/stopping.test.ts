import { describe, expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { calls, count, createCore, openOn, Watcher } from '../../support/core.js';
import { openSlow } from './slow-log.js';

const HANGS: ScriptedReply = [{ hang: true }];

test('a prompt that came too late for a turn that then fails gets a turn of its own', async () => {
  const core = createCore();
  const chat = await core.open();
  const verdict = new Deferred();
  const fail = new Failure('model_rejected', 'No.');

  core.model.script = ['Done.', [{ wait: verdict.promise }, { fail }], 'Here.'];
  await chat.send('/goal win');

  const late = await chat.send('How is it going?');
  verdict.resolve();
  await core.clock.settle();

  expect(chat.outcomeOf(late)).toBe('end_turn');
});

test("stopping a goal's prompt alone ends its turn", async () => {
  const core = createCore();
  const chat = await core.open();

  core.model.script = [HANGS];
  await chat.handle.stop({ inputIds: [await chat.send('/goal win')] });
  await core.clock.settle();

  expect(chat.all('turn_ended')).toMatchObject([{ outcome: { stopReason: 'cancelled' } }]);
});

describe('with a question open', () => {
  const asks = { tool: { name: 'run_command', args: { command: 'make' } } };

  test('a stop right after the load ends the stored turn and its card', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[asks]];
    await chat.send('Go.');
    core.crash();

    const target = { kind: 'existing', sessionId: chat.sessionId } as const;
    const reloaded = new Watcher(await openOn(core.runtime, { target }), core);

    await reloaded.cancel();

    expect(reloaded.all('tool_finished')).toMatchObject([{ status: 'cancelled' }]);
    expect(reloaded.handle.runningTurnId()).toBeUndefined();
  });

  test('a stop right after the load also ends the subagent that the turn waited for', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[{ tool: { name: 'delegate', args: { task: 'Build.' } } }], [asks]];
    await chat.send('Go.');
    core.crash();

    const target = { kind: 'existing', sessionId: chat.sessionId } as const;
    const reloaded = new Watcher(await openOn(core.runtime, { target }), core);

    await reloaded.cancel();
    reloaded.handle.ready();
    await core.clock.settle();

    expect(reloaded.all('interaction_asked')).toEqual([]);
    expect(reloaded.all('subagent_ended')).toMatchObject([
      { outcome: { stopReason: 'cancelled' } },
    ]);
  });

  test('a call that goes on without being asked again is not rerun after a second crash', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [[asks]];
    core.terminal.on('make', () => undefined);
    await chat.send('Go.');
    await chat.handle.configure('mode', 'yolo');

    for (let crashes = 0; crashes < 2; crashes += 1) {
      core.crash();
      await core.load(chat);
    }

    expect(core.terminal.commands).toHaveLength(1);
  });

  test('an approval that comes just before the session is destroyed starts nothing', async () => {
    const { core, chat, stallAt } = await openSlow();

    core.model.script = [[asks], HANGS];
    await chat.send('Go.');
    await chat.send('/btw What is make?');

    // The session waits for the side question to end, and the turn could go on meanwhile.
    const release = stallAt('input_settled');
    const disposal = core.runtime.dispose();

    await chat.choose('allow_once');
    await release();
    await disposal;

    expect(core.terminal.commands).toEqual([]);
  });

  test('losing the connection keeps it, and what a subagent had said', async () => {
    const core = createCore();
    const chat = await core.open();
    const delegates = { tool: { name: 'delegate', args: { task: 'Look.', background: true } } };

    core.model.script = [
      [delegates, asks],
      [{ text: 'So far' }, { hang: true }],
    ];
    await chat.send('Go.');
    await chat.handle.detach();

    expect(JSON.stringify((await core.store.read(chat.sessionId)).events)).toContain('So far');
    expect((await core.load(chat)).all('interaction_asked')).toHaveLength(1);
  });
});

describe('a prompt that is answered cancelled', () => {
  const full = () => new Failure('storage', 'Full.');

  /** A turn is running, and a second prompt waits to steer it. */
  async function withWaitingPrompt() {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [HANGS, 'Ok.'];
    await chat.send('Go.');

    const waiting = await chat.send('Delete everything.');
    const timesSent = () => core.model.requests.map((each) => count(each, 'Delete everything.'));

    return { core, chat, waiting, timesSent };
  }

  test('does not run with the next prompt', async () => {
    const { chat, waiting, timesSent } = await withWaitingPrompt();

    await chat.cancel();
    await chat.prompt('Something else.');

    expect([chat.outcomeOf(waiting), timesSent()]).toEqual(['cancelled', [0, 0]]);
  });

  test('does not run once a disk that was full has room again', async () => {
    const { core, chat, waiting, timesSent } = await withWaitingPrompt();

    core.store.fault = full;
    await expect(chat.cancel()).rejects.toMatchObject({ code: 'storage' });
    await core.clock.settle();
    core.store.fault = undefined;
    await chat.prompt('Something else.');

    expect([chat.outcomeOf(waiting), timesSent()]).toEqual(['cancelled', [0, 0]]);
    expect(chat.all('input_discarded')).toMatchObject([{ entryIds: [waiting] }]);
  });

  test.each(['cancel', 'close'])(
    'does not run at the next load, if the disk was full from the %s until a crash',
    async (how) => {
      const { core, chat, timesSent } = await withWaitingPrompt();

      core.store.fault = full;
      await (how === 'cancel' ? chat.cancel() : chat.handle.close()).catch(() => undefined);
      await core.clock.settle();
      core.crash();
      core.store.fault = undefined;

      const reloaded = await core.load(chat);
      expect(timesSent()).toEqual([0]);
      expect(reloaded.all('notice')[0].notice.title).toMatch(/^Dropped 1 prompt/);

      await reloaded.prompt('Something else.');
      expect(timesSent()).toEqual([0, 0]);
    },
  );

  test('does not run after its stored session was given a title', async () => {
    const { core, chat, timesSent } = await withWaitingPrompt();

    core.store.fault = full;
    await chat.handle.close().catch(() => undefined);
    core.store.fault = undefined;
    await core.runtime.setTitle(chat.sessionId, 'Named');
    await (await core.load(chat)).prompt('Something else.');

    expect(timesSent()).toEqual([0, 0]);
  });

  test('does not run if the log has its answer but not its discarding', async () => {
    const { core, chat, timesSent } = await withWaitingPrompt();

    await chat.cancel();
    core.crash();
    core.store.damage(chat.sessionId, chat.all('input_discarded')[0].seq!);
    await (await core.load(chat)).prompt('Something else.');

    expect(timesSent()).toEqual([0, 0]);
  });

  test('is not carried on from its question, if the disk was full and another prompt waited', async () => {
    const core = createCore();
    const chat = await core.open();

    core.model.script = [calls('run_command', { command: 'make' }), 'Ok.'];

    const inputIds = [await chat.send('Go.')];

    await chat.send('And this.');
    core.store.fault = full;
    await chat.handle.stop({ inputIds });
    await core.clock.settle();
    core.crash();
    core.store.fault = undefined;

    expect((await core.load(chat)).all('interaction_asked')).toEqual([]);
  });

  test('is stored as discarded when the session ends, if there is room by then', async () => {
    const { core, chat, waiting } = await withWaitingPrompt();

    core.store.fault = full;
    await chat.cancel().catch(() => undefined);
    await core.clock.settle();
    core.store.fault = undefined;
    await chat.handle.detach();

    const { events, hasLostStop } = await core.store.read(chat.sessionId);

    expect(events).toContainEqual(expect.objectContaining({ entryIds: [waiting] }));
    expect(hasLostStop).toBeUndefined();
  });
});

test('a close discards what a failed turn left in the inbox, also on a full disk', async () => {
  const core = createCore();
  const chat = await core.open();
  const reply = new Deferred();

  core.model.script = [[{ wait: reply.promise }], 'Ok.'];
  await chat.send('Go.');
  await chat.send('Delete everything.');
  reply.reject(new Failure('model_rejected', 'No.'));
  await core.clock.settle();

  core.store.fault = (_operation, events) =>
    events[0]?.type === 'input_discarded' ? new Failure('storage', 'Full.') : undefined;
  await expect(chat.handle.close()).rejects.toMatchObject({ code: 'storage' });
  core.store.fault = undefined;
  await (await core.load(chat)).prompt('Something else.');

  expect(count(core.model.requests[1], 'Delete everything.')).toBe(0);
});

test('a prompt that a stop does not name gets the next turn', async () => {
  const core = createCore();
  const chat = await core.open();

  core.model.script = [HANGS, 'Ok.'];

  const inputs = [await chat.send('Go.'), await chat.send('And this.')];

  await chat.handle.stop({ inputIds: [inputs[0]] });
  await core.clock.settle();

  expect(inputs.map((id) => chat.outcomeOf(id))).toEqual(['cancelled', 'end_turn']);
});

test('a result that cannot be stored still ends its card', async () => {
  const core = createCore();
  const chat = await core.open();

  core.store.fault = (_operation, events) =>
    events[0]?.type === 'tool_finished' ? new Failure('storage', 'Full.') : undefined;

  expect(await chat.prompt('!ls')).toBe('storage');
  expect(chat.all('tool_finished')).toMatchObject([{ status: 'completed' }]);
});

test('an opening that is called off fails as cancelled, without waiting for a folder', async () => {
  const { runtime, disk } = createCore();
  const controller = new AbortController();
  const request = { cwd: '/project', additionalDirectories: [], mcpServers: [] };
  const client = { id: 'editor', environment: {}, services: () => ({}) };

  disk.kindOf = () => (controller.abort(), new Promise(() => undefined));

  await expect(
    runtime.open({ ...request, target: { kind: 'new' } }, client, controller.signal),
  ).rejects.toMatchObject({ code: 'cancelled' });
});

test.each(['Go.', '/mine'])(
  'a stop of "%s" does not wait for a folder that hangs',
  async (text) => {
    const core = createCore();
    const chat = await core.open();
    const hang = () => new Promise<never>(() => undefined);

    Object.assign(core.disk, { kindOf: hang, realPath: hang, list: hang });

    const answer = chat.handle
      .submit({ inputId: 'stuck', parts: [{ type: 'text', text }] })
      .then(() => core.clock.settle());

    await core.clock.settle();
    void chat.handle.stop({ inputIds: ['stuck'] });

    const refusal = await answer.catch((error: Failure) => error.code);
    await core.clock.settle();

    expect([refusal ?? chat.outcomeOf('stuck'), core.model.requests]).toEqual(['cancelled', []]);
  },
);

test('a log that is stored anew after its removal includes the stop', async () => {
  const core = createCore();
  const create = core.store.create.bind(core.store);
  const removed = new Failure('storage', 'Removed.', { data: { removed: true } });

  core.store.create = async (...args) => ({
    ...(await create(...args)),
    noteLostStop: undefined,
    restore: () => ((core.store.fault = undefined), Promise.resolve(true)),
  });

  const chat = await core.open();

  core.model.script = [HANGS, 'Never asked for.'];
  await chat.send('Go.');
  await chat.send('Delete everything.');
  core.store.fault = () => removed;
  await chat.cancel().catch(() => undefined);
  await chat.handle.detach();
  await core.load(chat);

  expect(core.model.requests).toHaveLength(1);
});
