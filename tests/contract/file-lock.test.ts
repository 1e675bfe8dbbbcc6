import { describe, expect, test } from '@jest/globals';
import { FileLocks } from '../../src/adapters/local/files/file-locks.js';
import { SystemClock } from '../../src/adapters/local/system-clock.js';
import { MemoryFileLocks } from '../../src/adapters/memory/memory-file-locks.js';
import { Deferred } from '../../src/domain/base/async.js';
import { scratchFolders } from '../support/scratch-folder.js';

const newFolder = scratchFolders();
const { signal } = new AbortController();
const clock = new SystemClock();

describe.each([
  ['memory', () => new MemoryFileLocks()],
  ['the kernel', () => new FileLocks(newFolder(), clock)],
])('file locks in %s', (_name, open) => {
  test('let one holder in at a time, also after one has failed', async () => {
    const locks = open();
    const steps: string[] = [];

    const work = async () => {
      steps.push('in');
      await clock.yield();
      steps.push('out');
      throw new Error('Failed.');
    };

    await Promise.allSettled([1, 2, 3, 4].map(() => locks.hold('/a', signal, work)));

    expect(steps.join()).toBe('in,out,in,out,in,out,in,out');
  });

  test('hold up no other file, and no waiter that is cancelled', async () => {
    const locks = open();
    const [entered, leave] = [new Deferred(), new Deferred()];
    const holder = locks.hold('/a', signal, () => (entered.resolve(), leave.promise));
    await entered.promise;

    const waiter = new AbortController();
    const waiting = locks.hold('/a', waiter.signal, async () => 'in');
    expect(await locks.hold('/b', signal, async () => 'in')).toBe('in');

    waiter.abort();
    await expect(waiting).rejects.toMatchObject({ code: 'cancelled' });

    leave.resolve();
    await holder;
  });
});
