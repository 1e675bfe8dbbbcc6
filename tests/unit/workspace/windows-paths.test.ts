import { expect, test } from '@jest/globals';
import { MemoryDisk } from '../../../src/adapters/memory/memory-disk.js';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { createRuntime } from '../../../src/composition/root-container.js';
import { fromClaudeRule } from '../../../src/domain/permissions/claude-rules.js';
import { pathFrom } from '../../../src/domain/tools/file-calls.js';
import { findFilesTool } from '../../../src/domain/tools/find-files.js';
import { openOn } from '../../support/core.js';
import { FileFixture } from '../../support/file-fixture.js';
import { memoryAdapters } from '../../support/memory-adapters.js';
import { read, run, setUpGate } from '../../support/permission-gate.js';

const workspace = { cwd: 'C:\\proj', roots: ['C:\\proj'], disk: undefined };
const reading = (path: string) => read(pathFrom(path, workspace));

test.each([
  ['/c/proj/a', 'C:\\proj\\a'],
  ['/cygdrive/c/proj/a', 'C:\\proj\\a'],
  ['/mnt/d/a', 'D:\\a'],
  ['/D', 'D:\\'],
  ['/c/proj\\src/../a', 'C:\\proj\\a'],
  ['/c/../d/a', 'D:\\a'],
  ['file:///c/proj/a', 'C:\\proj\\a'],
  ['file:///d%3A/a', 'd:\\a'],
  ['//server/share/a', '\\\\server\\share\\a'],
  ['/cache/a', 'C:\\cache\\a'],
  ['\\c\\a', 'C:\\c\\a'],
  ['c/a', 'C:\\proj\\c\\a'],
])('on Windows, a tool takes %s for %s', (given, meant) => {
  expect(pathFrom(given, workspace)).toBe(meant);
});

test('elsewhere, /c is a folder like any other', () => {
  expect(pathFrom('/c/proj/a', { cwd: '/w' })).toBe('/c/proj/a');
});

test('such a path is inside the roots, outside them or secret as its file is', async () => {
  const { verdict } = setUpGate({ workspace });

  expect(await verdict(reading('/c/proj/a'))).toBe('yes');
  expect(await verdict(reading('/d/proj/a'))).toBe('ask');
  expect(await verdict(reading('/c/proj/.env'))).toBe('ask');
});

test.each([
  ['read_file(keys/**)', reading('/c/proj/keys/a')],
  ['read_file(keys/**)', run('cat /c/proj/keys/a')],
  ['read_file(D:\\keys\\**)', run('cat /cygdrive/d/keys/a')],
  ['read_file(/d/keys/**)', reading('D:\\keys\\a')],
  ['read_file(/mnt/c/proj/*.pem)', reading('a.pem')],
  ['read_file(\\\\server\\share\\**)', reading('\\\\server\\share\\a')],
  ['read_file(/**/*.pem)', reading('D:\\keys\\a.pem')],
])('%s denies %j', async (rule, access) => {
  const { verdict } = setUpGate({ workspace, mode: 'yolo', deny: [rule] });

  expect([await verdict(access), await verdict(reading('a'))]).toEqual(['refuse', 'yes']);
});

test('an allow rule may name a drive in that way', async () => {
  const { verdict } = setUpGate({ workspace, allow: ['read_file(/d/docs/**)'] });

  expect(await verdict(reading('D:\\docs\\a'))).toBe('yes');
  expect(await verdict(reading('C:\\d\\docs\\a'))).toBe('ask');
});

test.each(['Read(//c/Users/u/diary)', 'Read(/c/Users/u/diary)'])(
  "Claude Code's %s denies that file",
  async (rule) => {
    const deny = fromClaudeRule(rule, { userHome: 'C:\\Users\\u', levelsUp: 0 });
    const { verdict } = setUpGate({ workspace, mode: 'yolo', deny });

    expect(await verdict(reading('C:\\Users\\u\\diary'))).toBe('refuse');
  },
);

test('a glob may start with such a path', async () => {
  const disk = new MemoryDisk({ 'C:\\proj\\src\\a.ts': '', 'C:\\proj\\b.ts': '' });
  const fixture = new FileFixture('C:\\proj', new MemoryFileSystem(), disk);

  const { content } = await fixture.call(findFilesTool, { pattern: '/c/proj/src/*.ts' });

  expect(content).toBe('src\\a.ts');
});

test("so may a session's folder, unless the files are an embedder's own", async () => {
  const opened = async (hasRemoteFiles: boolean) => {
    const adapters = { ...memoryAdapters(), isWindows: true, hasRemoteFiles };

    adapters.tree.addFolder('C:\\proj');

    return (await openOn(createRuntime(adapters, 'abort'), { cwd: '/c/proj' })).opened.cwd;
  };

  expect([await opened(false), await opened(true)]).toEqual(['C:\\proj', '/c/proj']);
});
