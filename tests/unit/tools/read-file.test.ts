import { expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { readFileTool } from '../../../src/domain/tools/read-file.js';
import { memoryFixture } from '../../support/file-fixture.js';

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
    /x\n\n\[Lines 1-2000 .*offset=2001\.\]$/,
  );
  expect(await fixture.read('a', { offset: '2001', limit: null })).toBe('last');
});

test('stops after 50 KiB, and cuts a line that is longer', async () => {
  const fixture = memoryFixture({ a: `${'x'.repeat(1023)}\n`.repeat(60), b: 'y'.repeat(60_000) });

  expect(await fixture.read('a')).toMatch(/offset=51/);
  expect(await fixture.read('b')).toMatch(/^y{51200}\n\n\[Line 1 is too long/);
});

test('says that a file is empty, or shorter than the offset', async () => {
  const fixture = memoryFixture({ empty: '', a: 'x\n' });

  expect(await fixture.read('empty')).toBe('[empty is empty.]');
  expect(await fixture.read('a', { offset: 2 })).toMatch(/has no line 2/);
});

test.each(['a.gif', 'misnamed.png', 'nameless'])('gives the image %s as an image', async (name) => {
  expect(await memoryFixture({ [name]: GIF }).read(name)).toEqual([
    { type: 'image', mimeType: 'image/gif', data: GIF.toString('base64') },
  ]);
});

test.each([
  ['binary', /binary is a binary file/],
  ['d', /d is a folder/],
  ['pipe', /pipe is a FIFO/],
  ['missing', /missing does not exist/],
  ['dangling', /symlink, to \/w\/nowhere/],
  ['large.gif', /larger than 4 bytes/],
])('refuses %s by name', async (name, message) => {
  const fixture = memoryFixture({ binary: Uint8Array.of(0), 'd/a': '', 'large.gif': GIF });
  fixture.tree.addSpecial('/w/pipe').addLink('/w/dangling', 'nowhere');
  fixture.limits.imageFileBytes = 4;

  await expect(fixture.read(name)).rejects.toThrow(message);
});

test('reads nothing that is not allowed', async () => {
  const fixture = memoryFixture({ a: 'secret' });
  fixture.permissions.authorize = () => Promise.reject(new Failure('permission_denied', 'No.'));

  await expect(fixture.read('a')).rejects.toThrow('No.');
});
