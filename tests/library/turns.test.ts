import { getEventListeners } from 'node:events';
import { expect, test } from '@jest/globals';
import { Deferred } from '../../src/domain/base/async.js';
import { type BerthEvent, Failure } from '../../src/index.js';
import { FakeClock } from '../../src/testing/index.js';
import { calling, embed, eventsOf, resultsOf } from './bench.js';

const WRITE = calling('write_file', { path: 'b.txt', content: 'new\n' });
const ASK = calling('ask_user', { questions: [{ question: 'Which?', options: ['x', 'y'] }] });
const HANG = [{ text: 'Wait' }, { hang: true } as const];
const flood = (count: number) => Array.from({ length: count }, () => ({ text: 'x' }));

test('a turn yields its thoughts, calls, results and text once each, then its result', async () => {
  const { open } = embed([
    [{ thought: 'Hm' }, { text: 'Looking.' }, ...calling('read_file', { path: 'a.txt' })],
    [{ text: 'It says ' }, { text: 'one.' }],
  ]);
  const turn = (await open()).prompt('Read it');
  const events = (await eventsOf(turn)).filter(({ type }) => type !== 'usage');

  expect(events).toMatchObject([
    { type: 'thought', text: 'Hm' },
    { type: 'text', text: 'Looking.' },
    { type: 'tool_call', call: { name: 'read_file', input: { path: 'a.txt' } } },
    { type: 'tool_result', status: 'completed', text: expect.stringContaining('one') },
    { type: 'text', text: 'It says ' },
    { type: 'text', text: 'one.' },
    { type: 'done', stopReason: 'end_turn', text: 'It says one.' },
  ]);
  expect(await turn).toEqual({ stopReason: 'end_turn', text: 'It says one.' });
});

test('a long turn that is only awaited ends, and a late loop is told that it is late', async () => {
  const turn = (await embed([flood(3000)]).open()).prompt('Go');

  expect((await turn).text).toHaveLength(3000);
  await expect(eventsOf(turn)).rejects.toThrow('right after prompt()');
});

test('a loop that falls behind slows the model and loses nothing', async () => {
  let produced = 0;

  function* reply() {
    for (; produced < 5000; produced += 1) yield { text: 'x' };
  }

  const session = await embed([reply()], { limits: { subscriptionEvents: 16 } }).open();
  let seen = 0;

  for await (const event of session.prompt('Go')) {
    if (event.type !== 'text') continue;

    if (seen === 0) {
      for (let round = 0; round < 50; round += 1) await new FakeClock().settle();
      expect(produced).toBeLessThan(200);
    }

    seen += event.text.length;
  }

  expect(seen).toBe(5000);
});

