import { describe, test } from '@jest/globals';
import { LocalDisk } from '../../src/adapters/local/files/local-disk.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemoryFileSystem } from '../../src/adapters/memory/memory-file-system.js';
import { DEFAULT_LIMITS as limits } from '../../src/domain/base/limits.js';
import { chooseFiles } from '../../src/domain/workspace/editor-files.js';
import { fileSystemContract } from '../../src/testing/file-system.js';
import { connectFiles, FILE_EDITORS } from '../support/file-editors.js';
import { localFiles } from '../support/local-files.js';
import { scratchFolders } from '../support/scratch-folder.js';

const newFolder = scratchFolders();

const guardedZed = () =>
  chooseFiles({
    editor: { port: connectFiles(FILE_EDITORS.zed), reads: true, writes: true },
    local: new MemoryFileSystem(),
    disk: new LocalDisk(),
    clock: new FakeClock(),
    limits,
  });

describe.each([
  ['memory', () => new MemoryFileSystem()],
  ['the local disk', () => localFiles(newFolder())],
  ['ACP to Zed', () => connectFiles(FILE_EDITORS.zed)],
  ['ACP to acpx', () => connectFiles(FILE_EDITORS.acpx)],
  ['ACP to CodeCompanion', () => connectFiles(FILE_EDITORS.codeCompanion)],
  ['ACP to Zed, guarded', guardedZed],
])('files in %s', (_name, open) => {
  test.each([...fileSystemContract])('$name', ({ run }) =>
    run({ files: open(), folder: newFolder() }),
  );
});
