import { describe, expect, test } from '@jest/globals';
import { MemoryTree } from '../../src/adapters/memory/memory-tree.js';
import { DEFAULT_LIMITS, MIB } from '../../src/domain/base/limits.js';
import { MemoryCheckpoints } from '../support/memory-checkpoints.js';
import { type Machine, SECRET, useProject, watch } from '../support/checkpoint-project.js';

const project = useProject();

function inMemory(): Machine {
  const tree = new MemoryTree().addFolder('/work');
  const checkpoints = new MemoryCheckpoints(tree, DEFAULT_LIMITS);

  return {
    root: '/work',
    write: (name, content) => tree.addFile(`/work/${name}`, content),
    remove: (name) => tree.remove(`/work/${name}`),
    open: (sessionId = 'one') => checkpoints.of(sessionId),
  };
}

describe.each([
  ['in memory', inMemory],
  ['with Git', () => project],
])('checkpoints %s', (_name, machine) => {
  test('find what was changed, deleted and made, with the bytes of each', async () => {
    const on = machine();

    for (const name of ['changed', 'deleted', 'same']) on.write(name, `${name}\r\n`);

    const found = await watch(on, () => {
      on.write('changed', 'new');
      on.write('same', 'same\r\n');
      on.write('deep/made', '');
      on.remove('deleted');
    });

    expect(found).toEqual({
      changes: {
        changed: ['changed\r\n', 'new'],
        'deep/made': [null, ''],
        deleted: ['deleted\r\n', null],
      },
      uncovered: {},
      gaps: [],
    });
  });

  test('pass over what changed between two of them', async () => {
    const on = machine();

    await watch(on, () => on.write('a', 'first'));
    on.write('a', 'mine');
    on.write('b', 'mine');

    expect((await watch(on, () => on.write('a', 'second'))).changes).toEqual({
      a: ['mine', 'second'],
    });
  });

  test('tell each change once, and none at the paths that are excepted', async () => {
    const on = machine();
    const scope = { roots: [on.root], isPrivate: () => false, holdsSecret: () => false };
    const checkpoint = await on.open().take(scope, new AbortController().signal);

    on.write('edited', 'x');
    on.write('other', 'x');

    const { changes } = await checkpoint.advance([`${on.root}/edited`]);

    expect(changes.map(({ path }) => path)).toEqual([`${on.root}/other`]);
    expect((await checkpoint.advance([])).changes).toEqual([]);
  });

  test("leave out what another session's edit or command changes meanwhile", async () => {
    const on = machine();

    const { changes } = await watch(on, async () => {
      await on.open('two').noteEdit([`${on.root}/edited`]);
      on.write('edited', 'x');
      await watch(on, () => on.write('theirs', 'x'), { sessionId: 'two' });
      on.write('own', 'x');
    });

    expect(Object.keys(changes)).toEqual(['own']);
  });

  test('name a large or secret file only if it changed', async () => {
    const on = machine();
    const files = { large: 'x'.repeat(10 * MIB + 1), '.env': 'a', 'token.js': SECRET };

    for (const [name, content] of Object.entries(files)) on.write(name, content);
    on.write('edge', 'x'.repeat(10 * MIB));

    expect((await watch(on, () => on.write('a', 'x'))).uncovered).toEqual({});

    const found = await watch(on, () => {
      for (const name of [...Object.keys(files), 'edge']) on.write(name, 'new');
    });

    expect(Object.keys(found.changes)).toEqual(['edge']);
    expect(found.uncovered).toEqual({
      large: 'it is over 10 MiB',
      '.env': 'it is a secret or hidden file',
      'token.js': 'it holds a secret',
    });
  });

  test('give equal contents equal ids, and share them with a fork only', async () => {
    const on = machine();
    const { signal } = new AbortController();
    const scope = { roots: [on.root], isPrivate: () => false, holdsSecret: () => false };
    const checkpoint = await on.open().take(scope, signal);

    on.write('a', 'twin');
    on.write('b', 'twin');

    const [a, b] = (await checkpoint.advance([])).changes.map(({ after }) => after!);
    await on.open('fork').inherit('one');

    expect(a).toEqual(b);
    expect(String(await on.open('fork').contentOf(a!, signal))).toBe('twin');
    expect(await on.open('other').contentOf(a!, signal)).toBeUndefined();
  });

  test('are not taken after an abort', async () => {
    const on = machine();
    const scope = { roots: [on.root], isPrivate: () => false, holdsSecret: () => false };

    await expect(on.open().take(scope, AbortSignal.abort())).rejects.toBeDefined();
  });
});
