import { expect, test } from '@jest/globals';
import { QuickCalls } from '../../../src/adapters/local/quick-calls.js';

function disk() {
  let now = 0;
  const calls = new QuickCalls(() => now);

  /** Makes a call that takes this long, and resolves to where it was made. */
  return (ms: number, fails = false) => {
    const work = (where: string) => {
      now += ms;
      if (fails) throw new Error(where);

      return where;
    };

    return calls.run(
      () => work('directly'),
      async () => work('pool'),
    );
  };
}

test('calls go to the thread pool after a slow one, until one is quick again', async () => {
  const call = disk();
  const places = [];

  for (const ms of [0, 3, 4, 50, 1, 0]) places.push(await call(ms));

  expect(places).toEqual(['directly', 'directly', 'directly', 'pool', 'pool', 'directly']);
});

test('a call that fails rejects, and its time counts', async () => {
  const call = disk();

  await expect(call(50, true)).rejects.toThrow('directly');
  await expect(call(50, true)).rejects.toThrow('pool');
});
