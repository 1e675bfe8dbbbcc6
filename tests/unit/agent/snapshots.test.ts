import { describe, expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { isSnapshot, pagesOf } from '../../../src/domain/agent/history.js';
import { loadState } from '../../../src/domain/agent/load-state.js';
import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { calls, type Core, count, createCore, type Watcher } from '../../support/core.js';
import { edit, fileSession, read } from '../../support/file-session.js';

const OFTEN = { snapshotBytes: 1 };
const NEVER = { snapshotBytes: Infinity };

const usage = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0 };

const storedOf = async (core: Core, { sessionId }: Watcher) =>
  (await core.store.read(sessionId)).events;

const stateOf = async (records: readonly StoredEvent[], limits = DEFAULT_LIMITS) =>
  (await loadState((query) => pagesOf(records, query), limits)).state;

async function say(core: Core, chat: Watcher, text: string, ...replies: ScriptedReply[]) {
  core.model.script = [...replies, [{ text: `Said ${text}` }, { usage }]];

  return chat.prompt(text);
}

/** A session of many turns whose context stays small. */
async function longSession(turns: number, limits: object = { snapshotBytes: 20_000 }) {
  const core = createCore(limits);
  const chat = await core.open();

  for (let turn = 1; turn <= turns; turn += 1) {
    await say(core, chat, `Turn ${turn}. ${'word '.repeat(400)}`);
    if (turn % 3 === 0) await chat.prompt('/clear');
  }

  return { core, chat };
}

/** Counts the records that the store is asked for from here on. */
function countReads({ store }: Core) {
  const pages = store.pages.bind(store);
  const reads = { records: 0 };

  store.pages = async function* (...args) {
    for await (const page of pages(...args)) {
      reads.records += page.events.length;
      yield page;
    }
  };

  return reads;
}

