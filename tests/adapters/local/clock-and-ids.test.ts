import { expect, test } from '@jest/globals';
import { RandomIds } from '../../../src/adapters/local/random-ids.js';
import { SystemClock } from '../../../src/adapters/local/system-clock.js';

test('ids are plain, short enough for any provider and never the same', () => {
  const ids = Array.from({ length: 5000 }, () => new RandomIds().next('call'));

  expect(new Set(ids).size).toBe(ids.length);
  expect(ids.filter((id) => !/^call_[a-z0-9]{18,20}$/.test(id))).toEqual([]);
});

test('neither a timer that was called off nor a very long one fires', async () => {
  const clock = new SystemClock();
  const fired: string[] = [];

  clock.schedule(0, () => fired.push('called off'))();
  const callOff = clock.schedule(2 ** 40, () => fired.push('long'));
  await new Promise<void>((resolve) => clock.schedule(5, resolve));
  callOff();

  expect(fired).toEqual([]);
});
