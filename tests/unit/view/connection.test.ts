import { describe, expect, test } from '@jest/globals';
import { abortable, Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { Bench, CARD, EXISTING, SESSION, watch } from './bench.js';

const OLD_TEXT = { type: 'aside', messageId: 'old', text: 'Earlier' } as const;

describe('opening a session', () => {
  test('sends nothing until the editor has been told of it', async () => {
    const bench = new Bench();
    const announced = new Deferred();

    await bench.open({ kind: 'new' }, { announced: announced.promise });
    bench.handle.emit({ type: 'title_changed', title: 'Early' });
    await bench.settle();
    expect([bench.sink.updates, bench.runtime.calls]).toEqual([[], ['open']]);

    announced.resolve();
    await bench.settle();
    expect(bench.sink.updates.map(({ type }) => type)).toEqual(['commands', 'title']);
    expect(bench.runtime.calls).toEqual(['open', 'ready']);
  });

  test.each([
    [true, 'Earlier'],
    [false, ''],
  ])('with replay %s has shown %j when it succeeds', async (replay, shown) => {
    const bench = new Bench();
    bench.runtime.store(OLD_TEXT);

    await bench.open(EXISTING, { replay });

    expect(bench.sink.text()).toBe(shown);
  });

  test('lets go of it if the replay cannot be delivered', async () => {
    const bench = new Bench();
    bench.runtime.store(OLD_TEXT);
    bench.sink.lose();

    await expect(bench.open(EXISTING, { replay: true })).rejects.toThrow(/editor/);
    expect(bench.runtime.calls).toEqual(['open', 'detach']);
  });

  test('again answers the old prompt as cancelled, and takes the next', async () => {
    const { bench, prompt } = await Bench.busy();

    await bench.open(EXISTING);
    await bench.prompt();

    expect(prompt.value).toBe('cancelled');
    expect(bench.runtime.handles.map(({ submissions }) => submissions.length)).toEqual([1, 1]);
  });

  test('again says that a prompt in the inbox was kept, also after a cancel that comes too late', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    const waiting = await bench.prompt();
    const destruction = new Deferred();

    bench.runtime.beforeOpen = () => (handle.end(), destruction.promise);
    const opening = bench.open(EXISTING);
    await bench.settle();
    await bench.cancel();
    destruction.resolve();
    await opening;

    expect(prompt.value).toBe('cancelled');
    expect(waiting.error).toMatchObject({ code: 'session_ended', data: { kept: true } });
  });

  test('again lets an earlier cancel reach the session first', async () => {
    const { bench, handle } = await Bench.busy();
    const waiting = await bench.prompt();
    const stopped = new Deferred();

    handle.stop = () => stopped.promise;
    await bench.cancel();
    const opening = bench.open(EXISTING);
    await bench.settle();
    expect(bench.runtime.handles).toHaveLength(1);

    stopped.resolve();
    await opening;
    expect(waiting.value).toBe('cancelled');
  });

  test('again waits until an earlier prompt is stored', async () => {
    const { bench, handle } = await Bench.busy();
    const stored = new Deferred<'injected'>();

    handle.submit = () => stored.promise;
    await bench.prompt();
    void bench.open(EXISTING);
    await bench.settle();
    expect(bench.runtime.handles).toHaveLength(1);

    stored.resolve('injected');
    await bench.settle();
    expect(bench.runtime.handles).toHaveLength(2);
  });

  test('again answers the old prompt only once the old session is gone', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    const destruction = new Deferred();

    bench.runtime.beforeOpen = () => (handle.end(), destruction.promise);
    const opening = bench.open(EXISTING);
    await bench.settle();
    expect(prompt.isSettled).toBe(false);

    destruction.resolve();
    await opening;
    expect(prompt.value).toBe('cancelled');
  });

  test('again just after a cancel answers in time, without blaming the session', async () => {
    const { bench, prompt, handle } = await Bench.busy();

    await bench.cancel();
    bench.runtime.beforeOpen = () => (handle.end(), new Deferred().promise);
    void bench.open(EXISTING);
    await bench.clock.advance(2000);

    expect([prompt.value, bench.logger.lines]).toEqual(['cancelled', []]);
  });

  test('again, without success, leaves the running turn alone', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    bench.runtime.beforeOpen = () => Promise.reject(new Failure('invalid_input', 'Bad folder.'));

    await expect(bench.open(EXISTING)).rejects.toThrow('Bad folder.');
    handle.settle();
    await bench.settle();

    expect(prompt.value).toBe('end_turn');
  });
});

