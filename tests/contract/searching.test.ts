import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { findFilesTool } from '../../src/domain/tools/find-files.js';
import { searchTool } from '../../src/domain/tools/search.js';
import { PROVIDER_KEY } from '../support/call-tool.js';
import { memoryFixture } from '../support/file-fixture.js';
import { diskFixtures } from '../support/local-files.js';
import { scratchFolders } from '../support/scratch-folder.js';

const newDisk = diskFixtures(scratchFolders());

function onDisk(files: Record<string, string>) {
  const fixture = newDisk({});

  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(fixture.path(name)), { recursive: true });
    writeFileSync(fixture.path(name), text);
  }

  return fixture;
}

const IGNORING = {
  '.gitignore': 'tools/*.py\nnode_modules\ndist\n*.log\n',
  '.git/config': 'pin',
  'src/a.ts': 'pin',
  'src/b.log': 'pin deep',
  'tools/.gitkeep': '',
  'tools/c.py': 'pin',
  'node_modules/p/d.js': 'pin',
  'node_modules/p/dist/e.js': 'pin',
};

const LEFT_OUT = '\n\n[Ignored files were left out. Set include_ignored to look in them.]';

const NONE_FITS =
  '\n\n[No file fits the glob, and symlinks are not followed. Write one such as *.{ts,js} or src/**.]';

describe.each([
  ['memory', memoryFixture],
  ['the local disk', onDisk],
])('searching %s', (_name, open) => {
  const search = async (files: Record<string, string>, input: object) =>
    (await open(files).call(searchTool, input)).content;

  test('gives context under one heading a file', async () => {
    const files = { a: '1\nx\n3\n4\n5\nx\nx\n', b: 'x\r\n7:7:\r\n' };

    expect(await search(files, { pattern: 'x', context: 1 })).toBe(
      'a\n1-1\n2:x\n3-3\n--\n5-5\n6:x\n7:x\n\nb\n1:x\n2-7:7:',
    );
    expect(await search(files, { pattern: 'x', context: 1, files_only: true })).toBe('a\nb');
  });

  test('names a single file once', async () => {
    expect(await search({ a: 'x\n-\nx\n' }, { pattern: 'x', path: 'a' })).toBe('a\n1:x\n3:x');
  });

  test('takes a pattern literally if told to, and suggests that', async () => {
    const files = { a: 'f(a[0]) {$.*+?^|\\-}' };

    expect(await search(files, { pattern: files.a, literal: true })).toBe(`a:1:${files.a}`);
    expect(await search(files, { pattern: 'a[0]' })).toMatch(/^No matches[^]*set literal/);
    expect(await search(files, { pattern: 'f\\|g' })).toMatch(/For alternatives, write \|/);
    await expect(search(files, { pattern: 'f(' })).rejects.toThrow(/^.*not valid.*\n.*set literal/);
  });

  test.each(['a', 'é', '語', '😀'])('shows the match in a long line of %s', async (filler) => {
    const side = filler.repeat(500_000);
    const shown = await search({ a: `${side}pin${side}\n${side}` }, { pattern: 'pin', context: 1 });

    expect(shown).toMatch(
      new RegExp(
        `^a\n1:…${filler}{50,100}pin${filler}{140,300}…\n2-${filler}{200,400}…\n\n.*may hold more.*$`,
        'u',
      ),
    );
  });

  test('shows no part of a secret at either cut', async () => {
    const line = `${'-'.repeat(5000)}${PROVIDER_KEY}${'-'.repeat(95)}pin${'-'.repeat(292)}${PROVIDER_KEY}-`;

    expect(await search({ a: line }, { pattern: 'pin' })).toMatch(
      /^a:1:…\[redacted]-+pin-+\[redacted]…\n\n.*$/,
    );
  });

  test('says if a named file is not UTF-8', async () => {
    expect(await search({ a: 'p\0i\0n\0' }, { pattern: 'pin', path: 'a' })).toMatch(
      /which it is not/,
    );
  });

  test.each([undefined, 'a'])('of %s names a binary file that matches', async (path) => {
    expect(await search({ a: '\0pin\n', b: '\0' }, { pattern: 'pin', path })).toMatch(
      /^No lines to show.\n\n\[Matches in binary data are not shown: a\. /,
    );
  });

  test.each([
    [{}, 'src/a.ts'],
    [{ path: 'src' }, 'src/a.ts'],
    [{ glob: 'src/*' }, 'src/a.ts'],
    [{ path: 'src/b.log' }, 'src/b.log'],
    [{ glob: 'src/b.log' }, 'src/b.log'],
    [{ path: 'tools' }, 'tools/c.py'],
    [{ path: 'node_modules/p' }, 'node_modules/p/d.js\nnode_modules/p/dist/e.js'],
    [{ glob: 'node_modules/p/*.js' }, 'node_modules/p/d.js'],
    [{ glob: '*.js' }, `No matches.${LEFT_OUT}`],
    [{ pattern: 'deep' }, `No matches.${LEFT_OUT}`],
    [{ pattern: 'deep', glob: '*.ts' }, 'No matches.'],
    [{ pattern: 'deep', include_ignored: true }, 'src/b.log'],
    [{ glob: '.git/*', include_ignored: true }, `No matches.${NONE_FITS}`],
    [{ glob: '*.ts,*.js' }, `No matches.${NONE_FITS}`],
  ])('among ignored files with %j', async (input, expected) => {
    expect(await search(IGNORING, { pattern: 'pin', files_only: true, ...input })).toBe(expected);
  });

  test.each([
    [{ pattern: '*.py' }, `No files found.${LEFT_OUT}`],
    [{ pattern: '*.py', path: 'tools' }, 'tools/c.py'],
    [{ pattern: 'node_modules/**/e.js' }, 'node_modules/p/dist/e.js'],
    [{ pattern: '*.log', include_ignored: true }, 'src/b.log'],
    [{ pattern: 'conf*', include_ignored: true }, 'No files found.'],
    [{ pattern: 'src' }, expect.stringContaining('for a folder, **/name/**')],
  ])('for ignored names with %j', async (input, expected) => {
    expect((await open(IGNORING).call(findFilesTool, input)).content).toEqual(expected);
  });

  test('keeps denied and secret files out, however they are named', async () => {
    const fixture = open({ '.gitignore': 'd', 'd/denied': 'pin', 'd/key': 'pin', 'd/z': '\0pin' });
    fixture.permissions.hiddenBelow = async () => (path) => /(denied|z)$/.test(path);
    fixture.permissions.secretsBelow = async () => (path) => path.endsWith('key');

    for (const input of [{ include_ignored: true }, { path: 'd' }, { glob: 'd/key' }]) {
      expect(
        (await fixture.call(searchTool, { pattern: 'pin', context: 2, ...input })).content,
      ).toMatch(/^No matches.\n\n\[Left out, since they may hold secrets: d\/key\. [^\n]*$/);
    }
  });
});

test('a glob does not lead through a symlink out of the folder that was allowed', async () => {
  const fixture = onDisk({ 'in/a': '', 'out/b': 'pin' });
  symlinkSync(fixture.path('out'), fixture.path('in/link'));

  const { content } = await fixture.call(searchTool, {
    pattern: 'pin',
    path: 'in',
    glob: 'link/*',
  });

  expect(content).toBe(`No matches.${NONE_FITS}`);
});
