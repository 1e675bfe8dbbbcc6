import assert from 'node:assert/strict';
import { resolvePath } from '../domain/workspace/paths.js';
import type { LocalDiskPort } from '../ports/local-disk.js';

/** A disk and the means to fill it. Names are relative to `folder`, and their folders are made. */
export interface LocalDiskSubject {
  readonly disk: LocalDiskPort;
  /** The real path of an empty folder. */
  readonly folder: string;

  addFile(name: string, content: string | Uint8Array): void;
  addLink(name: string, target: string): void;
  addSpecial(name: string): void;
}

const signal = new AbortController().signal;
const PNG = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0, 0, 0);

function at({ folder }: LocalDiskSubject, name: string): string {
  return resolvePath(folder, name);
}

async function all<Item>(batches: AsyncIterable<readonly Item[]>): Promise<Item[]> {
  const items: Item[] = [];
  for await (const batch of batches) items.push(...batch);

  return items;
}

async function found(subject: LocalDiskSubject, pattern: string, name = '.'): Promise<string[]> {
  const query = { pattern, path: at(subject, name), lineCharacters: 100 };
  const matches = await all(subject.disk.search(query, signal));

  return matches
    .map(({ path, line, text }) => `${path.slice(subject.folder.length + 1)}:${line}:${text}`)
    .sort();
}

export const localDiskContract: readonly {
  name: string;
  run(subject: LocalDiskSubject): Promise<void>;
}[] = [
  {
    name: 'refuses to follow an endless path',
    async run(subject) {
      await assert.rejects(subject.disk.realPath(at(subject, 'a/'.repeat(100_000))), {
        code: 'file_access',
      });
    },
  },
  {
    name: 'tells kinds apart through symlinks',
    async run(subject) {
      subject.addFile('d/a', '');
      subject.addSpecial('pipe');
      subject.addLink('link', 'd/a');
      subject.addLink('dangling', 'nowhere');

      const names = ['d/a', 'd', 'pipe', 'link', 'dangling', 'd/a/below'];
      const kinds = await Promise.all(names.map((name) => subject.disk.kindOf(at(subject, name))));

      assert.deepEqual(kinds, ['file', 'folder', 'other', 'file', undefined, undefined]);
    },
  },
  {
    name: 'follows symlinks to names that do not exist yet, and refuses a loop',
    async run(subject) {
      subject.addFile('d/a', '');
      subject.addLink('link', 'd');
      subject.addLink('dangling', 'link/later');
      subject.addLink('loop', 'loop');

      assert.equal(
        await subject.disk.realPath(at(subject, 'dangling/b')),
        at(subject, 'd/later/b'),
      );
      await assert.rejects(subject.disk.realPath(at(subject, 'loop')), /loop of symlinks/);
    },
  },
  {
    name: 'lists a folder in order, and a missing one as empty',
    async run(subject) {
      for (const name of ['b', 'a/deep', '.c']) subject.addFile(name, '');

      assert.deepEqual([...(await subject.disk.list(subject.folder))], ['.c', 'a', 'b']);
      assert.deepEqual(await subject.disk.list(at(subject, 'missing')), []);
    },
  },
  {
    name: 'reads a document clean and bounded, and only from a regular file',
    async run(subject) {
      subject.addFile('a.md', '\ufeffa\r\né');
      subject.addSpecial('pipe');

      const read = (name: string, bytes: number): unknown =>
        subject.disk.readDocument(at(subject, name), bytes);

      assert.deepEqual(await read('a.md', 100), { text: 'a\né', truncated: false });
      assert.deepEqual(await read('a.md', 7), { text: 'a\n', truncated: true });
      for (const name of ['pipe', '.', 'missing']) assert.equal(await read(name, 9), undefined);
    },
  },
  {
    name: 'reads saved text, and says why it cannot',
    async run(subject) {
      subject.addFile('a', '\ufeffa\r\n');
      subject.addFile('binary', PNG);
      subject.addSpecial('pipe');

      const read = (name: string, bytes = 100): Promise<unknown> =>
        subject.disk.readSaved(at(subject, name), bytes);

      assert.deepEqual(await read('a'), { text: 'a\r\n', encoding: 'utf-8', hasMark: true });
      assert.equal(await read('missing'), undefined);
      await assert.rejects(read('a', 2), { code: 'file_too_large' });
      await assert.rejects(read('binary'), { code: 'binary_file' });
      await assert.rejects(read('pipe'), { code: 'not_a_file' });
    },
  },
  {
    name: 'knows an image by its bytes',
    async run(subject) {
      subject.addFile('shot', PNG);
      subject.addFile('text.png', 'words');

      assert.deepEqual(await subject.disk.readImage(at(subject, 'shot'), 100), {
        mimeType: 'image/png',
        data: Buffer.from(PNG).toString('base64'),
      });
      assert.equal(await subject.disk.readImage(at(subject, 'text.png'), 100), undefined);
      await assert.rejects(subject.disk.readImage(at(subject, 'shot'), 5), {
        code: 'file_too_large',
      });
    },
  },
  {
    name: 'gives the bytes of a file, if it can',
    async run(subject) {
      const { disk } = subject;
      if (!disk.readBytes) return;

      subject.addFile('shot', PNG);

      assert.deepEqual([...((await disk.readBytes(at(subject, 'shot'), 100)) ?? [])], [...PNG]);
      assert.equal(await disk.readBytes(at(subject, 'missing'), 100), undefined);
      await assert.rejects(disk.readBytes(at(subject, 'shot'), 5), { code: 'file_too_large' });
    },
  },
  {
    name: 'removes a file, also twice',
    async run(subject) {
      subject.addFile('a', '');

      await subject.disk.remove(at(subject, 'a'));
      await subject.disk.remove(at(subject, 'a'));

      assert.deepEqual([...(await subject.disk.list(subject.folder))], []);
    },
  },
  {
    name: 'walks hidden files, but not ignored ones, .git or symlinks',
    async run(subject) {
      for (const name of ['d/é', '.git/config', 'out/a', 'd/a.log']) subject.addFile(name, '');
      subject.addFile('.gitignore', 'out/\r\n*.log\r\n');
      subject.addLink('link', 'd');

      const files = await all(subject.disk.walk(subject.folder, signal));

      assert.deepEqual(files.sort(), [at(subject, '.gitignore'), at(subject, 'd/é')]);
    },
  },
  {
    name: 'searches text files that are not ignored, whatever their line endings',
    async run(subject) {
      subject.addFile('.gitignore', 'out');
      subject.addFile('a', 'hay\r\ngrün needle\r\n');
      subject.addFile('d/b', '\ufeffneedle');
      subject.addFile('out/c', 'needle\n');
      subject.addFile('binary', '\0needle\n');

      assert.deepEqual(await found(subject, 'ne+dle$'), ['a:2:grün needle', 'd/b:1:needle']);
      assert.deepEqual(await found(subject, '(?i)NEEDLE', 'd/b'), ['d/b:1:needle']);
      assert.deepEqual(await found(subject, 'needle', 'binary'), []);
    },
  },
  {
    name: 'takes a pattern as a pattern, and refuses a bad one',
    async run(subject) {
      subject.addFile('a', 'run --version\n');

      assert.deepEqual(await found(subject, '--version'), ['a:1:run --version']);
      await assert.rejects(found(subject, 'open('), { code: 'invalid_input' });
    },
  },
  {
    name: 'ends a cancelled search',
    async run({ disk, folder }) {
      await assert.rejects(all(disk.walk(folder, AbortSignal.abort())), { code: 'cancelled' });
    },
  },
];