describe('a snapshot', () => {
  /** Everything that leaves a trace in the state, with a restart after each step if asked. */
  async function variedSession(limits: object, restarts: boolean) {
    const session = await fileSession({ a: 'one\n' }, { limits });
    const { core } = session;
    const plan = calls('update_plan', { entries: [{ content: 'Step', status: 'pending' }] });

    const steps = [
      () => session.turn(read('a', { encoding: 'latin1' }), edit('a', 'one', 'two'), plan),
      () => session.turn(calls('delegate', { task: 'Look.', name: 'ann' }), 'Looked.'),
      () => session.turn([{ text: 'No.' }, { stop: 'refusal' }]),
      () => session.watcher.handle.configure('communication_style', 'concise'),
      () => session.turn([{ text: 'word '.repeat(3000) }, ...read('a')]),
      () => ((core.model.script = ['The gist.']), session.watcher.prompt('/compact')),
      () => session.turn(calls('write_file', { path: 'a', content: 'three\n' })),
      () => session.turn(calls('send_message', { to: 'ann', text: 'Again.' }), 'A.', 'B.', 'C.'),
    ];

    for (const step of steps) {
      await step();
      if (restarts) await session.restart();
    }

    return session;
  }

  test('changes nothing that the model is sent, with a restart after every turn', async () => {
    const [plain, resumed] = [await variedSession(NEVER, false), await variedSession(OFTEN, true)];
    const sent = ({ core }: typeof plain) =>
      JSON.stringify(core.model.requests).replace(/_\d+\b/g, '');

    expect(
      (await storedOf(resumed.core, resumed.watcher)).filter(isSnapshot).length,
    ).toBeGreaterThan(2);
    expect(sent(resumed)).toBe(sent(plain));
  });

  test('says just what the records before it do', async () => {
    const { core, watcher } = await variedSession(OFTEN, false);
    const records = await storedOf(core, watcher);

    for (const snapshot of records.filter(isSnapshot)) {
      const earlier = records.filter((each) => each.seq < snapshot.seq && !isSnapshot(each));

      expect(snapshot).toMatchObject({ state: (await stateOf(earlier)).save() });
    }
  });

  test('is stored only once the records since the last are over snapshotBytes', async () => {
    const snapshotsAt = async (snapshotBytes: number) => {
      const { core, chat } = await longSession(2, { snapshotBytes });

      return (await storedOf(core, chat)).filter(isSnapshot).length;
    };

    expect([await snapshotsAt(30_000), await snapshotsAt(10_000)]).toEqual([0, 1]);
  });

  test('takes no more room than the records, although the context only grows', async () => {
    const core = createCore(OFTEN);
    const chat = await core.open();

    for (let turn = 0; turn < 40; turn += 1) await say(core, chat, 'word '.repeat(400));

    const records = await storedOf(core, chat);
    const sizeOf = (some: StoredEvent[]) => JSON.stringify(some).length;

    expect(sizeOf(records.filter(isSnapshot))).toBeLessThan(
      2 * sizeOf(records.filter((each) => !isSnapshot(each))),
    );
  });

  test('reaches no client, live or in the transcript, and leaves no gap', async () => {
    const { core, chat } = await longSession(10);
    const read = [];

    for await (const page of chat.handle.transcript(0, Infinity)) read.push(...page);

    expect(read.map(({ seq }) => seq)).toEqual((await storedOf(core, chat)).map(({ seq }) => seq));
    expect(chat.all('snapshot').length).toBeGreaterThan(0);
    expect([...read, ...chat.events].filter((event) => 'state' in event)).toEqual([]);
  });

  test('that cannot be stored costs nothing, and is tried again', async () => {
    const core = createCore(OFTEN);
    const chat = await core.open();

    core.store.fault = (_, events) =>
      events.some(isSnapshot) ? new Failure('storage', 'Too large.') : undefined;
    expect([await say(core, chat, 'One.'), await say(core, chat, 'Two.')]).toEqual([
      'end_turn',
      'end_turn',
    ]);

    core.store.fault = undefined;
    await say(core, chat, 'Three.');

    expect((await storedOf(core, chat)).filter(isSnapshot)).toHaveLength(1);
  });

  test('that is damaged costs nothing', async () => {
    const { core, chat } = await longSession(10);
    const records = await storedOf(core, chat);
    const last = records.findLast(isSnapshot);

    expect((await stateOf(records.filter((each) => each !== last))).save()).toEqual(
      (await stateOf(records)).save(),
    );
  });

  test('keeps a question of a background subagent, and a command that is awaited', async () => {
    const core = createCore(OFTEN);
    const chat = await core.open({ allow: ['run_command(serve)'] });

    core.terminal.on('serve', () => {});
    core.model.script = (request) =>
      request.system.includes('subagent "ann"')
        ? calls('run_command', { command: 'deploy' })
        : request.messages.length > 2
          ? 'Started.'
          : [
              ...calls('run_command', { command: 'serve', background: true }),
              ...calls('delegate', { task: 'Deploy.', name: 'ann', background: true }),
            ];
    await chat.prompt('Go.');
    await chat.prompt('word '.repeat(2000));

    const [asked] = chat.all('interaction_requested');
    expect(chat.all('snapshot').at(-1)?.seq).toBeGreaterThan(asked.seq!);

    core.crash();
    const loaded = await core.load(chat);
    await loaded.prompt('And?');

    expect(loaded.all('interaction_asked')).toHaveLength(1);
    expect(count(core.model.requests.at(-1), 'does not run in this session any more')).toBe(1);
  });

  test('forgets all but the sixteen subagents that ended last', async () => {
    const session = await fileSession({}, { limits: OFTEN });
    const delegation = (index: number) => [
      calls('delegate', { task: 'Go.', name: `n${index}` }),
      'Ok.',
    ];

    await session.turn(...Array.from({ length: 17 }, (_, index) => delegation(index)).flat());

    expect(await session.turn(calls('send_message', { to: 'n0', text: 'Hi.' }))).toMatch(
      /no agent "n0".*reach: "n1", .*"n16"\.$/,
    );
  });
});

