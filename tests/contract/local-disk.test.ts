import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from '@jest/globals';
import { LocalDisk } from '../../src/adapters/local/files/local-disk.js';
import { MemoryDisk } from '../../src/adapters/memory/memory-disk.js';
import { localDiskContract, type LocalDiskSubject } from '../../src/testing/local-disk.js';
import { scratchFolders } from '../support/scratch-folder.js';

const newFolder = scratchFolders();

function inMemory(): LocalDiskSubject {
  const disk = new MemoryDisk();
  disk.tree.addFolder('/w');

  return {
    disk,
    folder: '/w',
    addFile: (name, content) => disk.tree.addFile(`/w/${name}`, content),
    addLink: (name, target) => disk.tree.addLink(`/w/${name}`, target),
    addSpecial: (name) => disk.tree.addSpecial(`/w/${name}`),
  };
}

function onDisk(): LocalDiskSubject {
  const folder = newFolder();

  return {
    disk: new LocalDisk(),
    folder,
    addFile(name, content) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    },
    addLink: (name, target) => symlinkSync(target, join(folder, name)),
    addSpecial: (name) => execFileSync('mkfifo', [join(folder, name)]),
  };
}

describe.each([
  ['memory', inMemory],
  ['this machine', onDisk],
])('the disk of %s', (_name, open) => {
  test.each([...localDiskContract])('$name', ({ run }) => run(open()));
});
