import { describe, expect, test } from '@jest/globals';
import * as z from 'zod';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { defineTool } from '../../../src/domain/tools/tool.js';
import { ModelSteps, overflow, unavailable } from '../../support/model-steps.js';

const tools = (['edit', 'execute'] as const).map((kind) =>
  defineTool({
    name: kind,
    kind,
    description: kind,
    input: z.object({}),
    describe: () => ({ title: kind }),
    run: async () => ({ content: '' }),
  }),
);
const long = { text: 'x'.repeat(300) };

describe('text', () => {
  test('is shown at once, and stored within a second although the stream hangs', async () => {
    const steps = new ModelSteps([[{ text: 'One ' }, { text: 'two' }, { hang: true }]]).say('Go.');
    let outputs = 0;
    void steps.run({ onOutput: () => (outputs += 1) });

    await steps.clock.settle();
    expect(steps.announced('message_delta').map(({ offset }) => offset)).toEqual([0, 4]);
    expect([steps.stored('message_delta'), outputs]).toEqual([[], 1]);

    await steps.clock.advance(1000);
    expect(steps.stored('message_delta')).toMatchObject([{ offset: 0, text: 'One two' }]);
  });

  test('is never split inside a character', async () => {
    const steps = new ModelSteps([[{ text: 'a\ud83d' }, { text: '\ude00b\ude00' }]]).say('Go.');

    expect((await steps.run()).text).toBe('a😀b\ufffd');
    expect(steps.announced('message_delta').map(({ text }) => text)).toEqual(['a', '😀b\ufffd']);
    expect(steps.clock.pendingTimers).toBe(0);
  });

  test('is not read faster than the editor takes it', async () => {
    const steps = new ModelSteps([[{ text: 'a' }, { text: 'b' }]]).say('Go.');
    const room = new Deferred();
    steps.recorder.room = () => room.promise;
    const result = steps.run();

    await steps.clock.settle();
    expect(steps.announced('message_delta')).toHaveLength(1);

    room.resolve();
    expect((await result).text).toBe('ab');
  });

  test('is kept as an interrupted message on cancel, with no usage', async () => {
    const steps = new ModelSteps([[{ text: 'Half' }, { hang: true }]]).say('Go.');
    const result = steps.run();
    await steps.clock.settle();
    steps.controller.abort();

    await expect(result).rejects.toMatchObject({ code: 'cancelled' });
    expect(steps.stored('assistant_message')).toMatchObject([
      { interrupted: true, blocks: [{ type: 'text', text: 'Half' }] },
    ]);
    expect([steps.stored('usage_reported'), steps.clock.pendingTimers]).toEqual([[], 0]);
  });

  test('that cannot be stored stops the reply with the cause', async () => {
    const steps = new ModelSteps([[{ text: 'Half' }, { hang: true }]]).say('Go.');
    steps.recorder.record = () => Promise.reject(new Failure('storage', 'The disk is full.'));
    const result = steps.run();
    await steps.clock.advance(1000);

    await expect(result).rejects.toThrow('The disk is full.');
  });

  test('without end is stopped', async () => {
    function* endless() {
      for (;;) yield { text: 'again ' };
    }
    const steps = new ModelSteps([endless()], {}, { modelReplyCharacters: 100 }).say('Go.');

    await expect(steps.run()).rejects.toThrow(/passed 100 characters/);
  });
});

