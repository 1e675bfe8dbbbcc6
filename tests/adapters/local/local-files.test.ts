import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { searchTool } from '../../../src/domain/tools/search.js';
import { PROVIDER_KEY } from '../../support/call-tool.js';
import { diskFixtures } from '../../support/local-files.js';
import { scratchFolders } from '../../support/scratch-folder.js';

const onDisk = diskFixtures(scratchFolders());

const noise = (length: number) =>
  Buffer.from(fc.sample(fc.noBias(fc.integer({ min: 1, max: 255 })), { seed: 3, numRuns: length }));

test.each([
  ['random bytes', noise(200)],
  ['over a mebibyte of random bytes', Buffer.alloc(1_100_000, noise(999))],
  ['a zip', Buffer.from('PK\x03\x04\x14name')],
])('a binary file without a NUL is refused by name: %s', async (_, content) => {
  await expect(onDisk({ data: content }).read('data')).rejects.toThrow('data is a binary file');
});

test.each(['\x1b[1mbold\x1b[0m\x07 _\bx\f', '8=FIX\x019=5\x01', 'a\x1fb\x1ec\x1dd\x1c', 'äöüßéèñ'])(
  'text such as %j is not taken for binary',
  async (line) => {
    const text = line.repeat(50);

    expect(await onDisk({ a: text }).read('a')).toBe(text);
  },
);

test('a FIFO, and a file in the place of a folder, are refused by name', async () => {
  const fixture = onDisk({ file: '' });
  execFileSync('mkfifo', [fixture.path('pipe')]);

  await expect(fixture.read('pipe')).rejects.toThrow(/pipe is a FIFO/);
  await expect(fixture.write('pipe', 'x')).rejects.toThrow(/pipe is a FIFO/);
  await expect(fixture.write('file/a', 'x')).rejects.toThrow(/is a file, not a folder/);
});

test('a file too large to load gives a page, and refuses an edit', async () => {
  const fixture = onDisk({ huge: 'a line\n'.repeat(20_000) });
  fs.truncateSync(fixture.path('huge'), 3 * 1024 ** 3);

  expect(await fixture.read('huge')).toMatch(/offset=2001/);
  await expect(fixture.edit('huge', 'a', 'b')).rejects.toThrow(/larger than 16 MiB/);
});

describe('ripgrep', () => {
  test('lets no glob bring back an ignored file', async () => {
    const fixture = onDisk({ '.gitignore': 'b.ts', 'a.ts': 'x', 'b.ts': 'x', 'c.md': 'x' });

    const { content } = await fixture.call(searchTool, { pattern: 'x', glob: '**/*.{ts,js}' });

    expect(content).toBe('a.ts:1:x');
  });

  test("honours a repository's ignore files, but none above its root", async () => {
    const fixture = onDisk({ '.gitignore': '*' });
    fs.mkdirSync(fixture.path('app/.git'), { recursive: true });
    fs.mkdirSync(fixture.path('app/src'));
    fs.writeFileSync(fixture.path('app/.gitignore'), 'b');
    for (const name of ['a', 'b']) fs.writeFileSync(fixture.path(`app/src/${name}`), 'x');

    const { content } = await fixture.call(searchTool, { pattern: 'x', path: 'app/src' });

    expect(content).toBe('app/src/a:1:x');
  });

  test('copes with odd names, Latin-1 and endless lines', async () => {
    const fixture = onDisk({
      '-a:1\nb': Buffer.from('needle grün\n', 'latin1'),
      long: `needle${'x'.repeat(100_000)}`,
      late: `needle\n${'hay\n'.repeat(50_000)}\0`,
    });

    const { content } = await fixture.call(searchTool, { pattern: 'needle' });

    expect(content).toMatch(/^-a:1\nb:1:needle gr\ufffdn\n(late:1:needle\n)?long:1:needlex{394}…/);
    expect(content).toMatch(/not UTF-8. read_file takes an encoding/);
  });

  test('shows nothing of a secret at the end of a line that it cuts', async () => {
    const fixture = onDisk({ a: `${'x'.repeat(395)}${PROVIDER_KEY} more` });

    expect((await fixture.call(searchTool, { pattern: '^x' })).content).toMatch(/x\[redacted]…\n/);
  });

  test.each([
    ['a pattern for two lines', { pattern: 'one\\ntwo' }, 'a:1:one\na:2:two (2)'],
    ['text of two lines', { pattern: 'one\ntwo (', literal: true }, 'a:1:one\na:2:two (2)'],
    ['any text between two lines', { pattern: 'one[\\s\\S]*?two' }, 'a:1:one\na:2:two (2)'],
    ['a class without breaks', { pattern: 'one[^\\n]*\\s*' }, 'a:1:one'],
    ['look-around', { pattern: '(?<=t)wo(?! x)' }, 'a:2:two (2)'],
    ['UTF-16 with its mark', { pattern: 'grün' }, 'wide:1:grün'],
  ])('finds %s', async (_name, input, expected) => {
    const wide = Buffer.from('\ufeffgrün\r\n', 'utf16le');
    const fixture = onDisk({ a: 'one\r\ntwo (2)\r\n', wide });

    expect((await fixture.call(searchTool, input)).content).toBe(expected);
  });

  test('counts the matches that it does not show', async () => {
    const fixture = onDisk({ a: 'needle\n'.repeat(100_000) });

    expect((await fixture.call(searchTool, { pattern: 'needle' })).content).toMatch(
      /Only 100 of 100000 /,
    );
  });
});
