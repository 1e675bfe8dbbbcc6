import { describe, expect, test } from '@jest/globals';
import type {
  BerthEvent,
  RecordLog,
  RecordStorePort,
  Session,
  SessionRecord,
} from '../../src/index.js';
import { FakeClock, memoryPorts, storeContract } from '../../src/testing/index.js';
import { calling, embed, eventsOf, resultsOf } from './bench.js';

const promptsOf = async (session: Session) => (await session.cursors()).map(({ prompt }) => prompt);

/** Keeps JSON text, and understands only the three types that a listing is documented to need. */
function plainStore(clock?: FakeClock): RecordStorePort {
  const { store } = memoryPorts({}, clock);
  const listed = ['session_created', 'workspace_moved', 'title_changed'];

  const pack = (records: readonly SessionRecord[]) =>
    records.map((record) => ({
      ...(listed.includes(record.type)
        ? record
        : { type: 'opaque', seq: record.seq, at: record.at }),
      json: JSON.stringify(record),
    }));

  const unpack = ({ events }: { events: readonly SessionRecord[] }) => ({
    events: events.map(({ json }) => JSON.parse(String(json))),
    damagedRecords: 0,
  });

  const packing = (log: RecordLog): RecordLog => ({
    append: (records, options) => log.append(pack(records), options),
    close: () => log.close(),
  });

  return {
    create: async (id, records) => packing(await store.create(id, pack(records))),
    read: async (id) => unpack(await store.read(id)),
    list: (query, pageSize) => store.list(query, pageSize),
    delete: (id, waitMs) => store.delete(id, waitMs),

    async open(id, waitMs, signal) {
      const opened = await store.open(id, waitMs, signal);

      return { ...unpack(opened), log: packing(opened.log) };
    },
  };
}

test('cursors follow rewinds and their redos, in the order that /rewind counts', async () => {
  const session = await embed(() => 'Fine.').open();
  const after = async (prompt: string) => (await session.prompt(prompt), promptsOf(session));

  await session.prompt('One');
  await session.prompt('Two');

  expect(await after('Three')).toEqual(['Three', 'Two', 'One']);
  expect(await after('/rewind 1')).toEqual(['Two', 'One']);
  expect(await after('/rewind 2')).toEqual([]);
  expect(await after('/redo')).toEqual(['Two', 'One']);
  expect(await after('Four')).toEqual(['Four', 'Two', 'One']);
  expect(await after('/rewind 1 files')).toEqual(['Four', 'Two', 'One']);
});

test('a rewind gives its answer and the earlier plan, and is no model request', async () => {
  const entries = [{ content: 'Write', status: 'pending' }];
  const { open, content } = embed([
    'Hello.',
    calling('update_plan', { entries }),
    calling('write_file', { path: 'b.txt', content: 'b' }),
    'Written.',
  ]);

  const heard: BerthEvent[] = [];
  const session = await open({ mode: 'auto-edit', onEvent: (event) => heard.push(event) });

  await session.prompt('Hi.');
  await session.prompt('Write b.');
  heard.length = 0;

  const events = await eventsOf(session.prompt('/rewind 1'));

  expect(events).toMatchObject([
    { type: 'text' },
    { type: 'plan', entries: [] },
    { type: 'done', text: expect.stringMatching(/Write b\.[^]*b\.txt/) },
  ]);
  expect(heard).toEqual(events.slice(0, -1));
  expect(content('b.txt')).toBeUndefined();
});

test('/diff gives its diffs as data, and /undo and /redo their reports', async () => {
  const edit = { path: 'a.txt', old_text: 'one', new_text: 'two' };
  const { open, content } = embed([calling('edit_file', edit), 'Edited.']);
  const session = await open({ mode: 'auto-edit' });

  await session.prompt('Edit a.');

  expect(await resultsOf(session.prompt('/diff'))).toMatchObject([
    { display: [{ type: 'diff', path: '/project/a.txt', oldText: 'one\n', newText: 'two\n' }] },
  ]);
  expect((await session.prompt('/undo')).text).toContain('a.txt');
  expect(content('a.txt')).toBe('one\n');
  expect((await session.prompt('/redo')).text).toContain('a.txt');
  expect(content('a.txt')).toBe('two\n');
});

test('a fork needs a session of its own, and a cursor of its source', async () => {
  const { open, berth } = embed(['Hello.']);
  const source = await open();
  const { id: sessionId } = source;

  await source.prompt('Hi');

  await expect(open({ sessionId, fork: { sessionId } })).rejects.toThrow(
    'open: fork makes a new session, so leave out sessionId.',
  );
  await expect(open({ fork: { sessionId, cursorId: 'x' } })).rejects.toMatchObject({
    code: 'invalid_input',
  });
  expect((await berth.list()).sessions).toHaveLength(1);
});

describe('a store that knows nothing of snapshots, rewinds or forks', () => {
  test.each(storeContract)('$name', ({ run }) => {
    const clock = new FakeClock();

    return run({ store: plainStore(clock), tick: () => clock.advance(1000) });
  });

  async function talked() {
    const options = { ports: { store: plainStore() }, limits: { snapshotBytes: 1 } };
    const embedded = embed(() => 'Fine. '.repeat(30), options);
    const session = await embedded.open();

    for (const word of ['one', 'two', 'three', 'four']) await session.prompt(`Prompt ${word}`);
    await session.prompt('/rewind 1');

    const heardIn = async (each: Session) => {
      await each.prompt('Prompt next');

      return JSON.stringify(embedded.model.requests.at(-1)?.messages).match(/(?<=Prompt )\w+/g);
    };

    return { ...embedded, session, heardIn };
  }

  test('keeps a rewind, which can be taken back after a load', async () => {
    const { open, session, heardIn } = await talked();

    await session.close();

    const loaded = await open({ sessionId: session.id });

    expect(await promptsOf(loaded)).toHaveLength(3);
    await loaded.prompt('/redo');
    expect(await heardIn(loaded)).toEqual(['one', 'two', 'three', 'four', 'next']);
  });

  test.each([
    ['as a whole', undefined, ['one', 'next']],
    ['at a cursor', 0, ['next']],
  ])('holds all of a fork %s, and lists it rightly', async (_, index, kept) => {
    const { berth, open, ports, session, heardIn } = await talked();
    const cursorId = index === undefined ? undefined : (await session.cursors())[index].id;

    ports.files.tree.addFolder('/other');

    const fork = await open({ cwd: '/other', fork: { sessionId: session.id, cursorId } });

    await fork.close();
    await berth.delete(session.id);

    expect((await berth.list()).sessions).toMatchObject([
      { sessionId: fork.id, cwd: '/other', title: 'Prompt one' },
    ]);

    const loaded = await open({ cwd: '/other', sessionId: fork.id });

    await loaded.prompt('/rewind 2');
    expect(await heardIn(loaded)).toEqual(kept);
  });
});