test('an abort cancels the turn, and leaves no listener behind', async () => {
  const session = await embed([HANG, 'Again.']).open();
  const controller = new AbortController();
  const turn = session.prompt('Go', { signal: controller.signal });

  for await (const { type } of turn) if (type === 'text') controller.abort();

  expect(await turn).toEqual({ stopReason: 'cancelled', text: 'Wait' });

  const { signal } = new AbortController();

  expect((await session.prompt('Go', { signal })).text).toBe('Again.');
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test('a prompt that is already aborted reaches no model', async () => {
  const { open, model } = embed();
  const turn = (await open()).prompt('Go', { signal: AbortSignal.abort() });

  expect([(await turn).stopReason, model.requests]).toEqual(['cancelled', []]);
});

test('leaving the loop cancels the turn before the next begins', async () => {
  const session = await embed([HANG, 'Again.']).open();

  for await (const { type } of session.prompt('Go')) if (type === 'text') break;

  expect(await session.prompt('Go')).toEqual({ stopReason: 'end_turn', text: 'Again.' });
});

test('closing cancels a running turn, also from inside its loop, and refuses the next', async () => {
  const session = await embed([[...flood(3000), ...HANG]]).open();
  const turn = session.prompt('Go');

  for await (const { type } of turn) if (type === 'text') await session.close();

  expect((await turn).stopReason).toBe('cancelled');
  await expect(session.prompt('Go')).rejects.toMatchObject({ code: 'session_ended' });
});

test('a failed turn throws its Failure, and the session goes on', async () => {
  const session = await embed([new Failure('model_rejected', 'No.'), 'Yes.']).open();

  await expect(eventsOf(session.prompt('Go'))).rejects.toBeInstanceOf(Failure);
  await expect(session.prompt(' ')).rejects.toThrow('empty');
  expect((await session.prompt('Go')).text).toBe('Yes.');
});

test('a prompt during a turn steers it, even when the loop waits for it', async () => {
  const gate = new Deferred();
  const { open, model } = embed([[{ text: 'A' }, { wait: gate.promise }], flood(3000)]);
  const session = await open();
  let steered: Promise<unknown> | undefined;

  for await (const { type } of session.prompt('First')) {
    if (type !== 'text') continue;

    steered ??= session.prompt('Second');
    gate.resolve();
    await steered;
  }

  expect(JSON.stringify(model.requests[1].messages)).toContain('Second');
});

test('without a callback, a request is refused with advice', async () => {
  const { open, content } = embed([WRITE, 'Done.']);
  const events = await eventsOf((await open()).prompt('Go'));

  expect(content('b.txt')).toBeUndefined();
  expect(events.find(({ type }) => type === 'notice')).toMatchObject({
    description: expect.stringContaining('onPermission'),
  });
});

test.each([
  [undefined, 'nobody could be asked'],
  [() => false, 'The user rejected'],
  [() => Promise.reject(new Error('Broken')), 'could not be shown'],
])('the model is told who refused: %s', async (onPermission, told) => {
  const session = await embed([WRITE, 'Done.']).open({ onPermission });

  expect((await resultsOf(session.prompt('Go')))[0].text).toContain(told);
});

test.each([
  [() => true, 'new\n'],
  [async () => 'allow_always', 'new\n'],
  [() => false, undefined],
  [() => 'yes', undefined],
  [() => 1, undefined],
  [() => Promise.reject(new Error('Broken')), undefined],
])('only a clear yes allows: %s', async (onPermission, expected) => {
  const { open, content } = embed([WRITE, 'Done.']);

  await (await open({ onPermission } as never)).prompt('Go');

  expect(content('b.txt')).toBe(expected);
});

test('a request shows the diff, and is withdrawn when the turn is cancelled', async () => {
  const asked = new Deferred<[unknown, AbortSignal]>();
  const controller = new AbortController();
  const session = await embed([WRITE]).open({
    onPermission: (...args) => new Promise(() => asked.resolve(args)),
  });
  const turn = session.prompt('Go', { signal: controller.signal });
  const [request, signal] = await asked.promise;

  controller.abort();
  await turn;

  expect(request).toMatchObject({ preview: [{ type: 'diff', newText: 'new\n' }] });
  expect(signal.aborted).toBe(true);
});

test.each([
  [() => ({ question_1: 'y' }), '→ y'],
  [() => ({ question_1: 'z' }), 'did not answer'],
  [undefined, 'Nobody could be asked'],
])('a question takes only an answer that fits: %s', async (onQuestion, told) => {
  const session = await embed([ASK, 'Done.']).open({ onQuestion });

  expect((await resultsOf(session.prompt('Go')))[0].text).toContain(told);
});

test('onEvent hears of work between prompts, and may throw', async () => {
  const { open, ports } = embed([
    calling('run_command', { command: 'build', background: true }),
    'Started.',
    'It is built.',
  ]);
  const heard = new Deferred();

  const onEvent = (event: BerthEvent) => {
    if (event.type === 'text' && event.text === 'It is built.') heard.resolve();
    throw new Error('Careless');
  };

  ports.terminal.on('build', () => {});
  expect((await (await open({ mode: 'yolo', onEvent })).prompt('Go')).text).toBe('Started.');

  ports.terminal.commands[0].exit(0);
  await heard.promise;
});
