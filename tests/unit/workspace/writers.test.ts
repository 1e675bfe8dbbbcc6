import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { MemoryDisk } from '../../../src/adapters/memory/memory-disk.js';
import { MemoryFileLocks } from '../../../src/adapters/memory/memory-file-locks.js';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { MemoryTree } from '../../../src/adapters/memory/memory-tree.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { bufferBench, FileBench, memoryBench } from '../../support/file-bench.js';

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
    const bench = new FileBench('/w', files, new MemoryDisk(tree));
    const path = writer === 'b' ? 'link' : 'f';
    const record = bench.recorder.record.bind(bench.recorder);

    Object.assign(bench.workspace, { locks });
    bench.permissions.authorize = pause;
    bench.recorder.record = (events) => record(events).finally(pause);

    for (const round of ROUNDS) {
      const [old, fresh] = [`${writer}${round} old`, `${writer}${round} new`];
      await bench.nextTurn();

      const change =
        round === 1
          ? bench.read(path).then((seen) => bench.write(path, String(seen).replace(old, fresh)))
          : bench.edit(path, old, fresh);

      await change.then(
        () => promised.add(fresh),
        (error) => expect(error).toBeInstanceOf(Failure),
      );
    }

    if (writer !== 'c') return;

    // An undo takes back one of its own edits, and nothing else.
    const before = ROUNDS.map((round) => `c${round} new`).filter((line) => promised.has(line));
    if ((await bench.undo()).includes('restored')) promised.delete(before.at(-1)!);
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
      { seed: 13, numRuns: 150 },
    );
  },
);

test('an edit is made afresh on a save that comes at the last moment', async () => {
  const bench = memoryBench({ a: 'old\n' });
  const record = bench.recorder.record.bind(bench.recorder);

  bench.recorder.record = (events) => {
    if (bench.recorder.stored.length === 0) bench.tree.addFile('/w/a', 'old\nmine\n');

    return record(events);
  };

  await bench.edit('a', 'old', 'new');
  expect(bench.content('a')).toBe('new\nmine\n');

  await bench.undo();
  expect(bench.content('a')).toBe('old\nmine\n');
});

test("what the user types right after a write is not taken for the editor's tidying", async () => {
  const bench = bufferBench({}, { a: 'old\n' });
  bench.port.write = async (path, text) => void bench.buffers.set(path, `${text}mine\n`);

  await bench.read('a');
  expect((await bench.edit('a', 'old', 'new')).content).toMatch(/changed again since/);

  await expect(bench.write('a', 'x')).rejects.toThrow(/have not seen/);
  expect(await bench.undo()).toMatch(/left alone/);
  expect(bench.buffers.get('/w/a')).toBe('new\nmine\n');
});

test('neither a write nor a redo brings back a project that has gone', async () => {
  const bench = memoryBench();
  await bench.write('a', 'x');
  await bench.undo();
  bench.tree.remove('/w');

  await expect(bench.write('src/b', 'x')).rejects.toThrow(/the folder \/w is gone/);
  expect(await bench.redo()).toMatch(/is gone/);
  expect(bench.tree.find('/w')).toBeUndefined();
});
