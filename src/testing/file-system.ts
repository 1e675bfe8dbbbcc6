import assert from 'node:assert/strict';
import { readPage } from '../domain/workspace/page-cutter.js';
import { resolvePath } from '../domain/workspace/paths.js';
import type { FileSystemPort, Page, PageRange } from '../ports/file-system.js';

export interface FileSystemSubject {
  readonly files: FileSystemPort;
  /** An empty folder in which `files` may read and write. */
  readonly folder: string;
}

const signal = new AbortController().signal;

async function roundTrip(
  { files, folder }: FileSystemSubject,
  name: string,
  text: string,
): Promise<string | undefined> {
  await files.write(resolvePath(folder, name), text, signal);

  return files.read(resolvePath(folder, name), signal);
}

async function pageFrom(
  { files, folder }: FileSystemSubject,
  text: string,
  range: Partial<PageRange>,
): Promise<Page | undefined> {
  const path = resolvePath(folder, 'paged.txt');
  await files.write(path, text, signal);

  const page = await readPage(files, path, { line: 1, lines: 100, bytes: 1000, ...range }, signal);
  const lines = text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g)?.length ?? 0;

  // Counting is optional, but a count must be right.
  assert.equal(page?.total ?? lines, lines);

  return page && { text: page.text, lines: page.lines, end: page.end };
}

export const fileSystemContract: readonly {
  name: string;
  run(subject: FileSystemSubject): Promise<void>;
}[] = [
  {
    name: 'reads back what was written, under any name',
    async run(subject) {
      assert.equal(await roundTrip(subject, '-a b%20é$.txt', 'grün 😀\n'), 'grün 😀\n');
    },
  },
  {
    name: 'replaces all of a file',
    async run(subject) {
      await roundTrip(subject, 'a.txt', 'one\ntwo\nthree\n');

      assert.equal(await roundTrip(subject, 'a.txt', 'one\n'), 'one\n');
      assert.equal(await roundTrip(subject, 'a.txt', ''), '');
    },
  },
  {
    name: 'creates missing folders',
    async run(subject) {
      assert.equal(await roundTrip(subject, 'd/e/a.txt', 'new\n'), 'new\n');
    },
  },
  {
    name: 'answers for a missing file with no text',
    async run({ files, folder }) {
      assert.equal((await files.read(resolvePath(folder, 'missing'), signal)) ?? '', '');
    },
  },
  {
    name: 'refuses a folder',
    async run(subject) {
      await roundTrip(subject, 'd/a.txt', 'a\n');

      await assert.rejects(subject.files.read(resolvePath(subject.folder, 'd'), signal));
      await assert.rejects(subject.files.write(resolvePath(subject.folder, 'd'), 'x', signal));
    },
  },
  {
    name: 'does nothing once cancelled',
    async run(subject) {
      const path = resolvePath(subject.folder, 'a.txt');
      await roundTrip(subject, 'a.txt', 'old\n');

      const cancelled = { code: 'cancelled' };
      await assert.rejects(subject.files.write(path, 'new\n', AbortSignal.abort()), cancelled);
      await assert.rejects(subject.files.read(path, AbortSignal.abort()), cancelled);

      assert.equal(await subject.files.read(path, signal), 'old\n');
    },
  },
  {
    name: 'replaces, if it can, only what the file still holds',
    async run({ files, folder }) {
      if (!files.replace) return;

      const path = resolvePath(folder, 'a');
      const changed = { code: 'file_changed' };

      await assert.rejects(files.replace(path, { before: '', text: 'x' }, signal), changed);
      await files.replace(path, { before: undefined, text: 'one' }, signal);
      await assert.rejects(files.replace(path, { before: undefined, text: 'x' }, signal), changed);
      await assert.rejects(files.replace(path, { before: 'two', text: 'x' }, signal), changed);
      await files.replace(path, { before: 'one', text: '1' }, signal);

      assert.equal(await files.read(path, signal), '1');
    },
  },
  {
    name: 'ends a page after its lines, also if only blank lines follow',
    async run(subject) {
      const page = await pageFrom(subject, '1\r\n2\r\n3\r\n\r\n\r\n6\r\n', { line: 2, lines: 2 });

      assert.deepEqual(page, { text: '2\n3\n', lines: 2, end: 'range' });
    },
  },
  {
    name: 'ends a page before the line that would not fit',
    async run(subject) {
      const page = await pageFrom(subject, 'éé\néé\néé\n', { bytes: 12 });

      assert.deepEqual(page, { text: 'éé\néé\n', lines: 2, end: 'range' });
    },
  },
  {
    name: 'cuts a first line that is too long between characters',
    async run(subject) {
      const page = await pageFrom(subject, '😀😀😀\nnext\n', { bytes: 10 });

      assert.deepEqual(page, { text: '😀😀', lines: 1, end: 'long_line' });
    },
  },
  {
    name: 'knows the last page, and has nothing past it',
    async run(subject) {
      const last = await pageFrom(subject, '1\n2\n3\n', { line: 2, lines: 2 });
      const beyond = await pageFrom(subject, '1\n2\n3\n', { line: 9 });

      assert.deepEqual([last?.text.trimEnd(), last?.end], ['2\n3', 'file']);
      assert.deepEqual(beyond, { text: '', lines: 0, end: 'file' });
    },
  },
];
