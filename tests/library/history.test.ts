import { PassThrough } from 'node:stream';
import { expect, test } from '@jest/globals';
import { Deferred } from '../../src/domain/base/async.js';
import { Failure, type HistoryEvent } from '../../src/index.js';
import { memoryPorts } from '../../src/testing/index.js';
import { Editor } from '../support/editor.js';
import { calling, embed, eventsOf } from './bench.js';

const used = { usage: { input: 5, output: 1, cacheRead: 0, cacheWrite: 0 } };

const words = (events: HistoryEvent[]) =>
  events.flatMap((event) => (event.type === 'prompt' || event.type === 'text' ? event.text : []));

test('a history has each prompt, and then the events that its loop got', async () => {
  const { berth, open } = embed([
    [{ thought: 'Hm.' }, ...calling('delegate', { task: 'Look.' }), used],
    [...calling('read_file', { path: 'a.txt' }), used],
    [{ text: 'Found.' }, used],
    [...calling('update_plan', { entries: [{ content: 'Say', status: 'pending' }] }), used],
    [{ text: 'Done.' }, used],
    [{ text: '[1]' }, used],
  ]);
  const session = await open();
  const live: unknown[] = [];

  for (const [text, output] of [['Go'], ['/cost'], ['Count', { type: 'array' }]] as const) {
    live.push({ type: 'prompt', text, messageId: expect.any(String), at: expect.any(Number) });
    live.push(...(await eventsOf(session.prompt(text, { output }))));
  }

  expect(await eventsOf(berth.history(session.id))).toEqual(live);
});

test('another instance reads it while its owner is in a turn, which goes on', async () => {
  const [begun, gate] = [new Deferred(), new Deferred()];
  const reply = [{ text: 'Half' }, { wait: gate.promise }, { text: ' and half.' }];
  const owner = embed(['First.', reply]);
  const session = await owner.open({
    onEvent: (event) => 'text' in event && event.text === 'Half' && begun.resolve(),
  });
  const read = () =>
    eventsOf(embed().berth.history(session.id, { ports: { store: owner.ports.store } }));

  await session.prompt('One');

  const turn = session.prompt('Two');
  await begun.promise;

  expect(words(await read()).slice(0, 3)).toEqual(['One', 'First.', 'Two']);

  gate.resolve();
  await turn;

  expect(words(await read())).toEqual(['One', 'First.', 'Two', 'Half and half.']);
});

test('it leaves out what was rewound, and a fork has its own', async () => {
  const { berth, open } = embed(['A.', 'B.', 'C.', 'D.']);
  const session = await open();

  for (const text of ['a', 'b', '/rewind 1 chat', 'c']) await session.prompt(text);

  const fork = await open({ fork: { sessionId: session.id } });
  await fork.prompt('d');

  const short = async (id: string) =>
    words(await eventsOf(berth.history(id))).filter((text) => text.length < 3);

  expect(await short(session.id)).toEqual(['a', 'A.', 'c', 'C.']);
  expect(await short(fork.id)).toEqual(['a', 'A.', 'c', 'C.', 'd', 'D.']);
});

test('it says why a turn failed, and that records are missing', async () => {
  const { store } = memoryPorts();
  const { berth, open } = embed([new Failure('model_error', 'No luck.')]);
  const session = await open({ ports: { store } });
  const read = store.read.bind(store);

  await session.prompt('Go').catch(() => undefined);
  store.read = async (id) => ({
    events: (await read(id)).events.filter(({ type }) => type !== 'system_prompt'),
    damagedRecords: 0,
  });

  expect(await eventsOf(berth.history(session.id))).toMatchObject([
    { type: 'prompt' },
    { type: 'notice', severity: 'error', description: 'No luck.' },
    { type: 'notice', title: expect.stringContaining('lost 1 record') },
  ]);
});

test('list and delete take ports, and a delete that resolves has left no records', async () => {
  const limits = { lockWaitSeconds: 0.001 };
  const ports = { store: memoryPorts().store };
  const [owner, other] = [embed(() => 'Hi.', { limits }), embed([], { limits })];
  const [first, second] = [await owner.open({ ports }), await owner.open({ ports })];
  const listed = async () => (await other.berth.list({ ports })).sessions.length;

  await Promise.all([first.prompt('Hi'), second.prompt('Hi')]);
  expect([await listed(), (await owner.berth.list()).sessions]).toEqual([2, []]);

  await expect(other.berth.delete(first.id, { ports })).rejects.toMatchObject({
    code: 'session_locked',
  });
  await owner.berth.delete(first.id);
  await second.close();
  await other.berth.delete(second.id, { ports });

  expect(await listed()).toBe(0);
  await expect(ports.store.read(first.id)).rejects.toMatchObject({ code: 'unknown_session' });
});

test('delete also ends a session of an editor that is served with a store of its own', async () => {
  const { berth } = embed([], { limits: { lockWaitSeconds: 0.001 } });
  const { store } = memoryPorts();
  const [input, output] = [new PassThrough(), new PassThrough()];
  const editor = new Editor(output, input);

  void berth.serve({ input, output, ports: { store } });
  await editor.request('initialize', { protocolVersion: 1 });

  const { sessionId } = await editor.request('session/new', { cwd: '/project', mcpServers: [] });

  await berth.delete(sessionId);
  await expect(store.read(sessionId)).rejects.toMatchObject({ code: 'unknown_session' });
});

test('an id that names nothing fails', async () => {
  await expect(eventsOf(embed().berth.history('../x'))).rejects.toMatchObject({
    code: 'unknown_session',
  });
});
