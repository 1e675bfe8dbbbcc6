import { describe } from '@jest/globals';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import { MemoryDisk } from '../../../../src/adapters/memory/memory-disk.js';
import { MemoryFileSystem } from '../../../../src/adapters/memory/memory-file-system.js';
import { type FileContent, MemoryTree } from '../../../../src/adapters/memory/memory-tree.js';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { findFilesTool } from '../../../../src/domain/tools/find-files.js';
import { readFileTool } from '../../../../src/domain/tools/read-file.js';
import { searchTool } from '../../../../src/domain/tools/search.js';
import { chooseFiles } from '../../../../src/domain/workspace/editor-files.js';
import { codeCell, notebook, png, printed } from '../../../support/documents.js';
import { memoryFixture } from '../../../support/file-fixture.js';
import * as edges from '../../../support/limit-tests.js';

const { endOf, forever, letters, lookAt, testAmount, testTime, times } = edges;

const PNG_SIGNATURE = [0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a];

function project(limits: Limits, files: Record<string, FileContent>) {
  const fixture = memoryFixture(files);

  Object.assign(fixture.limits, limits);

  return fixture;
}

async function read(limits: Limits, text: string) {
  return JSON.stringify(await project(limits, { a: text }).read('a'));
}

describe('reading and editing', () => {
  testAmount('readLines', 3, [/^[^[]*$/, /Lines 1-3 of 4.*offset=4/], (lines, limits) =>
    read(limits, 'line\n'.repeat(lines)),
  );

  testAmount('readBytes', 90, [/^[^[]*$/, /Lines 1-1 of 2.*offset=2/], (bytes, limits) =>
    read(limits, `€€€\n${letters(bytes - 11)}\n`),
  );

  testAmount('editBytes', 90, ['done', /large/], (bytes, limits) =>
    endOf(project(limits, { a: 'old' }).edit('a', 'old', `€${letters(bytes - 3)}`)),
  );

  testAmount('imageFileBytes', 90, ['done', /large/], (bytes, limits) => {
    const image = new Uint8Array(bytes);

    image.set(PNG_SIGNATURE);

    return endOf(project(limits, { 'a.png': image }).call(readFileTool, { path: 'a.png' }));
  });

  testAmount('decodedFileBytes', 90, ['done', /larger than 90 bytes/], (bytes, limits) =>
    endOf(project(limits, { 'a.gif': `GIF89a${letters(bytes - 6)}` }).read('a.gif')),
  );

  testAmount(
    'imageSide',
    90,
    [1, 2],
    async (side, limits) => (await project(limits, { 'a.png': png(side, 1) }).read('a.png')).length,
  );

  testAmount('notebookOutputCharacters', 90, [/x{90}/, /Output cut/], (length, limits) =>
    project(limits, { 'a.ipynb': notebook(codeCell('', printed(letters(length)))) }).read(
      'a.ipynb',
    ),
  );

  testAmount('diffCharacters', 90, [/^first/, /^-\n/], async (size, limits) => {
    const before = `first\n${'-\n'.repeat(10)}old`;
    const fixture = project(limits, { a: before });
    const { display } = await fixture.edit('a', 'old', letters(size - 2 * before.length + 3));

    return display.find(({ type }) => type === 'diff').oldText;
  });
});

describe("an editor's files", () => {
  const { signal } = new AbortController();

  /** Each file holds `old`, and the editor answers for all of them alike. */
  function through(limits: Limits, answer: () => Promise<string>, paths = ['/0']) {
    const [tree, clock] = [new MemoryTree(), new FakeClock()];
    const editor = { port: { read: answer, write: forever }, reads: true, writes: true };
    const [local, disk] = [new MemoryFileSystem(tree), new MemoryDisk(tree)];

    for (const path of paths) tree.addFile(path, 'old');

    return { tree, clock, files: chooseFiles({ editor, local, disk, clock, limits }) };
  }

  testTime('editorFileSeconds', 7, ['waiting', /within 7 s/], (limits) => {
    const { files, clock } = through(limits, forever);

    return { clock, look: lookAt(files.read('/0', signal)) };
  });

  /** Reads the files, then changes the first behind the editor's back and reads it again. */
  async function stale(limits: Limits, count: number) {
    const paths = times(count, (id) => `/${id}`);
    const { files, tree, clock } = through(limits, async () => 'old', paths);

    for (const path of paths) await files.read(path, signal);
    tree.addFile('/0', 'new');

    return { clock, look: lookAt(files.read('/0', signal)) };
  }

  testTime('staleBufferSeconds', 7, ['waiting', /^Conflict/], (limits) => stale(limits, 1));

  testAmount('watchedFiles', 3, [/^Conflict/, 'done'], async (count, limits) => {
    const { clock, look } = await stale(limits, count);

    await clock.advance(60_000);

    return look();
  });
});

describe('searching', () => {
  const search = async (limits: Limits, text: string) =>
    (await project(limits, { a: text }).call(searchTool, { pattern: 'x' })).content;

  testAmount('searchMatches', 3, [/a:3:x$/, /a:3:x\n\n\[Only 3/], (matches, limits) =>
    search(limits, 'x\n'.repeat(matches)),
  );

  testAmount('searchLineCharacters', 7, ['a:1:xxxxxxx', /^a:1:xxxxxxx…\n/], (length, limits) =>
    search(limits, letters(length)),
  );

  testAmount('foundFiles', 3, ['0\n1\n2', /^0\n1\n2\n\n\[Only 3/], async (count, limits) => {
    const files = Object.fromEntries(times(count, (id) => [id, '']));

    return (await project(limits, files).call(findFilesTool, { pattern: '*' })).content;
  });

  testTime('searchCountSeconds', 7, ['waiting', 'done'], (limits) => {
    const fixture = project({ ...limits, searchMatches: 1 }, {});
    const match = { path: '/w/a', line: 1, text: 'x' };

    fixture.workspace.disk!.search = async function* () {
      for (;;) {
        yield [match, match];
        await new Promise<void>((resolve) => fixture.clock.schedule(1000, resolve));
      }
    };

    const result = fixture
      .call(searchTool, { pattern: 'x' })
      .then(({ content }) => expect(content).toMatch(/of at least 14 matching/));

    return { clock: fixture.clock, look: lookAt(result) };
  });

  testTime('searchSeconds', 7, ['waiting', /over 7 s/], (limits) => {
    const fixture = project(limits, {});

    fixture.workspace.disk!.search = async function* () {
      yield await forever();
    };

    return { clock: fixture.clock, look: lookAt(fixture.call(searchTool, { pattern: 'x' })) };
  });
});
