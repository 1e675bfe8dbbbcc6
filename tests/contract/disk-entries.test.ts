import { realpathSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { FileWriter } from '../../src/adapters/local/files/file-writer.js';
import { LocalEntries } from '../../src/adapters/local/files/local-entries.js';
import { SystemClock } from '../../src/adapters/local/system-clock.js';
import { MemoryTree } from '../../src/adapters/memory/memory-tree.js';
import type { DiskEntry } from '../../src/ports/disk-entries.js';
import { MemoryEntries } from '../support/memory-entries.js';
import { scratchFolders } from '../support/scratch-folder.js';

const newFolder = scratchFolders();
const { signal } = new AbortController();
const CHANGED = { code: 'file_changed' };

const file = (text: string) => ({ bytes: Buffer.from(text), isLink: false, permissions: 0o644 });
const link = (target: string) => ({ bytes: Buffer.from(target), isLink: true });

describe.each([
  ['memory', () => new MemoryEntries(new MemoryTree())],
  ['the local disk', () => new LocalEntries(new FileWriter(newFolder(), new SystemClock()))],
])('entries in %s', (_name, create) => {
  function open() {
    const [entries, root] = [create(), realpathSync(newFolder())];

    return {
      entries,
      root,
      read: (name: string) => entries.read(`${root}/${name}`),
      put: (name: string, before?: DiskEntry, after?: DiskEntry) =>
        entries.replace(`${root}/${name}`, before, after, signal),
    };
  }

  test('a path goes from any entry to any other, only from the one that is named', async () => {
    const { read, put } = open();
    let before: DiskEntry | undefined;

    for (const after of [file('a'), file('\0'), link('x'), link('y'), file(''), undefined]) {
      await expect(put('d/f', file('other'), after)).rejects.toMatchObject(CHANGED);
      await put('d/f', before, after);

      expect({ entry: await read('d/f') }).toMatchObject({ entry: after });
      before = after;
    }
  });

  test('no link is followed', async () => {
    const { read, put } = open();
    await put('d/f', undefined, file('a'));
    await put('l', undefined, link('d'));

    expect(await read('l/f')).toBeUndefined();
    await expect(put('l/g', undefined, file('b'))).rejects.toMatchObject(CHANGED);
  });

  test('folders give way and are removed only when they are empty', async () => {
    const { entries, root, read, put } = open();
    await put('d/e/f', undefined, file('a'));

    await expect(put('d', undefined, file('b'))).rejects.toMatchObject(CHANGED);
    expect(await entries.removeFolder(`${root}/d/e`, 0)).toBe(false);

    await put('d/e/f', file('a'));
    await entries.makeRoom(`${root}/d/g/h`);
    expect(await entries.removeFolder(`${root}/d/g`, 0)).toBe(true);

    await put('d', undefined, file('b'));
    expect(await read('d')).toMatchObject(file('b'));
  });

  test('text keeps its mark, and binary bytes have none', () => {
    const { entries } = open();
    const marked = Buffer.from('\ufeffa');

    expect(entries.decode(marked)).toMatchObject({ text: 'a', hasMark: true });
    expect(entries.encode('/f', marked, 'b')).toEqual(Buffer.from('\ufeffb'));
    expect(entries.decode(Uint8Array.of(0, 1))).toBeUndefined();
  });
});
