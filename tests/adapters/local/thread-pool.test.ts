import { expect, test } from '@jest/globals';
import { ThreadPool } from '../../../src/adapters/local/thread-pool.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { Deferred } from '../../../src/domain/base/async.js';

/** A pool of four threads, and a disk that answers only once it is back. */
function hungDisk() {
  const clock = new FakeClock();
  const pool = new ThreadPool(clock, 4);
  const back = new Deferred();
  const begun: string[] = [];

  const call = (path: string) =>
    pool
      .run(path, async () => {
        begun.push(path);
        await back.promise;

        return 'answer';
      })
      .catch((error) => error.message);

  return { clock, pool, back, begun, call };
}

test('a call that hangs fails with its cause, and works once the disk is back', async () => {
  const { clock, back, call } = hungDisk();
  const first = call('/mount/a');

  await clock.advance(30_000);
  expect(await first).toMatch(/not answered for 30 s about \/mount\/a/);

  back.resolve();
  expect(await call('/mount/a')).toBe('answer');
});

test('a path keeps one thread however often it is tried', async () => {
  const { pool, begun, call } = hungDisk();

  for (let tries = 0; tries < 10; tries += 1) void call('/mount/a');

  expect(await pool.run('/sound', async () => 'answer')).toBe('answer');
  expect(begun).toEqual(['/mount/a']);
});

test('however many paths hang, a thread is left for the logs', async () => {
  const { clock, back, begun, call } = hungDisk();
  const calls = ['/a', '/b', '/c', '/d', '/e'].map(call);

  await clock.advance(1000);
  expect(begun).toEqual(['/a', '/b', '/c']);

  back.resolve();
  expect(await Promise.all(calls)).toEqual(Array(5).fill('answer'));
});

test('a call that failed while it waited is not made once the disk is back', async () => {
  const { clock, back, begun, call } = hungDisk();
  const calls = [call('/mount/a'), call('/mount/a')];

  await clock.advance(30_000);
  await Promise.all(calls);
  back.resolve();
  await clock.settle();

  expect(begun).toEqual(['/mount/a']);
});
