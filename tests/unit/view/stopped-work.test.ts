import { expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import { Bench, CARD, SESSION, text, watch } from './bench.js';

const SHELL = { ...CARD, name: 'shell' };

test("closing ends a user's command and a background subagent on the screen", async () => {
  const { bench, handle } = await Bench.busy();
  const start = { name: 'ann', task: 'Look.', callId: 'call_0', background: true };

  handle.emit({ type: 'tool_called', card: SHELL });
  handle.emit({ type: 'subagent_started', agentId: 'agent_1', ...start });
  await bench.settle();
  await bench.connection.close(SESSION);

  expect(bench.sink.ofType('card_changed').at(-1)?.status).toBe('interrupted');
  expect(bench.sink.ofType('subagent').at(-1)?.state).toEqual({ stopReason: 'cancelled' });
});

test("a cancel that the session does not answer ends a user's command too", async () => {
  const { bench, prompt, handle } = await Bench.busy();

  handle.emit({ type: 'tool_called', card: SHELL });
  await bench.cancel();
  await bench.clock.advance(2000);

  expect(prompt.value).toBe('cancelled');
  expect(bench.sink.ofType('card_changed').at(-1)?.status).toBe('interrupted');
});

test('a cancel reaches steering that has been answered but not taken', async () => {
  const { bench, handle } = await Bench.busy();

  expect(await bench.steer('Left.')).toBe('injected');
  await bench.cancel();

  expect(handle.stops[0].inputIds).toContain(handle.submissions[1].inputId);
});

test('steering that was cancelled and never stored hides no later output', async () => {
  const bench = await Bench.idle();
  const refusal = new Deferred<'not_running'>();

  bench.handle.submit = () => refusal.promise;
  watch(bench.steer('Left.', true));
  await bench.settle();
  await bench.cancel();
  refusal.resolve('not_running');
  await bench.clock.advance(2000);

  bench.handle.say('Later');
  await bench.settle();

  expect(bench.sink.text()).toBe('Later');
});

test('the next prompt does not let out what a stopped turn sends after its answer', async () => {
  const { bench, handle } = await Bench.busy();

  await bench.cancel();
  await bench.clock.advance(2000);
  await bench.prompt();
  handle.emit({ type: 'tool_called', card: CARD });
  await bench.settle();

  expect(bench.sink.ofType('card_opened')).toEqual([]);
});

test('nor does the next turn let out the late result of a stopped command', async () => {
  const { bench, handle } = await Bench.busy();

  await bench.prompt([text('!make')]);

  const commandId = handle.submissions[1].inputId;

  handle.emit({ type: 'command_entered', inputId: commandId, parts: [] });
  await bench.cancel();
  await bench.clock.advance(2000);
  handle.emit({ type: 'tool_called', card: SHELL, commandId });

  await bench.prompt();
  handle.startTurn();
  handle.emit({
    type: 'tool_finished',
    commandId,
    callId: SHELL.callId,
    status: 'cancelled',
    content: [],
    display: [],
  });
  await bench.settle();

  expect(bench.sink.ofType('card_opened')).toEqual([]);
});

test('a rewind to the middle of a message takes nothing back, and later work is shown', async () => {
  const { bench, handle } = await Bench.busy();
  const start = { name: 'ann', task: 'Look.', callId: 'call_0', background: true };
  const said = (agentId: string, words: string) =>
    ({
      type: 'assistant_message',
      agentId,
      messageId: agentId,
      model: 'a/b',
      blocks: [{ type: 'text', text: words }],
    }) as const;

  handle.emit({ type: 'subagent_started', agentId: 'ann', ...start });
  handle.emit(said('ann', 'All of it.'));
  handle.emit({ type: 'rewound', to: 1 });
  handle.emit({ ...said('ann', 'All'), interrupted: true });
  handle.emit({
    type: 'tool_finished',
    callId: 'unseen',
    status: 'interrupted',
    content: [],
    display: [],
  });
  handle.emit({ type: 'subagent_started', agentId: 'bob', ...start });
  handle.emit(said('bob', ' More.'));
  await bench.settle();

  expect(bench.sink.ofType('message_reset')).toEqual([]);
  expect(bench.sink.ofType('card_opened')).toEqual([]);
  expect(
    bench.sink
      .ofType('chunk')
      .map((chunk) => chunk.text)
      .join(''),
  ).toBe('All of it. More.');
  expect(handle.stops).toEqual([]);
});

test.each(['stop', 'close'] as const)(
  'a failed prompt is answered cancelled only once the %s has taken it out of the inbox',
  async (method) => {
    const bench = await Bench.idle();
    const prompt = await bench.prompt();
    const stored = new Deferred();

    bench.handle[method] = () => stored.promise;
    bench.sink.pause();
    bench.handle.say('Unread');
    bench.handle.settle({ failure: { code: 'model_rejected', message: 'No.', retryable: false } });
    await bench.settle();

    void (method === 'stop' ? bench.cancel() : bench.connection.close(SESSION));
    await bench.settle();
    bench.sink.resume();
    await bench.settle();
    expect(prompt.isSettled).toBe(false);

    stored.resolve();
    await bench.settle();
    expect(prompt.value).toBe('cancelled');
  },
);
