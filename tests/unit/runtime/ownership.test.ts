import { describe, expect, test } from '@jest/globals';
import { checkedStore } from '../../../src/adapters/library/checked-store.js';
import { createRuntime } from '../../../src/composition/root-container.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import type { Limits } from '../../../src/domain/base/limits.js';
import { connected } from '../../support/connected.js';
import { calls, count, createCore, openOn } from '../../support/core.js';
import { forever, lookAt, testTime } from '../../support/limit-tests.js';
import { LinkedStore } from '../../support/linked-store.js';
import { inBackground, isChild } from '../agent/subagents/team.js';
import { openSlow } from '../session/slow-log.js';

const reset = () => Promise.reject(new Error('read ECONNRESET'));

const codeOf = (work: Promise<unknown>) =>
  work.then(
    () => 'done',
    (error: unknown) => (error instanceof Failure ? error.code : error),
  );

async function linked({ isFenced = true, limits = {} as Partial<Limits> } = {}) {
  const core = createCore(limits);
  const store = new LinkedStore(core.clock, isFenced);

  core.configurations.change({ mode: 'yolo' });
  core.model.script = () => 'Paid for.';
  core.runtime = createRuntime({ ...core.adapters, store: checkedStore(store) });

  const editor = await connected(core);

  /** The stop reason or the failure's code, once this much time has passed. */
  const promptFor = async (ms: number, text = 'Go.') => {
    let end: unknown = 'waiting';

    editor.prompt(text).then(
      ({ stopReason }) => (end = stopReason),
      (error: Failure) => (end = error.code),
    );
    await core.clock.advance(ms);
    await core.clock.settle();

    return end;
  };

  return {
    core,
    store,
    editor,
    promptFor,
    id: editor.sessionId,
    shown: () => JSON.stringify(editor.sink.updates),
    load: () => connected(core, editor.again, true),
    stored: async (type: string) =>
      (await store.types(editor.sessionId)).filter((each) => each === type).length,
  };
}

describe('a session that is lost', () => {
  test('ends its turn, subagents and commands at once, and can be loaded again', async () => {
    const { core, store, editor, id, load } = await linked();
    const replies = [
      calls('run_command', { command: 'serve', background: true }),
      inBackground,
      calls('run_command', { command: 'build' }),
    ];

    for (const command of ['serve', 'build', 'count']) core.terminal.on(command, () => {});
    core.model.script = (request) =>
      isChild(request) ? calls('run_command', { command: 'count' }) : (replies.shift() ?? 'Back.');

    const prompt = editor.prompt('Go.').catch((error: unknown) => error);
    await core.clock.settle();

    const running = () => core.terminal.commands.filter(({ isRunning }) => isRunning).length;
    const before = [await store.types(id), core.model.requests.length];

    expect(running()).toBe(3);
    store.memory.lapse(id);
    await core.clock.advance(0);

    expect(running()).toBe(0);
    expect(await prompt).toMatchObject({ code: 'session_lost', message: /Load it again/ });

    await core.clock.advance(60_000);

    expect([await store.types(id), core.model.requests.length]).toEqual(before);
    expect([core.runtime.residentCount, core.clock.pendingTimers]).toEqual([0, 0]);
    expect(await (await load()).prompt('Again.')).toMatchObject({ stopReason: 'end_turn' });
  });

  test('ends a hook that runs, and starts no other', async () => {
    const { core, store, editor, id, load } = await linked();

    await editor.connection.close(id);
    core.configurations.change({
      hooks: [
        { on: 'after_edit', run: 'lint' },
        { on: 'turn_end', run: 'test' },
      ],
    });
    core.model.script = [calls('write_file', { path: 'a', content: 'x' }), 'Done.'];

    const start = core.terminal.start.bind(core.terminal);
    core.terminal.start = (request, signal) => {
      core.terminal.on(request.command, () => {});

      return start(request, signal);
    };

    const prompt = codeOf((await load()).prompt('Go.'));
    await core.clock.settle();
    store.memory.lapse(id);
    await core.clock.advance(0);

    expect(await prompt).toBe('session_lost');
    expect(core.terminal.commands).toMatchObject([{ isRunning: false }]);
  });

  test('tells an editor that has no prompt running, and again when it sends one', async () => {
    const { core, store, id, shown, promptFor } = await linked();

    store.memory.lapse(id);
    await core.clock.advance(0);

    expect(shown()).toContain('was stopped and closed here');
    expect(await promptFor(0)).toBe('session_lost');
  });

  test.each(['session_lost', 'session_locked'])('is known by a refusal as %s', async (code) => {
    const { core, store, promptFor } = await linked({ isFenced: false });

    store.onAppend = () => Promise.reject(Object.assign(new Error('Old epoch.'), { code }));

    expect([await promptFor(0), core.runtime.residentCount]).toEqual(['session_lost', 0]);
  });

  test("is known by another owner's records, whatever the refusal says", async () => {
    const { store, id, promptFor, stored } = await linked({ isFenced: false });

    store.memory.lapse(id);

    const { log } = await store.memory.open(id, 0, new AbortController().signal);
    await log.append([{ type: 'inbox_held', seq: 2, at: 1 }], { sync: true });
    store.onAppend = () => Promise.reject(new Error('duplicate key'));

    expect([await promptFor(0), await stored('input_queued')]).toEqual(['session_lost', 0]);
  });

  test('while it loads fails that load', async () => {
    const { core, store, editor, id, load } = await linked();

    await editor.connection.close(id);
    store.onCall = (name) => name === 'open' && store.memory.lapse(id);

    expect([await codeOf(load()), core.runtime.residentCount]).toEqual(['session_lost', 0]);
  });
});

