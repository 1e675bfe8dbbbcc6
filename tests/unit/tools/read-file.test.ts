import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { readFileTool } from '../../../src/domain/tools/read-file.js';
import { PROVIDER_KEY } from '../../support/call-tool.js';
import { pdf, png } from '../../support/documents.js';
import { bufferFixture, memoryFixture } from '../../support/file-fixture.js';

const GIF = Buffer.from('GIF89a\0\0');

test('names the file and line on its card', () => {
  const { description } = readFileTool.call(
    { path: 'd/../a', offset: 3 },
    memoryFixture().workspace,
  );

  expect(description).toEqual({ title: 'Read a', locations: [{ path: '/w/a', line: 3 }] });
});

test('stops after 2,000 lines, whatever the limit, and says how to go on', async () => {
  const fixture = memoryFixture({ a: `${'x\n'.repeat(2000)}last` });

  expect(await fixture.read('a', { limit: 9999 })).toMatch(
    /x\n\n\[Lines 1-2000 of 2001\. .*offset=2001\.\]$/,
  );
  expect(await fixture.read('a', { offset: '2001', limit: null })).toBe(
    'last\n[Lines 2001-2001 of 2001.]',
  );
});

test('stops after 50 KiB, and cuts a line that is longer', async () => {
  const fixture = memoryFixture({ a: `${'x'.repeat(1023)}\n`.repeat(60), b: 'y'.repeat(60_000) });

  expect(await fixture.read('a')).toMatch(/offset=51/);
  expect(await fixture.read('b')).toMatch(/^y{51200}\n\n\[Line 1 of 1 is too long/);
});

test('says that a file is empty, or shorter than the offset', async () => {
  const fixture = memoryFixture({ empty: '', a: 'x\n' });

  expect(await fixture.read('empty')).toBe('[empty is empty.]');
  expect(await fixture.read('a', { offset: 2 })).toMatch(/has 1 line, so no line 2/);
});

test.each(['a.gif', 'misnamed.png', 'nameless'])('gives the image %s as an image', async (name) => {
  expect(await memoryFixture({ [name]: GIF }).read(name)).toEqual([
    { type: 'image', mimeType: 'image/gif', data: GIF.toString('base64') },
  ]);
});

test.each([
  ['binary', /binary is a binary file/],
  ['binary.pdf', /binary.pdf .* is damaged/],
  ['photo.HEIC', /photo.HEIC is an image .* Convert it to PNG/],
  ['locked.pdf', /locked.pdf was not read, because it is encrypted/],
  ['vast.png', /vast.png was not read, because it is too large/],
  ['pipe', /pipe is a FIFO/],
  ['missing', /missing does not exist/],
  ['dangling', /symlink, to \/w\/nowhere/],
])('refuses %s by name', async (name, message) => {
  const fixture = memoryFixture({
    binary: Uint8Array.of(0),
    'binary.pdf': Uint8Array.of(0),
    'photo.HEIC': Uint8Array.of(0),
    'locked.pdf': pdf(['a'], { isEncrypted: true }),
    'vast.png': png(60_000, 60_000, 'nothing'),
  });
  fixture.tree.addSpecial('/w/pipe').addLink('/w/dangling', 'nowhere');

  await expect(fixture.read(name)).rejects.toThrow(message);
});

test('reads nothing that is not allowed', async () => {
  const fixture = memoryFixture({ a: 'secret' });
  fixture.permissions.authorize = () => Promise.reject(new Failure('permission_denied', 'No.'));

  await expect(fixture.read('a')).rejects.toThrow('No.');
});

test('says from what size it has scaled an image down', async () => {
  expect(await memoryFixture({ 'a.png': png(4000, 10) }).read('a.png')).toEqual([
    { type: 'text', text: '[Scaled down from 4000x10 to 2000x5.]' },
    expect.objectContaining({ type: 'image' }),
  ]);
});

test('gives the true name of a file that was misspelt', async () => {
  expect(await memoryFixture({ '9\u202fAM': 'x' }).read('9 AM')).toBe(
    'x\n[Its true name is "9\\u202fAM".]',
  );
});

describe('a folder', () => {
  const FILES = { 'd/a': '', 'd/b/c': '', 'd/denied': '', 'd/e\nf': '' };

  test('is listed with its folders marked, without what a rule hides', async () => {
    for (const fixture of [memoryFixture(FILES), bufferFixture(FILES, {})]) {
      fixture.permissions.hiddenBelow = async () => (path) => path === '/w/d/denied';

      expect(await fixture.read('d')).toBe('a\nb/\n"e\\nf"\n');
    }
  });

  test('is paged', async () => {
    const fixture = memoryFixture(FILES);
    fixture.limits.foundFiles = 2;

    expect(await fixture.read('d')).toMatch(/^a\nb\/\n\n\[Lines 1-2 of 4\. .*offset=3/);
    expect(await fixture.read('d', { offset: 3 })).toMatch(/^denied\n.*\n\n\[Lines 3-4 of 4\.\]$/);
    expect(await fixture.read('d', { offset: 5 })).toMatch(/has 4 lines/);
  });

  test('says that it is empty', async () => {
    expect(await memoryFixture().read('.')).toBe('[. is an empty folder.]');
  });
});

describe('a PDF', () => {
  test.each(['a.pdf', 'nameless'])('named %s is its text, by page', async (name) => {
    const fixture = bufferFixture({ [name]: pdf(['one', '', 'three']) }, {});

    expect(await fixture.read(name, { limit: 2 })).toMatch(
      /^\[Page 1 of 3\]\none\n\[Page 2 of 3\]\n\[No text.*\n\n\[Pages 1-2 of 3\. .*offset=3/,
    );
    expect(await fixture.read(name, { offset: 3 })).toBe('[Page 3 of 3]\nthree\n');
    expect(await fixture.read(name, { offset: 4 })).toMatch(/has 3 pages/);
  });

  test('without text is said to be scanned', async () => {
    expect(await memoryFixture({ 'a.pdf': pdf(['', '']) }).read('a.pdf')).toMatch(
      /no text, so .* scanned/,
    );
  });

  test('has a page that is too long cut, but not within a secret', async () => {
    const fixture = memoryFixture({ 'a.pdf': pdf([`key ${PROVIDER_KEY}`]) });
    fixture.limits.readBytes = 20;

    expect(await fixture.read('a.pdf')).toMatch(/key \[redacted\]\n\[The page was cut/);
  });
});
