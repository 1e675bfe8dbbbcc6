import { expect, test } from '@jest/globals';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { withOwnFiles } from '../../../src/domain/workspace/editor-files.js';

const { signal } = new AbortController();

test.each([
  ['/u/.berth/AGENTS.md', 'local'],
  ['/u/.berth-other/a', 'editor'],
  ['/u/.berth/project/a', 'editor'],
] as const)('%s is kept by the %s file system', async (path, holder) => {
  const systems = { editor: new MemoryFileSystem(), local: new MemoryFileSystem() };
  const own = { local: systems.local, folders: ['/u/.berth'], roots: ['/u/.berth/project'] };
  const files = withOwnFiles(systems.editor, own);

  await files.write(path, 'text', signal);

  expect(await systems[holder].read(path, signal)).toBe('text');
  expect(await files.read(path, signal)).toBe('text');
});
