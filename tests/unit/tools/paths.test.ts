import { describe, expect, test } from '@jest/globals';
import { findFilesTool } from '../../../src/domain/tools/find-files.js';
import { searchTool } from '../../../src/domain/tools/search.js';
import { bufferFixture, memoryFixture } from '../../support/file-fixture.js';

/** A project whose user lives in /home/u, and the accesses that were judged in it. */
function project(files: Record<string, string> = {}) {
  const fixture = memoryFixture(files);
  const judged: string[] = [];

  Object.assign(fixture.workspace, { userHome: '/home/u' });
  fixture.tree.addFile('/home/u/notes/a.txt', 'needle\n');
  fixture.permissions.authorize = async (access) =>
    void judged.push(`${access.type} ${access.path}`);

  return Object.assign(fixture, { judged });
}

describe('the home folder', () => {
  test.each(['~', '$HOME', '${HOME}', '%USERPROFILE%', 'file:///home/%75'])(
    'is %s in every tool, and is judged as what it is',
    async (home) => {
      const fixture = project();
      const path = `${home}/notes`;

      const search = await fixture.call(searchTool, { pattern: 'needle', path });
      const found = await fixture.call(findFilesTool, { pattern: '*.txt', path });

      expect([search.content, found.content]).toEqual(
        Array(2).fill(expect.stringContaining('/home/u/notes/a.txt')),
      );
      expect(await fixture.read(`${path}/a.txt`)).toBe('needle\n');
      await fixture.edit(`${path}/a.txt`, 'needle', 'pin');
      expect((await fixture.write(`${home}/b.txt`, 'b')).content).toBe('Wrote /home/u/b.txt.');

      expect(fixture.judged).toEqual([
        'read /home/u/notes',
        'read /home/u/notes',
        'read /home/u/notes/a.txt',
        'edit /home/u/notes/a.txt',
        'edit /home/u/b.txt',
      ]);
    },
  );

  test.each(['~/a', 'file://other/a'])('is not guessed for %s', async (path) => {
    await expect(memoryFixture().write(path, '')).rejects.toThrow(/Give an absolute path/);
  });
});

describe('a name that a shell or a bundler would expand', () => {
  test.each(['@src/new.ts', '@/new.ts', '$PWD/a', '${ROOT}/a', '~bob/a', '%TEMP%/a'])(
    'makes no folder for %s, unless the model insists',
    async (path) => {
      const fixture = project({ 'src/old.ts': '' });

      await expect(fixture.write(path, 'x')).rejects.toThrow(`or ./${path} to make a folder`);
      expect(fixture.content(path)).toBeUndefined();

      await fixture.write(`./${path}`, 'x');
      expect(fixture.content(path)).toBe('x');
    },
  );

  test.each(['@scope/new.ts', '@types/a.d.ts', '$id/a.tsx', 'app/@modal/a.tsx', '~lock'])(
    'is literal in %s',
    async (path) => {
      const fixture = project({ '@scope/old.ts': '', 'scope/new.ts': '' });

      expect((await fixture.write(path, 'x')).content).toBe(`Wrote ${path}.`);
      expect(fixture.content(path)).toBe('x');
    },
  );

  test('is remarked on where no disk says whether the folder exists', async () => {
    const { content } = await bufferFixture({}, {}, { hasDisk: false }).write('@src/a', 'x');

    expect(content).toMatch(/@src was taken as the literal name/);
  });

  test('means the file that the user mentioned', async () => {
    const fixture = project({ 'src/a.ts': 'old' });

    expect((await fixture.edit('@src/a.ts', 'old', 'new')).content).toBe('Edited src/a.ts.');
  });
});

describe('a missing name that looks like another', () => {
  test.each([
    ['at 9\u202fAM.txt', 'at 9 AM.txt'],
    ['a b.txt', 'a\u00a0b.txt'],
    ['a b.txt', 'a\\ b.txt'],
    ['Bob\u2019s/\u201cx\u201d.txt', 'Bob\'s/"x".txt'],
    ['cafe\u0301/plain/a.txt', 'caf\u00e9/plain/a.txt'],
  ])('%j is meant by %j, and judged under its true name', async (real, given) => {
    const fixture = project({ [real]: 'one\n' });

    await expect(fixture.write(given, 'blind')).rejects.toThrow(/not seen/);
    expect(await fixture.read(given)).toMatch(/^one\n/);
    expect((await fixture.edit(given, 'one', 'two')).content).toBe(`Edited ${real}.`);
    expect((await fixture.write(given, 'three')).content).toBe(`Wrote ${real}.`);

    expect([fixture.content(real), fixture.content(given)]).toEqual(['three', undefined]);
    expect(fixture.judged).toEqual([`read /w/${real}`, `edit /w/${real}`, `edit /w/${real}`]);
  });

  test('is asked about once outside the project', async () => {
    const fixture = project();
    fixture.tree.addFile('/home/u/9\u202fAM', 'x');

    await fixture.read('~/9 AM');
    expect(fixture.judged).toEqual(['read /home/u/9\u202fAM']);
  });

  test('puts a new file in the folder that exists', async () => {
    const fixture = project({ 'Bob\u2019s/a': '' });

    expect((await fixture.write("Bob's/d/b", 'x')).content).toBe('Wrote Bob\u2019s/d/b.');
  });

  test('is neither of two, which are named unless a rule hides them', async () => {
    const fixture = project({ 'a\u00a0b': '1', 'a\u202fb': '2', 'a\u2009b': '3' });
    fixture.permissions.hiddenBelow = async () => (path) => path.includes('\u2009');

    await expect(fixture.read('a b')).rejects.toThrow('mean: "a\\u00a0b" or "a\\u202fb".');
    await expect(fixture.write('a b', 'x')).rejects.toThrow(/exact name/);
    expect(await fixture.read('a\u202fb')).toBe('2');
  });

  test('costs a plain name no look at the disk', async () => {
    const fixture = project({ 'd/a.txt': 'x' });
    Object.assign(fixture.workspace.disk!, { kindOf: undefined, list: undefined });

    expect(await fixture.read('d/a.txt')).toBe('x');
  });
});