describe('an append', () => {
  test('whose answer is lost is read back, and not sent again', async () => {
    const { store, promptFor, stored, shown } = await linked();

    // As a column of parsed JSON gives them.
    store.alter = (records) =>
      records.map((record) => Object.fromEntries(Object.entries(record).reverse()) as never);
    store.once('assistant_message', (append) => append().then(reset));

    expect([await promptFor(0), await stored('assistant_message')]).toEqual(['end_turn', 1]);
    expect(shown()).not.toContain('Trying again');
  });

  test('whose answer never comes is read back at its deadline', async () => {
    const { store, promptFor, stored, shown } = await linked();

    store.once('assistant_message', (append) => append().then(forever));

    expect([await promptFor(30_000), await stored('assistant_message')]).toEqual(['end_turn', 1]);
    expect(shown()).toContain('Waiting for the store');
  });

  test('outlasts a short outage visibly, and the reply is asked for once', async () => {
    const { core, store, promptFor, stored, shown } = await linked();
    const end = core.clock.now() + 20_000;
    const isOut = () => core.model.requests.length > 0 && core.clock.now() < end;

    store.onCall = () => isOut() && reset();
    store.onAppend = (append) => (isOut() ? reset() : append());

    expect([await promptFor(23_000), await stored('assistant_message')]).toEqual(['end_turn', 1]);
    expect(core.model.requests).toHaveLength(1);
    expect(shown()).toMatch(/Trying again to save.*ECONNRESET/);
  });

  test('keeps its reply when the prompt is cancelled during an outage', async () => {
    const { core, store, editor, id, promptFor } = await linked();

    store.onAppend = (append) => (core.model.requests.length > 0 ? reset() : append());

    const prompt = editor.prompt('Go.');
    await core.clock.advance(1000);
    editor.connection.cancel(id);
    await core.clock.advance(2000);

    expect(await prompt).toMatchObject({ stopReason: 'cancelled' });

    store.onAppend = (append) => append();

    expect(await promptFor(3000)).toBe('end_turn');
    expect(count(core.model.requests[1], 'Paid for.')).toBe(1);
  });

  test('that is refused for long fails its turn with the cause, and the session goes on', async () => {
    const { core, store, editor, promptFor } = await linked();
    const refuse = () => Promise.reject(new Error('No postgres://bot:hunter2@db/berth'));

    store.onAppend = (append) => (core.model.requests.length > 0 ? refuse() : append());

    const prompt = editor.prompt('Go.').catch((error: unknown) => error);
    await core.clock.advance(33_000);

    expect(await prompt).toMatchObject({
      code: 'storage',
      message: 'Could not save the session: No postgres://bot:[redacted]@db/berth.',
    });

    store.onAppend = (append) => append();
    expect(await promptFor(0)).toBe('end_turn');
  });

  test('that cannot be read back either costs the session', async () => {
    const { store, promptFor } = await linked();

    store.onAppend = reset;
    store.onCall = (name) => name === 'read' && reset();

    expect(await promptFor(33_000)).toBe('session_lost');
  });

  test.each(['storage', 'ENOSPC', 'EROFS'])('that fails as %s fails at once', async (code) => {
    const { store, promptFor } = await linked();

    store.once('assistant_message', () => Promise.reject(Object.assign(new Error('No'), { code })));

    expect([await promptFor(0), await promptFor(0)]).toEqual(['storage', 'end_turn']);
  });

  test('that hangs in a store with no fence keeps the lock until it has landed', async () => {
    const { core, store, promptFor, load, stored } = await linked({ isFenced: false });
    const gate = new Deferred();

    store.once('assistant_message', (append) => gate.promise.then(append));
    expect(await promptFor(30_000)).toBe('session_lost');

    const early = lookAt(load());
    await core.clock.advance(2000);
    expect(early()).toMatch(/stays locked until its store answers/);

    gate.resolve();
    await core.clock.settle();
    await (await load()).prompt('And?');

    expect(await stored('assistant_message')).toBe(2);
  });

  test('that hangs in a store with a fence frees the session', async () => {
    const { store, promptFor, load } = await linked();

    store.once('assistant_message', forever);

    expect(await promptFor(30_000)).toBe('session_lost');
    expect(await (await load()).prompt('And?')).toMatchObject({ stopReason: 'end_turn' });
  });

  test('that a disk takes back after its deadline costs only its turn', async () => {
    const { core, chat, stallAt } = await openSlow();
    const resume = stallAt('assistant_message');

    core.model.script = () => 'Done.';

    const first = await chat.send('Go.');
    await core.clock.advance(30_000);
    expect(chat.outcomeOf(first)).toBe('storage');

    await resume();
    expect(await chat.prompt('Again.')).toBe('end_turn');
  });
});

