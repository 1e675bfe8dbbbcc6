import { describe, expect, test } from '@jest/globals';
import { FileOutputStore } from '../../src/adapters/local/store/file-output-store.js';
import { resolvePath } from '../../src/domain/workspace/paths.js';
import { MemoryOutputStore } from '../support/memory-output-store.js';
import { useTrial } from '../support/trial.js';

const trial = useTrial();

describe.each([
  ['in memory', () => new MemoryOutputStore()],
  ['in files', () => new FileOutputStore(trial.home)],
])('output %s', (_name, open) => {
  const setUp = () => {
    const store = open();
    const path = (session: string) => resolvePath(store.folderOf(session), 'a.txt');

    return { store, path, list: (session: string) => store.list(store.folderOf(session)) };
  };

  test('is appended to, and is measured and read in bytes', async () => {
    const { store, path, list } = setUp();
    expect(await list('one')).toEqual([]);

    await Promise.all(['€ ', 'and', ' more'].map((text) => store.append(path('one'), text)));

    expect(await list('one')).toMatchObject([{ name: 'a.txt', bytes: 12 }]);
    expect(await store.read(path('one'), 4, 3)).toBe('and');
  });

  test('outlasts its first path under a second, and can be removed twice', async () => {
    const { store, path, list } = setUp();

    await store.append(path('one'), 'text');
    await store.link(path('one'), path('two'));
    await store.remove(path('one'));
    await store.remove(path('one'));

    expect([await list('one'), await store.read(path('two'), 0, 4)]).toEqual([[], 'text']);
  });
});
