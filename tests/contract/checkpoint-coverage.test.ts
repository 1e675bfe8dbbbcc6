import { join, relative } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { MemoryTree } from '../../src/adapters/memory/memory-tree.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { isSecretFile } from '../../src/domain/permissions/secrets.js';
import type { Doomed } from '../../src/ports/checkpoints.js';
import { type Machine, SECRET, useProject, watch } from '../support/checkpoint-project.js';
import { MemoryCheckpoints } from '../support/memory-checkpoints.js';

const project = useProject();

function inMemory(): Machine {
  const tree = new MemoryTree().addFolder('/work');
  const checkpoints = new MemoryCheckpoints(tree, DEFAULT_LIMITS);

  return {
    root: '/work',
    write: (name, content) => tree.addFile(`/work/${name}`, content),
    remove: (name) => tree.remove(`/work/${name}`),
    open: () => checkpoints.of('one'),
  };
}

async function lost(
  on: Machine,
  name: string,
  more?: Partial<Doomed>,
  signal = new AbortController().signal,
) {
  const holdsSecret = (text: string) => text.includes(SECRET);
  const scope = { roots: [on.root], isPrivate: isSecretFile, holdsSecret };
  const gap = await on
    .open()
    .firstUncovered(scope, [{ path: join(on.root, name), ...more }], signal);

  return gap && relative(on.root, gap.path);
}

async function expectAgreement(on: Machine, covered: string[], uncovered: string[]) {
  for (const name of covered) expect(await lost(on, name)).toBeUndefined();
  for (const name of uncovered) expect(await lost(on, name)).toBe(name);

  const { changes } = await watch(on, () => [...covered, ...uncovered].map((it) => on.remove(it)));

  expect(Object.keys(changes).sort()).toEqual(covered.sort());
}

describe.each([
  ['in memory', inMemory],
  ['with Git', () => project],
])('what a checkpoint covers, %s', (_name, machine) => {
  test('is what it then keeps', async () => {
    const on = machine();

    on.write('src/é', 'a');
    on.write('app/.env', 'a');
    on.write('token', SECRET);
    on.write('big', Buffer.alloc(DEFAULT_LIMITS.checkpointFileBytes + 1));

    expect(await lost(on, 'absent/x')).toBeUndefined();
    expect(await lost(on, 'app')).toBe('app/.env');
    expect(await lost(on, '.', { only: (path) => path.endsWith('é') })).toBeUndefined();
    await expectAgreement(on, ['src/é'], ['app/.env', 'token', 'big']);
  });

  test('is not told once aborted', async () => {
    await expect(lost(machine(), '.', {}, AbortSignal.abort())).rejects.toBeDefined();
  });
});

describe('what a checkpoint covers in a repository', () => {
  test('is neither what Git ignores nor the repository, whether files are copied or not', async () => {
    for (let at = 0; at < 501; at++) project.write(`many/${at}`, 'a');
    for (const name of ['data/a', 'inner/a', 'tracked']) project.write(name, 'a');
    project.write('token', SECRET);
    project.write('.gitignore', 'data\n');
    project.sh(
      'git init -q; git add many token tracked; git commit -qm a; git -C inner init -q; ln -s data link',
    );

    expect(await lost(project, 'many')).toBeUndefined();
    expect(await lost(project, 'inner')).toMatch(/^inner\/\.git\//);
    expect(await lost(project, 'data', { states: ['untracked', 'changed'] })).toBeUndefined();
    expect(await lost(project, '.', { states: ['ignored'] })).toBe('data/a');
    await expectAgreement(project, ['tracked', 'inner/a', 'link'], ['data/a', 'token']);
  });

  test('is told without hiding what a running command has changed', async () => {
    project.write('a', 'old');

    const { changes } = await watch(project, async () => {
      project.write('a', 'newer');
      await lost(project, 'a');
    });

    expect(changes).toEqual({ a: ['old', 'newer'] });
  });

  test('is nothing without Git', async () => {
    project.options = { environment: { PATH: project.folder } };
    project.write('a', 'a');

    expect(await lost(project, 'a')).toBe('a');
  });
});
