import { expect, test } from '@jest/globals';
import { parseFileUri } from '../../../src/domain/workspace/file-uri.js';
import { readLink } from '../../../src/domain/workspace/read-link.js';
import { bufferFixture, memoryFixture, type FileFixture } from '../../support/file-fixture.js';

function read({ workspace, limits, controller }: FileFixture, uri: string) {
  return readLink(
    { type: 'link', uri, name: 'link' },
    { workspace, limits, signal: controller.signal },
  );
}

test.each([
  ['file:///w/my%20docs/%2520%23.txt', '/w', { path: '/w/my docs/%20#.txt' }],
  ['file://localhost/w/100%', '/w', { path: '/w/100%' }],
  ['file:///w/%A9-%F0%9F%98-%EF%BF%BD', '/w', { path: '/w/%A9-%F0%9F%98-\ufffd' }],
  ['file:///w/a#L10:12', '/w', { path: '/w/a', line: 10, lines: 3 }],
  ['file:///w/a?symbol=f#L10-L12', '/w', { path: '/w/a', line: 10, lines: 3 }],
  ['file:///w/a#L10', '/w', { path: '/w/a', line: 10, lines: 1 }],
  ['file:///w/a#L2:0', '/w', { path: '/w/a', line: 1, lines: 2 }],
  ['file:///c%3A/w/a', 'C:\\w', { path: 'c:\\w\\a' }],
  ['file://server/share/a', 'C:\\w', { path: '\\\\server\\share\\a' }],
  ['file://server/share/a', '/w', undefined],
  ['no uri', '/w', undefined],
])('%s seen from %s', (uri, cwd, expected) => {
  expect(parseFileUri(uri, cwd)).toEqual(expected);
});

test("a link is read through the session's files, and a range selects its lines", async () => {
  const fixture = bufferFixture({ a: 'disk' }, { a: '1\n2\n3\n4\n' });

  expect(await read(fixture, 'file:///w/a#L2:3')).toMatchObject({
    content: { type: 'text', text: expect.stringMatching(/^2\n3\n\n\[Lines 2-3/) },
  });
});

test('a name that two files look like is not read, and one that one does keeps its lines', async () => {
  const fixture = memoryFixture({ 'a\u00a0b': '', 'a\u202fb': '', 'c\u00a0d': '1\n2\n' });

  expect((await read(fixture, 'file:///w/a%20b')).note).toMatch(/u00a0b" or "a\\u202fb/);
  expect((await read(fixture, 'file:///w/c%20d#L2')).uri).toBe('file:///w/c%C2%A0d#L2');
});

test('a linked image stays an image', async () => {
  const fixture = memoryFixture({ 'a.jpg': Uint8Array.of(0xff, 0xd8, 0xff, 0) });

  expect(await read(fixture, 'file:///w/a.jpg')).toMatchObject({
    content: { mimeType: 'image/jpeg' },
  });
});

test.each([
  ['file:///w', /is a folder/],
  ['file:///w/missing', /does not exist/],
  ['file:///w/binary', /is a binary file/],
  ['zed:///agent/thread/1', /not a local file/],
])('%s becomes a note', async (uri, note) => {
  const fixture = memoryFixture({ binary: Uint8Array.of(0) });

  expect(await read(fixture, uri)).toMatchObject({ note: expect.stringMatching(note) });
});

test('a FIFO is refused, also behind a symlink', async () => {
  const fixture = memoryFixture();
  fixture.tree.addSpecial('/w/pipe').addLink('/w/link', 'pipe');

  await expect(read(fixture, 'file:///w/link')).rejects.toMatchObject({
    code: 'resource_not_file',
    message: expect.stringContaining('resource_not_file'),
  });
});

test('a cancel is not turned into a note', async () => {
  const fixture = bufferFixture({}, {});
  fixture.port.read = () => new Promise(() => fixture.controller.abort());

  await expect(read(fixture, 'file:///w/a')).rejects.toMatchObject({ code: 'cancelled' });
});
