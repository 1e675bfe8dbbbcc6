import { expect, test } from '@jest/globals';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { FaultyStore } from '../../support/faulty-store.js';

const event = (seq: number) => ({ type: 'context_cleared', seq, at: 0 }) as const;
const { signal } = new AbortController();

test('a crash frees the lock, and the dead log can neither write nor unlock', async () => {
  const store = new FaultyStore(new FakeClock());
  const dead = await store.create('a', [event(1)]);
  store.crash();
  await store.open('a', 0, signal);

  await expect(dead.append([event(2)], { sync: true })).rejects.toMatchObject({ code: 'storage' });
  await dead.close();
  expect(store.locked).toEqual(['a']);
});

test('an injected failure stores nothing, once', async () => {
  const store = new FaultyStore(new FakeClock());
  const log = await store.create('a', []);
  store.failNext('append');

  await expect(log.append([event(1)], { sync: true })).rejects.toThrow(/disk is full/);
  await log.append([event(2)], { sync: true });
  await log.append([event(3)], { sync: false });

  expect((await store.read('a')).events).toEqual([event(2), event(3)]);
  expect(store.synced('a')).toEqual([event(2)]);
});

test('a second owner is refused only after the whole wait', async () => {
  const clock = new FakeClock();
  const store = new FaultyStore(clock);
  await store.create('a', []);

  let code;
  store.open('a', 2000, signal).catch((error) => (code = error.code));
  await clock.advance(1999);
  expect(code).toBeUndefined();

  await clock.advance(1);
  expect(code).toBe('session_locked');
});
