import { expect, test } from '@jest/globals';
import { Deferred } from '../../src/domain/base/async.js';
import { Failure, type Turn } from '../../src/index.js';
import { FakeClock, type Script, type ScriptedStep } from '../../src/testing/index.js';
import { calling, embed, eventsOf } from './bench.js';

const tokens = (input: number) => ({ input, output: 1, cacheRead: 0, cacheWrite: 0 });
const used = (input: number) => ({ usage: tokens(input) });
const spent = (input: number) => ({ ...used(input), costUsd: input / 8 });

function openPriced(script: Script) {
  const { open, model } = embed(script);
  const prices = { input: 125_000, output: 0, cacheRead: 0, cacheWrite: 0 };

  model.models = [{ ...model.models[0], prices }];

  return open({ mode: 'yolo' });
}

/** Runs `meanwhile` between the halves of "The answer is 42.". Returns the turn and what it printed. */
async function interrupted(meanwhile: string, sideReply: ScriptedStep[] = []) {
  const gate = new Deferred();
  const reply = [{ text: 'The answer is ' }, { wait: gate.promise }, { text: '42.' }, used(10)];
  const session = await openPriced([reply, sideReply]);
  const turn = session.prompt('Go');
  let side: Turn | undefined;
  let printed = '';

  for await (const event of turn) {
    if (event.type === 'text') printed += event.text;
    if (event.type === 'tool_call') printed += event.call.name;

    await (side ??= event.type === 'text' ? session.prompt(meanwhile) : undefined);
    if (side) gate.resolve();
  }

  return { result: await turn, side: await side, printed };
}

test.each(['/status', '/btw why?', '!date'])('%s during a turn is no part of it', async (text) => {
  const { result, side, printed } = await interrupted(text, [{ text: 'Because.' }, used(4)]);

  expect(result).toEqual({ stopReason: 'end_turn', text: 'The answer is 42.', ...spent(10) });
  expect(printed).toBe('The answer is 42.');
  expect(side?.text).not.toMatch(/answer is|42\./);
});

test('a side question has its own answer and cost', async () => {
  const { side } = await interrupted('/btw why?', [{ text: 'Because.' }, used(4)]);

  expect(side).toEqual({ stopReason: 'end_turn', text: 'Because.', ...spent(4) });
});

test('a prompt sent while the last turn stops has none of its text', async () => {
  const session = await embed([[{ text: 'Old' }, { hang: true }], [{ hang: true }]]).open();
  const [first, second] = [new AbortController(), new AbortController()];
  let next: Turn | undefined;

  for await (const { type } of session.prompt('One', { signal: first.signal })) {
    if (type !== 'text') continue;

    first.abort();
    next = session.prompt('Two', { signal: second.signal });
  }

  second.abort();
  expect(await next).toEqual({ stopReason: 'cancelled', text: '' });
});

test('a message that broke off gives way to its retry', async () => {
  const clock = new FakeClock();
  const lost = new Failure('model_unavailable', 'Lost.', { retryable: true });
  const script = [[{ text: 'The ans' }, { fail: lost }], 'The answer is 42.'];
  const turn = (await embed(script, { ports: { clock } }).open()).prompt('Go');

  for await (const { type } of turn) if (type === 'notice') await clock.advance(60_000);

  expect((await turn).text).toBe('The answer is 42.');
});

test("the usage is that of every request of the turn, a subagent's too, and of no other turn", async () => {
  const session = await openPriced([
    [{ text: 'Before.' }, used(1)],
    [...calling('delegate', { task: 'Look.' }), used(2)],
    [{ text: 'Found.' }, used(4)],
    [{ text: 'Done.' }, used(8)],
  ]);

  await session.prompt('One');

  expect((await eventsOf(session.prompt('Two'))).at(-1)).toEqual({
    type: 'done',
    stopReason: 'end_turn',
    text: 'Done.',
    usage: { ...tokens(14), output: 3 },
    costUsd: 14 / 8,
  });
});

