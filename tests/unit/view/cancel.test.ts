import { describe, expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import { Bench, CANCELLED, CARD, EXISTING, link, text } from './bench.js';

describe('cancel', () => {
  test('stops the running turn by its id, and answers once its cards have ended', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    handle.emit({ type: 'tool_called', card: CARD });

    await bench.cancel();
    expect(handle.stops).toEqual([{ turnId: 'turn_1', inputIds: [handle.submissions[0].inputId] }]);
    expect(prompt.isSettled).toBe(false);

    handle.settle(CANCELLED);
    await bench.settle();
    expect(prompt.value).toBe('cancelled');
    expect(bench.sink.updates.at(-1)).toMatchObject({ status: 'interrupted' });
    expect(bench.clock.pendingTimers).toBeLessThanOrEqual(1);
  });

  test('stops a turn that no prompt of this editor started', async () => {
    const bench = await Bench.idle();
    bench.handle.turnId = 'theirs';

    await bench.cancel();

    expect(bench.handle.stops).toEqual([{ turnId: 'theirs', inputIds: [] }]);
  });

  test('answers cancelled whatever the session reports', async () => {
    const { bench, prompt, handle } = await Bench.busy();

    await bench.cancel();
    handle.settle({ failure: { code: 'storage', message: 'Disk full.', retryable: false } });
    await bench.settle();

    expect(prompt.value).toBe('cancelled');
  });

  test('answers cancelled when the editor has stopped reading', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    bench.sink.pause();
    handle.say('Unread');

    await bench.cancel();
    await bench.clock.advance(30_000);

    expect(prompt.value).toBe('cancelled');
  });

  test('loses no text that a slow editor has yet to read', async () => {
    const { bench, prompt, handle } = await Bench.busy({ limits: { updateQueueItems: 2 } });
    bench.sink.pause();
    for (const digit of '123456') handle.say(digit, `message_${digit}`);

    await bench.cancel();
    handle.settle(CANCELLED);
    await bench.clock.advance(10_000);
    bench.sink.resume();
    await bench.settle();

    expect([bench.sink.text(), prompt.value]).toEqual(['123456', 'cancelled']);
  });

  test.each([
    ['hangs', () => new Promise<void>(() => {})],
    ['fails', () => Promise.reject(new Error('no answer'))],
  ])('ends the cards itself if the stop %s, and shows no more of the turn', async (_, stop) => {
    const { bench, prompt, handle } = await Bench.busy();
    handle.stop = stop;
    handle.emit({ type: 'tool_called', card: CARD });

    await bench.cancel();
    await bench.clock.advance(2000);
    expect(prompt.value).toBe('cancelled');
    expect(bench.sink.updates.at(-1)).toMatchObject({ status: 'interrupted' });

    handle.say('Late');
    await bench.prompt();
    handle.startTurn('turn_2');
    handle.say('Next', 'message_2');
    await bench.settle();
    expect(bench.sink.text()).toBe('Next');
  });

  test('during an upload starts no turn', async () => {
    const bench = await Bench.idle();
    const upload = new Deferred<string>();
    bench.handle.upload = () => upload.promise;
    const prompt = await bench.prompt([link('a.txt')]);

    await bench.cancel();
    expect(prompt.value).toBe('cancelled');

    upload.resolve('artifact_1');
    await bench.settle();
    expect([bench.handle.submissions.length, bench.handle.stops.length]).toEqual([0, 1]);
  });

  test('reaches a prompt that waits behind a load', async () => {
    const bench = new Bench();
    const opening = new Deferred();
    bench.runtime.beforeOpen = () => opening.promise;
    void bench.open(EXISTING);
    const prompt = await bench.prompt();

    await bench.cancel();
    expect(prompt.value).toBe('cancelled');

    opening.resolve();
    await bench.settle();
    expect(bench.handle.submissions).toEqual([]);
  });

  test('spares a later prompt', async () => {
    const { bench, prompt, handle } = await Bench.busy();

    bench.connection.cancel('session_1');
    const next = await bench.prompt();
    handle.settle(CANCELLED, 0);
    handle.startTurn('turn_2');
    handle.settle();
    await bench.settle();
    await bench.settle();

    expect(bench.runtime.calls.slice(-2)).toEqual(['stop', 'submit']);
    expect([prompt.value, next.value]).toEqual(['cancelled', 'end_turn']);
  });

  test('of one request stops that prompt alone', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    const request = new AbortController();
    const aside = await bench.prompt([text('/btw why?')], request.signal);
    const { inputId } = handle.submissions[1];

    request.abort();
    handle.emit({ type: 'input_settled', inputId, outcome: CANCELLED });
    await bench.settle();

    expect(handle.stops).toEqual([{ turnId: undefined, inputIds: [inputId] }]);
    expect([aside.value, prompt.isSettled]).toEqual(['cancelled', false]);
  });
});
