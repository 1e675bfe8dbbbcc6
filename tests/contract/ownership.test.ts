import { describe, expect, test } from '@jest/globals';
import type { RecordLog, RecordStorePort } from '../../src/adapters/library/ports.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemorySessionStore } from '../../src/adapters/memory/memory-session-store.js';
import { Deferred } from '../../src/domain/base/async.js';
import { ownershipContract, type OwnershipSubject } from '../../src/testing/ownership.js';

/** The store in memory, behind a link. `flaw` changes each log that it gives. */
function subject(flaw = (log: RecordLog) => log): OwnershipSubject {
  const clock = new FakeClock();
  const memory = new MemorySessionStore(clock);
  const other: RecordStorePort = memory;
  let before: Promise<void> | undefined;
  let losesAnswer = false;

  const linked = (log: RecordLog): RecordLog =>
    flaw({
      ...log,
      async append(records, options) {
        await before;
        await log.append(records, options);
        if (!losesAnswer) return;

        losesAnswer = false;
        throw new Error('read ECONNRESET');
      },
    });

  return {
    other,
    store: {
      create: async (id, records) => linked(await other.create(id, records)),
      open: (id, waitMs, signal) => other.open(id, waitMs, signal),
      read: (id) => other.read(id),
      list: (query, pageSize) => other.list(query, pageSize),
      delete: (id, waitMs) => other.delete(id, waitMs),
    },
    tick: () => clock.advance(100),
    lapse: (id) => memory.lapse(id),
    loseAnswer: () => void (losesAnswer = true),
    hang() {
      const gate = new Deferred();
      before = gate.promise;

      return () => gate.resolve();
    },
  };
}

describe('the ownership of sessions in memory', () => {
  test.each(ownershipContract)('$name', ({ run }) => run(subject()));
});

test.each<[string, (log: RecordLog) => RecordLog]>([
  ['never tells a former owner', (log) => ({ ...log, lost: new AbortController().signal })],
  [
    'acknowledges what it fenced',
    (log) => ({ ...log, append: (...args) => log.append(...args).catch(() => undefined) }),
  ],
])('a store that %s fails the suite', async (_, flaw) => {
  const results = await Promise.allSettled(ownershipContract.map(({ run }) => run(subject(flaw))));

  expect(results.map(({ status }) => status)).toContain('rejected');
});