describe('deadlines', () => {
  testTime('storeSeconds', 41, ['waiting', /did not answer within 41 s/], async (limits) => {
    const { core, store } = await linked({ limits });

    store.onCall = forever;

    return { clock: core.clock, look: lookAt(core.runtime.list({})) };
  });

  testTime('storeCloseSeconds', 13, ['waiting', /within 13 s/], async (limits) => {
    const { core, store, editor, id, promptFor } = await linked({ limits });

    store.onAppend = store.onCall = forever;
    await promptFor(0);

    return { clock: core.clock, look: lookAt(editor.connection.close(id)) };
  });

  test('a store that answers nothing holds up no shutdown, and no timer stays', async () => {
    const { core, store, promptFor } = await linked();

    store.onAppend = store.onCall = forever;
    await promptFor(0);

    const look = lookAt(core.runtime.dispose());
    await core.clock.advance(4000);

    expect([look(), core.clock.pendingTimers]).toEqual(['done', 0]);
  });

  test.each([
    ['hangs', forever],
    ["throws its driver's error", reset],
  ])('each call to a store that %s fails as storage', async (_, fault) => {
    const { core, store, editor, id } = await linked();

    await editor.connection.close(id);
    store.onCall = fault;

    for (const call of [
      () => openOn(core.runtime),
      () => openOn(core.runtime, { target: { kind: 'fork', sessionId: id } }),
      () => openOn(core.runtime, editor.again),
      () => core.runtime.list({}),
      () => core.runtime.delete(id),
    ]) {
      const code = codeOf(call());
      await core.clock.advance(60_000);

      expect(await code).toBe('storage');
    }
  });

  test('a session that opens too late is unlocked', async () => {
    const { core, store, editor, id, load } = await linked();
    const gate = new Deferred();

    await editor.connection.close(id);
    store.onCall = () => gate.promise;

    const code = codeOf(load());
    await core.clock.advance(32_000);
    gate.resolve();
    await core.clock.settle();

    expect([await code, await codeOf(load())]).toEqual(['storage', 'done']);
  });
});

