import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach } from '@jest/globals';

/** Returns a maker of empty folders, each of which is removed after its test. */
export function scratchFolders() {
  const made: string[] = [];

  afterEach(() => {
    for (const folder of made.splice(0)) rmSync(folder, { recursive: true, force: true });
  });

  return () => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'berth-files-')));
    made.push(folder);

    return folder;
  };
}
