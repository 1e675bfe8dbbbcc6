import { describe, expect, test } from '@jest/globals';
import { UsedKeys } from '../../../src/domain/agent/used-keys.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { digest } from '../../../src/domain/base/text/digest.js';
import { connected } from '../../support/connected.js';
import { calls, createCore } from '../../support/core.js';
import { watch } from './bench.js';

async function start(limits = {}) {
  const core = createCore(limits, 'finish');
  core.model.script = () => 'Done.';

  return { core, editor: await connected(core) };
}

describe('a receipt', () => {
  test.each(['Hello', '/status', '!ls', '/clear'])(
    'names the echo and replay of %s',
    async (text) => {
      const { core, editor } = await start();
      const messageId = await editor.say(text);
      const later = await connected(core, editor.again, true);

      for (const { sink } of [editor, later]) {
        expect(sink.ofType('chunk').filter(({ role }) => role === 'user')).toMatchObject([
          { messageId, text },
        ]);
      }
    },
  );

  test('stands when the turn fails, which the state tells', async () => {
    const { core, editor } = await start();
    core.model.script = [new Failure('model_rejected', 'No.')];

    await editor.say('Hello');

    expect(editor.sink.ofType('state').at(-1)?.state).toMatchObject({
      failure: { code: 'model_rejected' },
    });
  });

  test('is given for a message that a cancel came too late to keep out', async () => {
    const { core, editor } = await start();

    core.store.fault = (_operation, events) => {
      const isPrompt = events.some(({ type }) => type === 'input_queued');

      return void (isPrompt && editor.connection.cancel(editor.sessionId));
    };

    const receipt = watch(editor.submit('Hello'));
    await core.clock.settle();

    expect(receipt.value).toBeDefined();
    expect(core.model.requests).toHaveLength(0);
  });

  test('waits for the end of a turn, for a command that cannot run during one', async () => {
    const { core, editor } = await start();
    const reply = new Deferred();
    core.model.script = [[{ wait: reply.promise }, { text: 'Done.' }]];

    await editor.say('Hello');
    const receipt = watch(editor.submit('/clear'));
    await core.clock.settle();
    expect(receipt.isSettled).toBe(false);

    reply.resolve();
    await core.clock.settle();
    expect(receipt.value).toBeDefined();
    expect(editor.sink.text('user')).toBe('Hello/clear');
  });

  test('is refused as cancelled while its command is held, which is then never shown', async () => {
    const { core, editor } = await start();
    core.model.script = [[{ hang: true }]];

    await editor.say('Hello');
    const receipt = watch(editor.submit('/clear'));
    await core.clock.settle();
    editor.connection.cancel(editor.sessionId);
    await core.clock.settle();

    expect(receipt.error).toMatchObject({ code: 'cancelled' });
    expect(editor.sink.text('user')).toBe('Hello');
  });
});