describe('records that were removed', () => {
  const LOST = /log has lost/g;

  test.each([
    ['at the start', 1, {}],
    ['in the middle', 4, {}],
    ['behind a snapshot', 4, { snapshotBytes: 1 }],
  ])('%s are reported once', async (_, gone, limits) => {
    const { store, editor, id, promptFor, load } = await linked({ limits });

    await promptFor(0);
    await editor.connection.close(id);

    const whole = await load();
    await whole.connection.close(id);
    store.alter = (records) => records.filter(({ seq }) => seq !== gone);

    expect(JSON.stringify(whole.sink.updates)).not.toMatch(LOST);
    expect(JSON.stringify((await load()).sink.updates).match(LOST)).toHaveLength(1);
  });

  test('in a turn that was then stopped are reported', async () => {
    const { core, store, editor, id, promptFor, load } = await linked();

    core.model.script = (_request, index) =>
      index === 0 ? [{ tool: { name: 'find_files', args: { pattern: '*' } } }] : [{ hang: true }];

    await promptFor(0);
    await editor.connection.cancel(id);
    await core.clock.advance(0);
    await editor.connection.close(id);

    store.alter = (records) => records.filter(({ type }) => type !== 'tool_called');

    expect(JSON.stringify((await load()).sink.updates).match(LOST)).toHaveLength(1);
  });

  test('are not seen in a fork of format 1, which left out the input that waited', async () => {
    const { store, editor, id, promptFor, load } = await linked();

    await promptFor(0);
    await editor.connection.close(id);

    store.alter = (records) => {
      const { seq, at } = records.at(-1)!;

      return [...records, { type: 'inbox_held', seq: seq + 2, at }];
    };

    expect(JSON.stringify((await load()).sink.updates)).not.toMatch(LOST);
  });

  test('behind a snapshot of a store that is read in pages are reported by the replay', async () => {
    const core = createCore({ snapshotBytes: 1 });
    const first = await connected(core);

    core.model.script = ['Done.'];
    await first.prompt('Go.');
    await first.connection.close(first.sessionId);
    core.store.remove(first.sessionId, 4);

    const { sink } = await connected(core, first.again, true);

    expect(JSON.stringify(sink.updates).match(LOST)).toHaveLength(1);
  });
});

test("an embedder's store gets the format with each record, and a newer one is left alone", async () => {
  const { core, store, editor, id, promptFor, load } = await linked();

  await promptFor(0);
  await editor.connection.close(id);

  const { events } = await store.read(id);
  expect(new Set(events.map(({ format }) => format))).toEqual(new Set([2]));

  store.alter = (records) => [...records, { type: 'novel', seq: 99, at: 1, format: 3 }];

  expect(await codeOf(load())).toBe('unsupported_format');
  expect(await codeOf(core.runtime.setTitle(id, 'Plums'))).toBe('unsupported_format');

  store.alter = (records) => records;
  expect([(await store.read(id)).events, await codeOf(load())]).toEqual([events, 'done']);
});
