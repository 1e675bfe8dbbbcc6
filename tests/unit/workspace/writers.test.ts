import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { MemoryDisk } from '../../../src/adapters/memory/memory-disk.js';
import { MemoryFileLocks } from '../../../src/adapters/memory/memory-file-locks.js';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { MemoryTree } from '../../../src/adapters/memory/memory-tree.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { bufferFixture, FileFixture, memoryFixture } from '../../support/file-fixture.js';

const WRITERS = ['a', 'b', 'c'];
const ROUNDS = [0, 1, 2];

/** Several sessions and a user work on one file. The scheduler orders each of their steps. */
async function race(scheduler: fc.Scheduler, isEditor: boolean) {
  const lines = WRITERS.flatMap((writer) => ROUNDS.map((round) => `${writer}${round} old\n`));
  const tree = new MemoryTree({ '/w/f': lines.join('') }).addLink('/w/link', 'f');
  const disk = new MemoryFileSystem(tree);
  const locks = new MemoryFileLocks();
  const pause = () => scheduler.schedule(Promise.resolve());
  const text = () => String(tree.content('/w/f'));
  const promised = new Set<string>();

  const files = {
    read: (path, signal) => disk.read(path, signal).finally(pause),
    // An editor cannot compare and write at once, so its write comes straight after the last look.
    ...(isEditor
      ? { read: (path, signal) => pause().then(() => disk.read(path, signal)) }
      : { replace: (...args) => pause().then(() => disk.replace(...args)) }),
    write: (...args) => disk.write(...args).finally(pause),
  };

  async function work(writer: string) {
    const fixture = new FileFixture('/w', files, new MemoryDisk(tree));
    const path = writer === 'b' ? 'link' : 'f';
    const record = fixture.recorder.record.bind(fixture.recorder);

    Object.assign(fixture.workspace, { locks });
    fixture.permissions.authorize = pause;
    fixture.recorder.record = (events) => record(events).finally(pause);

    for (const round of ROUNDS) {
      const [old, fresh] = [`${writer}${round} old`, `${writer}${round} new`];
      await fixture.nextTurn();

      const change =
        round === 1
          ? fixture.read(path).then((seen) => fixture.write(path, String(seen).replace(old, fresh)))
          : fixture.edit(path, old, fresh);

      await change.then(
        () => promised.add(fresh),
        (error) => expect(error).toBeInstanceOf(Failure),
      );
    }

    if (writer !== 'c') return;

    // An undo takes back one of its own edits, and nothing else.
    const before = ROUNDS.map((round) => `c${round} new`).filter((line) => promised.has(line));
    if ((await fixture.undo()).includes('Restored')) promised.delete(before.at(-1)!);
  }

  async function save(round: number) {
    await pause();
    tree.addFile('/w/f', `${text()}typed${round}\n`);
    promised.add(`typed${round}`);
    if (round < 4) await save(round + 1);
  }

  await scheduler.waitFor(Promise.all([...WRITERS.map(work), save(0)]));

  expect(
    text()
      .match(/\w\d new|typed\d/g)
      ?.sort(),
  ).toEqual([...promised].sort());
}

test.each([
  ['the disk', false],
  ['an editor', true],
])(
  'several writers and a saving user lose nothing on %s, in any order',
  async (_name, isEditor) => {
    await fc.assert(
      fc.asyncProperty(fc.scheduler(), (scheduler) => race(scheduler, isEditor)),
      { seed: 13, numRuns: 40 },
    );
  },
);

test('an edit is made afresh on a save that comes at the last moment', async () => {
  const fixture = memoryFixture({ a: 'old\n' });
  const record = fixture.recorder.record.bind(fixture.recorder);

  fixture.recorder.record = (events) => {
    if (fixture.recorder.stored.length === 0) fixture.tree.addFile('/w/a', 'old\nmine\n');

    return record(events);
  };

  await fixture.edit('a', 'old', 'new');
  expect(fixture.content('a')).toBe('new\nmine\n');

  await fixture.undo();
  expect(fixture.content('a')).toBe('old\nmine\n');
});

test("what the user types right after a write is not taken for the editor's tidying", async () => {
  const fixture = bufferFixture({}, { a: 'old\n' });
  fixture.port.write = async (path, text) => void fixture.buffers.set(path, `${text}mine\n`);

  await fixture.read('a');
  expect((await fixture.edit('a', 'old', 'new')).content).toMatch(/changed again since/);

  await expect(fixture.write('a', 'x')).rejects.toThrow(/have not seen/);
  expect(await fixture.undo()).toMatch(/Left alone/);
  expect(fixture.buffers.get('/w/a')).toBe('new\nmine\n');
});

test('neither a write nor a redo brings back a project that has gone', async () => {
  const fixture = memoryFixture();
  await fixture.write('a', 'x');
  await fixture.undo();
  fixture.tree.remove('/w');

  await expect(fixture.write('src/b', 'x')).rejects.toThrow(/the folder \/w is gone/);
  expect(await fixture.redo()).toMatch(/is gone/);
  expect(fixture.tree.find('/w')).toBeUndefined();
});