test('prompts that share a turn count each request once', async () => {
  const [begun, gate] = [new Deferred(), new Deferred()];
  const first = [{ text: 'One.' }, { wait: gate.promise }, used(2)];
  const session = await embed([first, [{ text: 'Both.' }, used(4)]]).open({
    onEvent: () => begun.resolve(),
  });
  const turn = session.prompt('One');

  await begun.promise;

  const steering = session.prompt('Two');

  await session.prompt('/status');
  gate.resolve();

  expect(await turn).toMatchObject({ text: 'Both.', usage: { input: 6 } });
  expect(await steering).toEqual({ stopReason: 'end_turn', text: 'Both.' });
});

test("a background subagent, and the turn that its report starts, are no part of another prompt's result", async () => {
  const [released, reported, answered] = [new Deferred(), new Deferred(), new Deferred()];
  let usages = 0;
  const { open } = embed(({ tools, messages }, index) => {
    const last = JSON.stringify(messages.at(-1));

    if (index === 0) return [...calling('delegate', { task: 'Look.', background: true }), used(1)];
    if (!tools.some(({ name }) => name === 'delegate'))
      return [{ wait: released.promise }, { text: 'Found.' }, used(64)];
    if (last.includes('Found.')) return [{ text: 'It reported.' }, used(32)];

    return [{ text: last.includes('Two') ? 'Second.' : 'First.' }, used(2)];
  });
  const session = await open({
    onEvent(event) {
      if (event.type === 'text' && event.text === 'It reported.') reported.resolve();
      if (event.type === 'usage' && ++usages === 4) answered.resolve();
    },
  });
  const first = await session.prompt('One');

  released.resolve();
  await Promise.all([reported.promise, answered.promise]);

  expect(first).toMatchObject({ text: 'First.', usage: { input: 3 } });
  expect(await session.prompt('Two')).toMatchObject({ text: 'Second.', usage: { input: 2 } });
});

test('a reply that was paid for and asked for again is counted', async () => {
  const session = await openPriced([[used(2)], [{ text: 'Now.' }, used(4)]]);

  expect(await session.prompt('Go')).toMatchObject({ text: 'Now.', costUsd: 6 / 8 });
});

test('what is not known of every request is left out', async () => {
  const read = [...calling('read_file', { path: 'a.txt' }), used(2)];
  const unpriced = await embed([read, [{ text: 'Done.' }, used(4)]]).open();
  const uncounted = await openPriced([read, 'Done.']);
  const result = { stopReason: 'end_turn', text: 'Done.' };

  expect(await unpriced.prompt('Go')).toEqual({ ...result, usage: { ...tokens(6), output: 2 } });
  expect(await uncounted.prompt('Go')).toEqual(result);
});

test('a waiting prompt that a close answers as cancelled does not run later', async () => {
  const { open, model } = embed([[{ text: 'Wait' }, { hang: true }], 'Done.']);
  const session = await open();

  await session.prompt('One')[Symbol.asyncIterator]().next();
  const waiting = session.prompt('Two');
  await session.close();
  await (await open({ sessionId: session.id })).prompt('Three');

  expect((await waiting).stopReason).toBe('cancelled');
  expect(JSON.stringify(model.requests)).not.toContain('Two');
});

test('a call that a close cuts short still gets its result', async () => {
  const { open, ports } = embed([calling('run_command', { command: 'build' })]);
  const session = await open({ mode: 'yolo' });
  const statuses: string[] = [];

  ports.terminal.on('build', () => {});

  for await (const event of session.prompt('Go')) {
    if (event.type === 'tool_call') await session.close();
    if (event.type === 'tool_result') statuses.push(event.status);
  }

  expect(statuses).toEqual(['interrupted']);
});

test('a goal shows and counts the turns that it starts', async () => {
  const session = await openPriced(() => [{ text: 'Working.' }, used(600)]);
  const turn = session.prompt('/goal Finish it --budget 1000');
  const events = await eventsOf(turn);
  const requests = events.filter(({ type }) => type === 'usage').length;

  expect(events).toContainEqual(expect.objectContaining({ type: 'text', text: 'Working.' }));
  expect(await turn).toMatchObject({
    text: expect.stringContaining('Finish it'),
    usage: { input: 600 * requests },
  });
});

test('a compaction counts its summary', async () => {
  const session = await openPriced(() => [{ text: 'Words. '.repeat(200) }, used(8)]);

  await session.prompt('One');
  await session.prompt('Two');

  expect(await session.prompt('/compact')).toMatchObject(spent(8));
});
