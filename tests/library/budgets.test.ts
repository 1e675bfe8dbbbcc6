import { expect, test } from '@jest/globals';
import { Deferred } from '../../src/domain/base/async.js';
import { Failure } from '../../src/index.js';
import { FakeClock, type Script } from '../../src/testing/index.js';
import { calling, embed, eventsOf } from './bench.js';

const used = (input: number) => ({ usage: { input, output: 1, cacheRead: 0, cacheWrite: 0 } });
const plan = (step: number) =>
  calling('update_plan', { entries: [{ content: `${step}`, status: 'pending' }] });
const SPENT = { code: 'budget_spent' };

/** Never ends by itself. Each request takes 100 tokens. */
const endless: Script = (_request, index) => [...plan(index), used(99)];

/** An input token costs a thousandth of a dollar. */
function priced(script: Script) {
  const bench = embed(script);
  const prices = { input: 1000, output: 0, cacheRead: 0, cacheWrite: 0 };

  bench.model.models = [{ ...bench.model.models[0], prices }];

  return bench;
}

test.each([
  [{ tokens: 300 }, 3],
  [{ tokens: 301 }, 4],
  [{ usd: 0.297 }, 3],
  [{ usd: 0.298 }, 4],
  [{ tokens: 150, usd: 5 }, 2],
])('with %j, %d requests are made, and the failure says what they took', async (budget, made) => {
  const { open, model } = priced(endless);

  await expect((await open()).prompt('Go', { budget })).rejects.toMatchObject({
    ...SPENT,
    data: { tokens: made * 100, costUsd: expect.closeTo(made * 0.099) },
  });
  expect(model.requests).toHaveLength(made);
});

test('an answer that passes the budget stands, and the next prompt has no budget', async () => {
  const { open } = embed([[{ text: 'One.' }, used(500)], [...plan(1), used(500)], 'Two.']);
  const session = await open();

  expect((await session.prompt('Go', { budget: { tokens: 10 } })).text).toBe('One.');
  expect((await session.prompt('Go on')).text).toBe('Two.');
});

test('dollars with an unpriced model fail before anything is sent or stored', async () => {
  const { berth, open, model } = embed(['Never.']);
  const session = await open();

  await expect(session.prompt('Go', { budget: { usd: 1 } })).rejects.toMatchObject({
    code: 'unpriced_model',
  });
  expect([model.requests, await eventsOf(berth.history(session.id))]).toEqual([[], []]);
});

test.each([{}, { tokens: 0 }, { tokens: 1.5 }, { usd: -1 }, { usd: NaN }, { dollars: 1 }, 5])(
  'the budget %j is refused',
  async (budget) => {
    const turn = (await embed().open()).prompt('Go', { budget: budget as never });

    await expect(turn).rejects.toThrow(/^prompt: budget/);
  },
);

test("a subagent spends from its parent's budget", async () => {
  const { open, model } = embed((_request, index) =>
    index === 0
      ? [...calling('delegate', { task: 'Look.' }), used(99)]
      : [...calling('read_file', { path: 'a.txt', limit: index }), used(99)],
  );

  await expect((await open()).prompt('Go', { budget: { tokens: 300 } })).rejects.toMatchObject(
    SPENT,
  );
  expect(model.requests).toHaveLength(3);
});

test('a background subagent keeps the budget after the turn, and its report starts no turn', async () => {
  const [ended, gate] = [new Deferred(), new Deferred()];
  const { open, model } = embed(({ tools }, index) => {
    if (index === 0) return [...calling('delegate', { task: 'Look.', background: true }), used(99)];
    if (tools.some(({ name }) => name === 'delegate')) return [{ text: 'Started.' }, used(99)];

    return [{ wait: gate.promise }, ...calling('read_file', { path: 'a.txt' }), used(99)];
  });
  const session = await open({
    onEvent: (event) =>
      event.type === 'tool_result' && event.text.includes('one') && ended.resolve(),
  });

  await session.prompt('Go', { budget: { tokens: 300 } });
  gate.resolve();
  await ended.promise;
  while ((await session.prompt('/tasks')).text.includes('Look.')) await Promise.resolve();

  expect(model.requests).toHaveLength(3);

  await session.prompt('And?');
  expect(JSON.stringify(model.requests[3].messages)).toContain('budget is spent');
});

test('a summary counts, and no request follows one that spends the budget', async () => {
  const { open, model } = embed(({ tools }) =>
    tools.length === 0
      ? [{ text: 'Summary.' }, used(99)]
      : [{ text: 'Word. '.repeat(9000) }, used(30_000)],
  );

  model.models = [{ ...model.models[0], contextWindow: 32_000 }];

  const session = await open();
  await session.prompt('One');

  await expect(session.prompt('Two', { budget: { tokens: 100 } })).rejects.toMatchObject(SPENT);
  expect(model.requests.map(({ tools }) => tools.length > 0)).toEqual([true, false]);
});

test('what a server does not count is estimated', async () => {
  const { open, model } = embed((_request, index) => plan(index));

  await expect((await open()).prompt('Go', { budget: { tokens: 100 } })).rejects.toMatchObject(
    SPENT,
  );
  expect(model.requests).toHaveLength(1);
});

test('a reply that breaks off is charged before its retry', async () => {
  const clock = new FakeClock();
  const lost = new Failure('model_unavailable', 'Lost.', { retryable: true });
  const { open, model } = embed(() => [{ text: 'The' }, { fail: lost }], { ports: { clock } });
  const session = await open({
    onEvent: ({ type }) => type === 'notice' && void clock.advance(60_000),
  });

  await expect(session.prompt('Go', { budget: { tokens: 100 } })).rejects.toMatchObject(SPENT);
  expect(model.requests).toHaveLength(1);
});

test('it holds for all the turns of a goal', async () => {
  const { open, model } = embed((_request, index) => [{ text: `Step ${index}.` }, used(99)]);
  const turn = (await open()).prompt('/goal Finish it', { budget: { tokens: 200 } });

  await expect(turn).rejects.toMatchObject(SPENT);
  expect(model.requests).toHaveLength(2);
});

test('it holds for a turn that another process carries on from a question', async () => {
  const write = [...calling('write_file', { path: 'b.txt', content: 'x' }), used(99)];
  const [asked, written] = [new Deferred(), new Deferred()];
  const first = embed([write]);
  const session = await first.open({
    onPermission: () => (asked.resolve(), new Promise(() => {})),
  });

  session.prompt('Go', { budget: { tokens: 100 } }).catch(() => undefined);
  await asked.promise;

  // The records as a crash would leave them.
  const { berth, open, ports, model } = embed(endless);
  const { events } = await first.ports.store.read(session.id);

  await (await ports.store.create(session.id, events)).close();
  await open({
    sessionId: session.id,
    onPermission: () => true,
    onEvent: ({ type }) => type === 'tool_result' && written.resolve(),
  });
  await written.promise;

  const hasEnded = async () =>
    (await ports.store.read(session.id)).events.some(({ type }) => type === 'turn_ended');
  while (!(await hasEnded())) await new Promise((resolve) => setImmediate(resolve));

  expect(model.requests).toEqual([]);
  expect(await eventsOf(berth.history(session.id))).toContainEqual(
    expect.objectContaining({ description: expect.stringContaining('budget is spent') }),
  );
});
