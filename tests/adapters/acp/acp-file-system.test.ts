import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RequestError } from '@agentclientprotocol/sdk/unstable';
import { describe, expect, test } from '@jest/globals';
import { LocalDisk } from '../../../src/adapters/local/files/local-disk.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { chooseFiles } from '../../../src/domain/workspace/editor-files.js';
import { connectFiles, FILE_EDITORS, type FileEditor } from '../../support/file-editors.js';
import { FileFixture } from '../../support/file-fixture.js';
import { scratchFolders } from '../../support/scratch-folder.js';

const newFolder = scratchFolders();
const signal = new AbortController().signal;
const { zed, acpx, codeCompanion } = FILE_EDITORS;

function through(editor: FileEditor, content?: string | Buffer, limits = DEFAULT_LIMITS) {
  const path = join(newFolder(), 'a.txt');
  if (content !== undefined) writeFileSync(path, content);

  const disk = new LocalDisk();
  const files = chooseFiles({
    editor: { port: connectFiles(editor), reads: true, writes: true },
    local: new MemoryFileSystem(),
    disk,
    clock: new FakeClock(),
    limits,
  });

  return { fixture: new FileFixture(join(path, '..'), files, disk), path };
}

describe.each(Object.entries(FILE_EDITORS))('through %s', (_name, editor) => {
  test('a file is created, undone and redone', async () => {
    const { fixture, path } = through(editor);

    const { display } = await fixture.write('a.txt', 'new\n');
    expect(display).toEqual([{ type: 'diff', path, oldText: null, newText: 'new\n' }]);

    await fixture.undo();
    expect(existsSync(path)).toBe(false);

    await fixture.redo();
    expect(readFileSync(path, 'utf8')).toBe('new\n');
  });

  test('an edit, a whole write and their undo keep CRLF and one byte-order mark', async () => {
    const { fixture, path } = through(editor, '\ufeffa\r\nb\r\nc\r\n');

    await fixture.edit('a.txt', 'a\nb', 'a\nB\nB2');
    expect(readFileSync(path, 'utf8')).toBe('\ufeffa\r\nB\r\nB2\r\nc\r\n');

    await fixture.rewrite('a.txt', '\ufeffx\ny\n');
    expect(readFileSync(path, 'utf8')).toBe('\ufeffx\r\ny\r\n');

    await fixture.undo();
    expect(readFileSync(path, 'utf8')).toBe('\ufeffa\r\nb\r\nc\r\n');
  });

  test('a file too large to compare is read by its lines', async () => {
    const asked: unknown[] = [];
    const read: FileEditor['read'] = (request) => (asked.push(request), editor.read(request));
    const limits = { ...DEFAULT_LIMITS, editBytes: 4 };
    const { fixture } = through({ ...editor, read }, '1\n2\n3\n4\n5\n6\n', limits);

    expect(await fixture.read('a.txt', { offset: 2, limit: 1 })).toMatch(/^2\n\n.*offset=3/);
    expect(asked).toMatchObject([{ line: 2, limit: 3 }]);
  });
});

describe('a Latin-1 file', () => {
  const latin1 = (text: string) => Buffer.from(text, 'latin1');

  test('is edited through an editor that decodes it', async () => {
    const { fixture, path } = through(zed, latin1('n=1\ngrün\n'));

    await fixture.edit('a.txt', 'n=1', 'n=2');

    expect(readFileSync(path)).toEqual(latin1('n=2\ngrün\n'));
  });

  test.each([acpx, codeCompanion])('is not written back once decoded lossily', async (editor) => {
    const { fixture, path } = through(editor, latin1('n=1\ngrün\n'));

    await expect(fixture.edit('a.txt', 'n=1', 'n=2')).rejects.toThrow(/not to be UTF-8/);

    expect(readFileSync(path)).toEqual(latin1('n=1\ngrün\n'));
  });
});

test('mixed line endings survive an editor that hides them', async () => {
  const { fixture, path } = through(codeCompanion, 'a\r\nb\nc\r\nd\n');

  await fixture.edit('a.txt', 'c', 'c\nc2');

  expect(readFileSync(path, 'utf8')).toBe('a\r\nb\nc\r\nc2\r\nd\n');
});

test('the model hears of tidying, and undo and redo see through it', async () => {
  const { fixture, path } = through(zed, 'a  \nb');

  expect((await fixture.edit('a.txt', 'b', 'B')).content).toMatch(/reformatted/);
  await fixture.edit('a.txt', 'B', 'C');

  await fixture.undo();
  expect(readFileSync(path, 'utf8')).toBe('a\nb\n');

  await fixture.redo();
  expect(readFileSync(path, 'utf8')).toBe('a\nC\n');
});

test("an editor's error is passed on with its details, and still lets a new file be made", async () => {
  const read = () => Promise.reject(RequestError.internalError({ details: 'no such buffer' }));
  const { fixture, path } = through({ ...acpx, read });

  await expect(fixture.read('a.txt')).rejects.toThrow(/editor refused to read.*no such buffer/);
  await fixture.write('a.txt', 'new\n');
  await expect(fixture.write('a.txt', 'blind\n')).rejects.toThrow(/editor refused/);

  expect(readFileSync(path, 'utf8')).toBe('new\n');
});

test.each([null, {}, { content: 7 }])('the answer %j is no text', async (answer) => {
  const files = connectFiles({ ...acpx, read: () => answer });

  await expect(files.read('/a', signal)).rejects.toMatchObject({ code: 'editor_failed' });
});

test('a cancel does not wait for the editor', async () => {
  const controller = new AbortController();
  const files = connectFiles({ ...acpx, read: () => new Promise(() => controller.abort()) });

  await expect(files.read('/a', controller.signal)).rejects.toMatchObject({ code: 'cancelled' });
});

test('an editor that ignores the range still gives the right page', async () => {
  const files = connectFiles({ ...acpx, read: () => ({ content: '1\n2\n3\n4\n5\n' }) });

  const page = await files.readPage('/a', { line: 4, lines: 1, bytes: 100 }, signal);

  expect(page?.text).toBe('4\n');
});