describe("a session's age", () => {
  test.each(['existing', 'fork'] as const)('adds no reading to opening it as %s', async (kind) => {
    const readsFor = async (turns: number) => {
      const { core, chat } = await longSession(turns);

      core.crash();
      const reads = countReads(core);
      await core.open({ target: { kind, sessionId: chat.sessionId } });

      return { read: reads.records, stored: (await storedOf(core, chat)).length };
    };

    const { read, stored } = await readsFor(120);

    expect(stored).toBeGreaterThan(1000);
    expect(read).toBeLessThanOrEqual(256);
  });

  test('adds no reading to a turn, /cost or /clear', async () => {
    const { core, chat } = await longSession(30);
    const reads = countReads(core);

    await say(core, chat, 'More.');
    await chat.prompt('/cost');
    await chat.prompt('/clear');

    expect(chat.all('aside').at(-2)?.text).toMatch(/\| 31 \|/);
    expect(reads.records).toBe(0);
  });

  test.each(['/undo', '/redo', '/diff'])(
    'adds no reading to %s if no file was changed',
    async (command) => {
      const { core, chat } = await longSession(30);
      const reads = countReads(core);

      await chat.prompt(command);

      expect([chat.all('aside').at(-1)?.text, reads.records]).toEqual([
        expect.stringMatching(/^There (is|are) no/),
        0,
      ]);
    },
  );

  test('lets /undo skip the turns since the last change', async () => {
    const session = await fileSession({ a: 'one\n' }, { limits: { snapshotBytes: 20_000 } });

    await session.turn(edit('a', 'one', 'two'));
    for (let turn = 0; turn < 30; turn += 1) await session.turn('word '.repeat(400));
    await session.restart();

    const reads = countReads(session.core);
    await session.watcher.prompt('/undo');

    expect(session.content('a')).toBe('one\n');
    expect(reads.records).toBeLessThan(30);
  });

  test.each(['/status', '!date'])('is bounded in a session of nothing but %s', async (command) => {
    const core = createCore({ snapshotBytes: 4000 });
    const chat = await core.open();

    core.terminal.on('date', (running) => running.exit(0));
    for (let time = 0; time < 40; time += 1) await chat.prompt(command);

    const records = await storedOf(core, chat);

    expect((await stateOf(records)).history.recent.length).toBeLessThan(records.length / 2);
  });

  test('leaves a fork the whole history, of which it copies only the end', async () => {
    const { core, chat } = await longSession(30);
    let copied = 0;

    core.store.fault = (operation, events) =>
      void (operation === 'create' && (copied = events.length));
    const fork = await core.open({ target: { kind: 'fork', sessionId: chat.sessionId } });
    const prompts = [];

    for await (const page of fork.handle.transcript(0, Infinity)) {
      prompts.push(...page.filter(({ type }) => type === 'input_queued'));
    }

    expect(prompts).toHaveLength(30);
    expect(copied).toBeLessThan(100);
  });

  test('does not make a log without snapshots be held whole', async () => {
    const { core, chat } = await longSession(120, NEVER);
    const records = await storedOf(core, chat);
    const state = await stateOf(records, { ...DEFAULT_LIMITS, snapshotBytes: 1000 });

    expect(state.save()).toEqual((await stateOf(records)).save());
    expect(state.history.recent.length).toBeLessThan(300);
    expect(state.history.needsSnapshot(1000)).toBe(true);
  });

  test('leaves what is in memory to be forked when the log is gone', async () => {
    const { core, chat } = await longSession(10);

    core.store.crash();
    await core.store.delete(chat.sessionId, 0);

    await say(
      core,
      await core.open({ target: { kind: 'fork', sessionId: chat.sessionId } }),
      'Hi.',
    );

    expect(count(core.model.requests.at(-1), 'Turn 10.')).toBe(2);
  });
});
