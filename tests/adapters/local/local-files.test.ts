import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { decode, encode } from '../../../src/adapters/local/files/encoding.js';
import { LocalDisk } from '../../../src/adapters/local/files/local-disk.js';
import { LocalFileSystem } from '../../../src/adapters/local/files/local-file-system.js';
import { DEFAULT_LIMITS } from '../../../src/domain/limits/index.js';
import { searchTool } from '../../../src/domain/tools/search.js';
import { FileBench } from '../../support/file-bench.js';
import { scratchFolders } from '../../support/scratch-folder.js';

const newFolder = scratchFolders();

function onDisk(files: Record<string, string | Buffer> = {}) {
  const cwd = newFolder();
  const path = (name: string) => join(cwd, name);
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path(name), content);

  const bench = new FileBench(cwd, new LocalFileSystem(DEFAULT_LIMITS), new LocalDisk());

  return Object.assign(bench, { path, bytes: (name: string) => fs.readFileSync(path(name)) });
}

const SAVED_AS: [string, (text: string) => Buffer][] = [
  ['UTF-8 with a mark and CRLF', (text) => Buffer.from(`\ufeff${text}`.replaceAll('\n', '\r\n'))],
  ['CR endings', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['Latin-1', (text) => Buffer.from(text, 'latin1')],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['UTF-16 without a mark', (text) => Buffer.from(text, 'utf16le')],
];

describe.each(SAVED_AS)('a file saved with %s', (_name, save) => {
  test('reads like a clean one, and keeps its form when edited', async () => {
    const bench = onDisk({ a: save('colour = 1\ngrün\nend') });

    expect(await bench.read('a')).toBe('colour = 1\ngrün\nend');

    await bench.edit('a', '1\ngrün', '2\nweiß\nblau');
    expect(bench.bytes('a')).toEqual(save('colour = 2\nweiß\nblau\nend'));
  });

  test('is restored by undo after an edit removed all but ASCII', async () => {
    const bench = onDisk({ a: save('colour = grün\n') });

    await bench.edit('a', 'grün', 'green');
    await bench.undo();

    expect(bench.bytes('a')).toEqual(save('colour = grün\n'));
  });

  test('is paged in pieces when it is large', async () => {
    const lines = Array.from({ length: 30_000 }, (_, index) => `grün ${index + 1}`.padEnd(40));
    const bench = onDisk({ a: save(lines.join('\n')) });

    expect(await bench.read('a', { offset: 29_999 })).toBe(lines.slice(-2).join('\n'));
  });
});

const bytes = fc
  .array(
    fc.oneof(
      fc.integer({ min: 1, max: 255 }).map((byte) => Buffer.of(byte)),
      fc
        .constantFrom('\r', '\n', '\r\n', 'é', '😀', '💀', '\ufffd')
        .map((text) => Buffer.from(text)),
    ),
    { maxLength: 30 },
  )
  .map((pieces) => Buffer.concat(pieces));

test('any bytes survive decoding and encoding', () => {
  const start = fc.constantFrom([], [0xef, 0xbb, 0xbf], [0xff, 0xfe], [0xfe, 0xff]);

  fc.assert(
    fc.property(start, bytes, (mark, rest) => {
      const original = Buffer.concat([Buffer.from(mark), rest]);

      return encode('a', decode(original)).equals(original);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('an edit changes only its span, whatever bytes surround it, and undo restores them', async () => {
  await fc.assert(
    fc.asyncProperty(bytes, bytes, async (left, right) => {
      const around = (text: string) => Buffer.concat([left, Buffer.from(text), right]);
      const bench = onDisk({ a: around('<old>') });

      await bench.edit('a', '<old>', '<$& newer>');
      expect(bench.bytes('a')).toEqual(around('<$& newer>'));

      await bench.undo();
      expect(bench.bytes('a')).toEqual(around('<old>'));
    }),
    { seed: 2, numRuns: 40 },
  );
});

const noise = (length: number) =>
  Buffer.from(fc.sample(fc.noBias(fc.integer({ min: 1, max: 255 })), { seed: 3, numRuns: length }));

test.each([
  ['random bytes', noise(200)],
  ['over a mebibyte of random bytes', Buffer.alloc(1_100_000, noise(999))],
  ['a PDF', Buffer.from('%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n', 'latin1')],
  ['a zip', Buffer.from('PK\x03\x04\x14name')],
])('a binary file without a NUL is refused by name: %s', async (_, content) => {
  await expect(onDisk({ data: content }).read('data')).rejects.toThrow('data is a binary file');
});

test.each(['\x1b[1mbold\x1b[0m\x07 _\bx\f', '8=FIX\x019=5\x01', 'a\x1fb\x1ec\x1dd\x1c', 'äöüßéèñ'])(
  'text such as %j is not taken for binary',
  async (line) => {
    const text = line.repeat(50);

    expect(await onDisk({ a: Buffer.from(text, 'latin1') }).read('a')).toBe(text);
  },
);

test('a character that the encoding lacks is refused, and nothing changes', async () => {
  const original = Buffer.from('gr\xfcn \x80\n', 'latin1');
  const bench = onDisk({ a: original });

  await expect(bench.edit('a', '€', '→')).rejects.toThrow(/Windows-1252 has no "→"/);

  expect(bench.bytes('a')).toEqual(original);
  expect(await bench.undo()).toMatch(/no file edits/);
});

test('a write swaps the file whole, keeping its mode and a symlink to it', async () => {
  const bench = onDisk({ real: 'old\n' });
  fs.chmodSync(bench.path('real'), 0o751);
  fs.symlinkSync('real', bench.path('link'));
  const reader = fs.openSync(bench.path('real'), 'r');

  await bench.edit('link', 'old', 'new');

  expect(fs.readFileSync(reader, 'utf8')).toBe('old\n');
  expect(bench.bytes('real').toString()).toBe('new\n');
  expect(fs.statSync(bench.path('real')).mode & 0o777).toBe(0o751);
  expect(fs.readlinkSync(bench.path('link'))).toBe('real');
  expect(fs.readdirSync(bench.path('.'))).toEqual(['link', 'real']);
  fs.closeSync(reader);
});

test('a FIFO, and a file in the place of a folder, are refused by name', async () => {
  const bench = onDisk({ file: '' });
  execFileSync('mkfifo', [bench.path('pipe')]);

  await expect(bench.read('pipe')).rejects.toThrow(/pipe is a FIFO/);
  await expect(bench.write('pipe', 'x')).rejects.toThrow(/pipe is a FIFO/);
  await expect(bench.write('file/a', 'x')).rejects.toThrow(/is a file, not a folder/);
});

test('a file too large to load gives a page, and refuses an edit', async () => {
  const bench = onDisk({ huge: 'a line\n'.repeat(20_000) });
  fs.truncateSync(bench.path('huge'), 3 * 1024 ** 3);

  expect(await bench.read('huge')).toMatch(/offset=2001/);
  await expect(bench.edit('huge', 'a', 'b')).rejects.toThrow(/larger than 16 MiB/);
});

describe('ripgrep', () => {
  test('lets no glob bring back an ignored file', async () => {
    const bench = onDisk({ '.gitignore': 'b.ts', 'a.ts': 'x', 'b.ts': 'x', 'c.md': 'x' });

    const { content } = await bench.call(searchTool, { pattern: 'x', glob: '**/*.{ts,js}' });

    expect(content).toBe('a.ts:1:x');
  });

  test("honours a repository's ignore files, but none above its root", async () => {
    const bench = onDisk({ '.gitignore': '*' });
    fs.mkdirSync(bench.path('app/.git'), { recursive: true });
    fs.mkdirSync(bench.path('app/src'));
    fs.writeFileSync(bench.path('app/.gitignore'), 'b');
    for (const name of ['a', 'b']) fs.writeFileSync(bench.path(`app/src/${name}`), 'x');

    const { content } = await bench.call(searchTool, { pattern: 'x', path: 'app/src' });

    expect(content).toBe('app/src/a:1:x');
  });

  test('copes with odd names, Latin-1 and endless lines', async () => {
    const bench = onDisk({
      '-a:1\nb': Buffer.from('needle grün\n', 'latin1'),
      long: `needle${'x'.repeat(100_000)}`,
      late: `needle\n${'hay\n'.repeat(50_000)}\0`,
    });

    const { content } = await bench.call(searchTool, { pattern: 'needle' });

    expect(content).toMatch(/^-a:1\nb:1:needle grün\n(late:1:needle\n)?long:1:needlex{394}[^x]/);
  });

  test('is ended once there are enough matches', async () => {
    const bench = onDisk({ a: 'needle\n'.repeat(100_000) });

    expect((await bench.call(searchTool, { pattern: 'needle' })).content).toMatch(/Only 100/);
  });
});
