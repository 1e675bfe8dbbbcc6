import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FileWriter } from '../../src/adapters/local/files/file-writer.js';
import { LocalDisk } from '../../src/adapters/local/files/local-disk.js';
import { LocalFileSystem } from '../../src/adapters/local/files/local-file-system.js';
import { SystemClock } from '../../src/adapters/local/system-clock.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { FileFixture } from './file-fixture.js';

export function localFiles(home: string) {
  return new LocalFileSystem(DEFAULT_LIMITS, new FileWriter(home, new SystemClock()));
}

/** Returns a maker of workspaces on the real disk, each with a home of its own. */
export function diskFixtures(newFolder: () => string) {
  return (files: Record<string, string | Buffer> = {}) => {
    const [cwd, home] = [newFolder(), newFolder()];
    const path = (name: string) => join(cwd, name);
    for (const [name, content] of Object.entries(files)) writeFileSync(path(name), content);

    const fixture = new FileFixture(cwd, localFiles(home), new LocalDisk());

    return Object.assign(fixture, {
      home,
      path,
      bytes: (name: string) => readFileSync(path(name)),
    });
  };
}