describe('requests for one session', () => {
  test('take effect in the order received', async () => {
    const bench = new Bench();
    const { connection } = bench;

    await Promise.all([
      bench.open(EXISTING),
      connection.close(SESSION),
      bench.open(EXISTING),
      connection.configure(SESSION, 'mode', 'plan'),
      bench.prompt(),
      connection.delete(SESSION),
    ]);

    expect(bench.runtime.calls).toEqual([
      ...['open', 'ready', 'close', 'open', 'ready'],
      ...['configure mode', 'submit', 'close', 'delete'],
    ]);
  });

  test("do not wait for another session's", async () => {
    const bench = await Bench.idle();
    bench.runtime.beforeOpen = () => new Promise(() => {});

    void bench.open({ kind: 'existing', sessionId: 'slow' });
    await bench.prompt();

    expect(bench.handle.submissions).toHaveLength(1);
  });
});

describe('close', () => {
  test('ends the cards and answers the prompt before it succeeds', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    handle.emit({ type: 'tool_called', card: CARD });
    await bench.settle();

    await bench.connection.close(SESSION);

    expect(prompt.value).toBe('cancelled');
    expect(bench.sink.updates.at(-1)).toMatchObject({ status: 'interrupted' });
    expect(bench.runtime.calls).not.toContain('detach');
    expect(bench.clock.pendingTimers).toBe(0);
    expect((await bench.prompt()).error).toMatchObject({
      code: 'unknown_session',
      message: expect.stringContaining('is not open. Load it'),
    });
  });

  test('of a fork that overtakes its response does not wait for what is held back', async () => {
    const bench = new Bench();
    const context = { used: 1, window: 2 };

    bench.runtime.store({ type: 'usage_reported', model: 'a/b', context });

    const announced = new Deferred().promise;
    const { sessionId } = await bench.open({ kind: 'fork', sessionId: 'source' }, { announced });
    const closing = watch(bench.connection.close(sessionId));
    await bench.settle();

    expect([closing.isSettled, bench.sink.updates]).toEqual([true, []]);
  });

  test('of an unknown session succeeds', async () => {
    await expect(new Bench().connection.close('nothing')).resolves.toBeUndefined();
  });
});

test('a session that ends by itself says which prompts it has kept', async () => {
  const { bench, prompt, handle } = await Bench.busy();
  const waiting = await bench.prompt();

  handle.end();
  await bench.settle();

  expect(prompt.error).toMatchObject({ code: 'session_ended', data: undefined });
  expect(waiting.error).toMatchObject({ code: 'session_ended', data: { kept: true } });
});

describe('losing the connection', () => {
  test('detaches every session, and stops or discards nothing', async () => {
    const { bench, prompt } = await Bench.busy();
    await bench.open();
    await bench.settle();
    bench.runtime.calls.length = 0;

    await bench.connection.disconnect();
    await bench.settle();

    expect(bench.runtime.calls).toEqual(['detach', 'detach']);
    expect(prompt.error).toMatchObject({ code: 'session_ended' });
  });

  test('calls off an opening, and those behind it', async () => {
    const bench = new Bench();
    bench.runtime.beforeOpen = (signal) => abortable(new Promise(() => {}), signal);
    const loads = [watch(bench.open(EXISTING)), watch(bench.open(EXISTING))];
    await bench.settle();

    await bench.connection.disconnect();
    await bench.settle();

    expect(loads).toMatchObject([
      { error: { code: 'cancelled' } },
      { error: { code: 'cancelled' } },
    ]);
    expect(bench.runtime.calls).toEqual(['open']);
  });

  test('detaches a session that opens just afterwards', async () => {
    const bench = new Bench();
    const opening = new Deferred();
    bench.runtime.beforeOpen = () => opening.promise;
    watch(bench.open());

    const disconnected = bench.connection.disconnect();
    opening.resolve();
    await disconnected;

    expect(bench.runtime.calls).toEqual(['open', 'detach']);
  });
});

describe("a subagent's session", () => {
  const started = {
    type: 'subagent_started',
    agentId: 'agent_1',
    name: 'scout',
    task: 'Look',
    callId: CARD.callId,
    background: true,
  } as const;

  test('can be cancelled, which spares its parent', async () => {
    const { bench, handle } = await Bench.busy();
    handle.emit({ type: 'tool_called', card: CARD }, started);
    await bench.settle();

    await bench.cancel('agent_1');

    expect([bench.runtime.calls.at(-1), handle.stops]).toEqual(['stopSubagent agent_1', []]);
  });

  test('refuses every request, also when it was only replayed', async () => {
    const bench = new Bench();
    const { connection } = bench;
    bench.runtime.store({ type: 'tool_called', card: CARD }, started);
    await bench.open(EXISTING, { replay: true });

    const requests = await Promise.allSettled([
      connection.prompt('agent_1', [], new AbortController().signal),
      connection.configure('agent_1', 'mode', 'plan'),
      connection.setTitle('agent_1', 'Mine'),
      connection.close('agent_1'),
      connection.delete('agent_1'),
      bench.open({ kind: 'fork', sessionId: 'agent_1' }),
    ]);

    expect(requests).toMatchObject(Array(6).fill({ reason: { code: 'invalid_input' } }));
  });
});