describe('calls', () => {
  test('get ids of their own, and keep broken arguments as they are', async () => {
    const call = { tool: { name: 'edit', id: 'same', args: '{"a":"hal' } };
    const { calls, stop } = await new ModelSteps([[call, call, { stop: 'length' }]])
      .say('Go.')
      .run();

    expect(stop).toBe('length');
    expect(new Set(calls.map(({ callId }) => callId)).size).toBe(2);
    expect(calls[0]).toMatchObject({ providerId: 'same', arguments: '{"a":"hal' });
  });

  test('are previewed only if long and no command, on the card that they then get', async () => {
    const steps = new ModelSteps([
      [
        { tool: { name: 'edit', args: {} } },
        { tool: { name: 'execute', args: long } },
        { tool: { name: 'edit', args: long } },
      ],
    ]).say('Go.');
    const { calls } = await steps.run({ tools });

    expect(steps.announced('tool_preview')).toMatchObject([{ callId: calls[2]?.callId }]);
    expect(steps.stored('tool_finished')).toEqual([]);
  });

  test.each([{ fail: unavailable() }, { stop: 'refusal' } as const])(
    'that are previewed and then lost end as failed cards: %o',
    async (ending) => {
      const steps = new ModelSteps([[{ tool: { name: 'edit', args: long } }, ending]]).say('Go.');
      const result = await steps.run({ tools, mayRetry: () => false }).catch(() => undefined);
      const callId = steps.announced('tool_preview')[0]?.callId;

      expect(result?.calls ?? []).toEqual([]);
      expect(steps.stored('tool_called')).toMatchObject([{ card: { callId } }]);
      expect(steps.stored('tool_finished')).toMatchObject([{ callId, status: 'failed' }]);
    },
  );
});

describe('usage', () => {
  const usage = { input: 1000, output: 100, cacheRead: 2000, cacheWrite: 0 };

  test('gives the context in use, the window and the cost', async () => {
    const prices = { input: 3, output: 15, cacheRead: 0.25, cacheWrite: 4 };
    const steps = new ModelSteps([[{ text: 'Hi.' }, { usage }]], { prices }).say('Go.');
    await steps.run();

    expect(steps.stored('usage_reported')).toMatchObject([
      { usage, costUsd: 0.005, context: { used: 3100, window: 128_000 } },
    ]);
  });

  test('of all zeros is omitted, and the context estimated', async () => {
    const zeros = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const steps = new ModelSteps([[{ text: 'Hi.' }, { usage: zeros }]]).say('word'.repeat(1000));
    await steps.run();

    const [report] = steps.stored('usage_reported');
    expect(report).not.toHaveProperty('usage');
    expect(report?.context?.used).toBeCloseTo(1000, -2);
  });

  test('far below what was sent brings one warning', async () => {
    const cut = { ...usage, input: 4096, cacheRead: 0 };
    const steps = new ModelSteps(() => [{ text: 'Hi.' }, { usage: cut }]);
    await steps.say('word'.repeat(4000)).run();
    expect(steps.notices).toEqual([]);

    await steps.say('word'.repeat(8000)).run();
    await steps.say('More.').run();
    expect(steps.notices).toEqual([expect.stringMatching(/cut its input.*4096.*Raise/)]);
  });

  test.each([
    [16_383, [expect.stringMatching(/window is small.*16383 tokens.*Use -c\./)]],
    [16_384, []],
  ])('names a window of %d, learned after the reply, at most once', async (size, notices) => {
    const steps = new ModelSteps(() => 'Hi.', { windowRemedy: 'Use -c.' });
    steps.model.inspect = async (id) => ({ ...steps.model.describe(id), contextWindow: size });

    await steps.say('One.').run();
    expect(steps.notices).toEqual(notices);

    await steps.say('Two.').run();
    expect(steps.notices).toEqual(notices);
  });

  test('names a window that is too small for the first request', async () => {
    const steps = new ModelSteps(() => overflow(1), { windowRemedy: 'Use -c.' });

    await expect(steps.say('One.').run()).rejects.toThrow();
    expect(steps.notices).toEqual([expect.stringMatching(/window is small.*Use -c\./)]);
  });

  test("uses a local server's real window, without waiting long for it", async () => {
    const steps = new ModelSteps(() => 'Hi.');
    const window = new Deferred<number>();
    steps.model.inspect = async (id) => ({
      ...steps.model.describe(id),
      contextWindow: await window.promise,
    });

    const first = steps.say('One.').run();
    await steps.clock.advance(1000);
    await first;
    window.resolve(8192);
    await steps.say('Two.').run();

    const windows = steps.stored('usage_reported').map(({ context }) => context?.window);
    expect(windows).toEqual([128_000, 8192]);
  });
});
