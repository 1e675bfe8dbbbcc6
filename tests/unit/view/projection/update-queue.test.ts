import { expect, test } from '@jest/globals';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import { DEFAULT_LIMITS, type Limits } from '../../../../src/domain/base/limits.js';
import { UpdateQueue } from '../../../../src/domain/view/projection/update-queue.js';
import type { Update } from '../../../../src/ports/update-sink.js';
import { MemoryUpdateSink } from '../../../support/memory-update-sink.js';

const chunk = (text: string, messageId = 'm1'): Update => ({
  type: 'chunk',
  role: 'agent',
  messageId,
  text,
});
const title = (text: string): Update => ({ type: 'title', title: text });

function stalled(limits: Partial<Limits> = {}) {
  const sink = new MemoryUpdateSink();
  const clock = new FakeClock();
  const failures: string[] = [];
  const queue = new UpdateQueue({
    sink,
    clock,
    limits: { ...DEFAULT_LIMITS, ...limits },
    onFailure: ({ code }) => failures.push(code),
  });

  const isPending = async (work: Promise<void>) =>
    (await Promise.race([work, clock.settle().then(() => 'pending')])) === 'pending';

  sink.pause();

  return { sink, clock, failures, queue, isPending };
}

test('the first chunk goes at once, and those of one message merge while they wait', async () => {
  const { queue, sink } = stalled();
  await queue.put([chunk('a')]);
  await queue.put([chunk('b'), chunk('c'), chunk('x', 'm2'), title('t'), chunk('y', 'm2')]);
  sink.resume();
  await queue.flush();

  expect(sink.updates).toEqual([
    chunk('a'),
    chunk('bc'),
    chunk('x', 'm2'),
    title('t'),
    chunk('y', 'm2'),
  ]);
});

test.each([
  ['items', { updateQueueItems: 2 }],
  ['bytes', { updateQueueBytes: 1000 }],
])('producers wait in order when its %s are used up', async (_, limits) => {
  const { queue, sink, isPending } = stalled(limits);
  const updates = ['a', 'b', 'c', 'd', 'e'].map((letter) => title(letter.repeat(300)));

  expect(await isPending(queue.put(updates))).toBe(true);
  expect(await isPending(queue.put([title('last')]))).toBe(true);

  sink.resume();
  await queue.flush();
  expect(sink.updates).toEqual([...updates, title('last')]);
});

test('a stream waits as soon as its merged chunk is full, and loses nothing', async () => {
  const { queue, sink, isPending } = stalled({ updateTextCharacters: 4 });

  await queue.put([chunk('a')]);
  expect(await isPending(queue.put(['bc', 'de'].map((text) => chunk(text))))).toBe(false);
  expect(await isPending(queue.put([chunk('fghi'), chunk('j')]))).toBe(true);

  sink.resume();
  await queue.flush();
  expect(sink.updates).toEqual(['a', 'bcde', 'fghi', 'j'].map((text) => chunk(text)));
});

test('small updates that wait share a write, and a large one has its own', async () => {
  const writes: number[] = [];
  const queue = new UpdateQueue({
    sink: { send: async (updates) => void writes.push(updates.length) },
    clock: new FakeClock(),
    limits: DEFAULT_LIMITS,
    onFailure: () => undefined,
  });

  await queue.put(['a', 'b', 'c', 'x'.repeat(40_000), 'd', 'e'].map(title));
  await queue.flush();

  expect(writes).toEqual([3, 1, 2]);
});

test('producers that do not wait overflow it', async () => {
  const { queue, failures } = stalled({ updateQueueItems: 2 });
  await Promise.allSettled(Array.from({ length: 10 }, () => queue.put([title('t')])));

  expect(failures).toEqual(['update_overflow']);
  await expect(queue.flush()).rejects.toMatchObject({ code: 'update_overflow' });
});

test('each write has 30 s of its own', async () => {
  const { queue, sink, clock, failures } = stalled();
  await queue.put([title('a')]);
  await queue.put([title('b')]);
  await clock.advance(20_000);
  sink.resume();
  sink.pause();
  await clock.advance(29_999);
  expect(failures).toEqual([]);

  const flushed = queue.flush().catch(({ code }) => code);
  await clock.advance(1);
  expect([await flushed, failures]).toEqual(['update_timeout', ['update_timeout']]);
});

test('a lost editor fails the flush and all that follows, and is reported once', async () => {
  const { queue, sink, failures } = stalled();
  await queue.put([title('a'), title('b')]);
  sink.lose();

  await expect(queue.flush()).rejects.toMatchObject({ code: 'update_delivery_failed' });
  await expect(queue.put([title('c')])).rejects.toThrow('Load the session again');
  expect(failures).toHaveLength(1);
});

test('nothing goes out while it is held', async () => {
  const { queue, sink, clock, isPending } = stalled();
  sink.resume();
  queue.hold();
  await queue.put([title('a')]);
  await clock.advance(60_000);
  expect(await isPending(queue.flush())).toBe(true);

  queue.release();
  await queue.flush();
  expect(sink.updates).toEqual([title('a')]);
  expect(clock.pendingTimers).toBe(0);
});

test('closing drops what waits, leaves no timer and is no failure', async () => {
  const { queue, sink, clock, failures } = stalled();
  await queue.put([title('on its way')]);
  await queue.put([title('waiting')]);
  queue.close();
  sink.resume();
  await clock.settle();

  expect([sink.updates, failures, clock.pendingTimers]).toEqual([[title('on its way')], [], 0]);
});
