import { expect, test } from '@jest/globals';
import { OwnStores } from '../../src/adapters/library/own-stores.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemorySessionStore } from '../../src/adapters/memory/memory-session-store.js';
import { created } from '../../src/testing/session-store.js';

test('only the latest sessions are remembered, and an older one does not pass for deleted', async () => {
  const [instance, own] = [1, 2].map(() => new MemorySessionStore(new FakeClock()));
  const stores = new OwnStores(1);
  const watched = stores.watch(own, own);

  await instance.create('shared', [created()]);
  await watched.create('old', [created()]);
  await stores.refuseForgotten('unknown', instance);
  await watched.create('new', [created()]);

  expect([stores.storeOf('old'), stores.storeOf('new') === own]).toEqual([undefined, true]);
  await expect(stores.refuseForgotten('old', instance)).rejects.toThrow('{ ports: { store } }');
  await stores.refuseForgotten('new', instance);
  await stores.refuseForgotten('shared', instance);
});
