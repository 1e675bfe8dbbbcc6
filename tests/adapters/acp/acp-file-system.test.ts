import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RequestError } from '@agentclientprotocol/sdk/unstable';
import { describe, expect, test } from '@jest/globals';
import { LocalDisk } from '../../../src/adapters/local/files/local-disk.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { chooseFiles } from '../../../src/domain/workspace/editor-files.js';
import { FileBench } from '../../support/file-bench.js';
import { connectFiles, FILE_EDITORS, type FileEditor } from '../../support/file-editors.js';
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

  return { bench: new FileBench(join(path, '..'), files, disk), path };
}

describe.each(Object.entries(FILE_EDITORS))('through %s', (_name, editor) => {
  test('a file is created, undone and redone', async () => {
    const { bench, path } = through(editor);

    const { display } = await bench.write('a.txt', 'new\n');
    expect(display).toEqual([{ type: 'diff', path, oldText: null, newText: 'new\n' }]);

    await bench.undo();
    expect(existsSync(path)).toBe(false);

    await bench.redo();
    expect(readFileSync(path, 'utf8')).toBe('new\n');
  });

  test('an edit, a whole write and their undo keep CRLF and one byte-order mark', async () => {
    const { bench, path } = through(editor, '\ufeffa\r\nb\r\nc\r\n');

    await bench.edit('a.txt', 'a\nb', 'a\nB\nB2');
    expect(readFileSync(path, 'utf8')).toBe('\ufeffa\r\nB\r\nB2\r\nc\r\n');

    await bench.rewrite('a.txt', '\ufeffx\ny\n');
    expect(readFileSync(path, 'utf8')).toBe('\ufeffx\r\ny\r\n');

    await bench.undo();
    expect(readFileSync(path, 'utf8')).toBe('\ufeffa\r\nb\r\nc\r\n');
  });

  test('a file too large to compare is read by its lines', async () => {
    const asked: unknown[] = [];
    const read: FileEditor['read'] = (request) => (asked.push(request), editor.read(request));
    const limits = { ...DEFAULT_LIMITS, editBytes: 4 };
    const { bench } = through({ ...editor, read }, '1\n2\n3\n4\n5\n6\n', limits);

    expect(await bench.read('a.txt', { offset: 2, limit: 1 })).toMatch(/^2\n\n.*offset=3/);
    expect(asked).toMatchObject([{ line: 2, limit: 3 }]);
  });
});

describe('a Latin-1 file', () => {
  const latin1 = (text: string) => Buffer.from(text, 'latin1');

  test('is edited through an editor that decodes it', async () => {
    const { bench, path } = through(zed, latin1('n=1\ngrün\n'));

    await bench.edit('a.txt', 'n=1', 'n=2');

    expect(readFileSync(path)).toEqual(latin1('n=2\ngrün\n'));
  });

  test.each([acpx, codeCompanion])('is not written back once decoded lossily', async (editor) => {
    const { bench, path } = through(editor, latin1('n=1\ngrün\n'));

    await expect(bench.edit('a.txt', 'n=1', 'n=2')).rejects.toThrow(/not to be UTF-8/);

    expect(readFileSync(path)).toEqual(latin1('n=1\ngrün\n'));
  });
});

test('mixed line endings survive an editor that hides them', async () => {
  const { bench, path } = through(codeCompanion, 'a\r\nb\nc\r\nd\n');

  await bench.edit('a.txt', 'c', 'c\nc2');

  expect(readFileSync(path, 'utf8')).toBe('a\r\nb\nc\r\nc2\r\nd\n');
});

test('the model hears of tidying, and undo and redo see through it', async () => {
  const { bench, path } = through(zed, 'a  \nb');

  expect((await bench.edit('a.txt', 'b', 'B')).content).toMatch(/reformatted/);
  await bench.edit('a.txt', 'B', 'C');

  await bench.undo();
  expect(readFileSync(path, 'utf8')).toBe('a\nb\n');

  await bench.redo();
  expect(readFileSync(path, 'utf8')).toBe('a\nC\n');
});

test("an editor's error is passed on with its details, and still lets a new file be made", async () => {
  const read = () => Promise.reject(RequestError.internalError({ details: 'no such buffer' }));
  const { bench, path } = through({ ...acpx, read });

  await expect(bench.read('a.txt')).rejects.toThrow(/editor refused to read.*no such buffer/);
  await bench.write('a.txt', 'new\n');
  await expect(bench.write('a.txt', 'blind\n')).rejects.toThrow(/editor refused/);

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