describe('a retry with a key', () => {
  test.each(['Hello', '!ls'])(
    'of %s runs nothing, after a snapshot, a compaction and a crash',
    async (text) => {
      const { core, editor } = await start({ snapshotBytes: 1 });
      const messageId = await editor.say(text, 'key');

      for (const other of ['More '.repeat(9000), '/compact']) await editor.say(other);
      const runs = () => core.model.requests.length + core.terminal.commands.length;
      const before = runs();
      core.crash();
      const later = await connected(core, editor.again);

      expect(await later.say(text, 'key')).toBe(messageId);
      expect(runs()).toBe(before);
      expect(later.sink.text('user')).toBe('');
    },
  );

  test('shares the outcome of a pending original, also from another client', async () => {
    const { core, editor } = await start();
    const other = await connected(core, editor.again);

    const receipts = await Promise.all(
      [editor, editor, other].map((each) => each.submit('Hi', 'key')),
    );
    await core.clock.settle();

    expect(new Set(receipts.map(({ messageId }) => messageId)).size).toBe(1);
    expect(other.sink.text('user')).toBe('Hi');
  });

  test('is refused if its text differs', async () => {
    const { editor } = await start();
    await editor.say('One', 'key');

    await expect(editor.say('Two', 'key')).rejects.toMatchObject({ code: 'invalid_input' });
    expect(editor.sink.text('user')).toBe('One');
  });

  test.each(['Hello', '/clear'])(
    'of %s is new if the original could not be stored',
    async (text) => {
      const { core, editor } = await start();

      core.store.failNext('append');
      await expect(editor.say(text, 'key')).rejects.toMatchObject({ code: 'storage' });
      await core.clock.settle();
      await editor.say(text, 'key');

      expect(editor.sink.text('user')).toBe(text);
    },
  );

  test('repeats neither a rewound prompt nor the rewind', async () => {
    const { core, editor } = await start();
    await editor.say('One');
    const ids = [await editor.say('Two', 'a'), await editor.say('/rewind 1 chat', 'b')];
    core.crash();
    const later = await connected(core, editor.again, true);

    expect(later.sink.text('user')).not.toContain('Two');
    expect([await later.say('Two', 'a'), await later.say('/rewind 1 chat', 'b')]).toEqual(ids);
  });

  test('is known to a fork, unless the prompt still waited and so stayed behind', async () => {
    const { core, editor } = await start();
    core.model.script = [[{ hang: true }], 'Done.'];
    const taken = await editor.say('One', 'a');
    const waiting = await editor.say('Two', 'b');
    const fork = await connected(core, { target: { kind: 'fork', sessionId: editor.sessionId } });

    expect(await fork.say('One', 'a')).toBe(taken);
    expect(await fork.say('Two', 'b')).not.toBe(waiting);
  });

  test('costs a new key no read of the log, also after thousands', () => {
    const keys = new UsedKeys();
    const many = (name: string) =>
      Array.from({ length: 3000 }, (_, index) => ({ id: digest(`${name}-${index}`), content: '' }));

    for (const key of many('old'))
      keys.apply({ type: 'command_entered', inputId: '', parts: [], key });
    const restored = new UsedKeys(keys.save());

    expect(many('old').every((key) => restored.mayHave(key))).toBe(true);
    expect(many('new').filter((key) => restored.mayHave(key)).length).toBeLessThan(3);
  });
});

describe("a turn's usage", () => {
  const usage = { input: 10, output: 5, thought: 2, cacheRead: 100, cacheWrite: 1 };

  test("comes with its end, with its subagents' and without earlier turns'", async () => {
    const { core, editor } = await start();
    const prices = { input: 1e6, output: 0, cacheRead: 0, cacheWrite: 0 };
    const reply = [{ text: 'Done.' }, { usage }];

    core.model.models = core.model.models.map((model) => ({ ...model, prices }));
    core.model.script = [
      reply,
      [...(calls('delegate', { task: 'Look' }) as never), { usage }],
      reply,
      reply,
    ];
    await editor.prompt('One');

    const used = {
      input: 30,
      output: 9,
      thought: 6,
      cacheRead: 300,
      cacheWrite: 3,
      total: 348,
      costUsd: 30,
    };

    expect(await editor.prompt('Two')).toEqual({ stopReason: 'end_turn', usage: used });
    expect(editor.sink.ofType('state').at(-1)?.usage).toEqual(used);
  });

  test('is told to one of the prompts that shared the turn', async () => {
    const { core, editor } = await start();
    const reply = new Deferred();
    core.model.script = () => [{ wait: reply.promise }, { text: 'Done.' }, { usage }];

    const first = editor.prompt('One');
    await core.clock.settle();
    const second = editor.prompt('Two');
    await core.clock.settle();
    reply.resolve();

    expect([(await first).usage?.total, (await second).usage]).toEqual([232, undefined]);
  });

  test('of all its turns is told to a goal, which also gets its session listed', async () => {
    const { core, editor } = await start();
    core.model.script = () => [{ text: 'Not yet.' }, { usage }];

    const end = await editor.prompt('/goal Ship it --budget 300');

    expect(end.usage?.total).toBe(116 * core.model.requests.length);
    expect((await core.runtime.list({})).sessions).toMatchObject([{ title: 'Ship it' }]);
  });

  test('of a turn that answers a prompt is not also told to the goal', async () => {
    const { core, editor } = await start();
    const reply = new Deferred();
    core.model.script = () => [{ wait: reply.promise }, { text: 'Not yet.' }, { usage }];

    const goal = editor.prompt('/goal Ship it --budget 600');
    await core.clock.settle();
    const prompt = editor.prompt('And test it');
    await core.clock.settle();
    reply.resolve();

    const [ofGoal, ofPrompt] = [(await goal).usage!.total, (await prompt).usage!.total];

    expect(ofGoal + ofPrompt).toBe(116 * core.model.requests.length);
    expect(editor.sink.ofType('state').at(-1)?.usage?.total).toBe(ofGoal + ofPrompt);
  });

  test('is absent if the provider counts nothing', async () => {
    const { editor } = await start();

    expect((await editor.prompt('One')).usage).toBeUndefined();
  });
});
