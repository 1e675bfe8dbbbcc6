import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, jest, test } from '@jest/globals';
import { scratchFolders } from '../../support/scratch-folder.js';

const newFolder = scratchFolders();

/** Searches with a shell script in ripgrep's place, or with nothing there. */
async function searchWith(script: string | undefined) {
  const path = newFolder();
  const rgPath = join(path, 'rg');
  if (script) writeFileSync(rgPath, `#!/bin/sh\n${script}\n`, { mode: 0o755 });

  jest.resetModules();
  jest.unstable_mockModule('@vscode/ripgrep', () => ({ rgPath }));

  const { searchFiles } = await import('../../../src/adapters/local/files/ripgrep.js');
  const query = { pattern: 'x', path, lineCharacters: 100 };
  const found = [];

  for await (const matches of searchFiles(query, new AbortController().signal)) {
    found.push(...matches);
  }

  return found;
}

const MATCH = String.raw`printf '/a\0001:1:x\n'`;

test.each([
  ['panics', 'echo panicked >&2; exit 101', /exit code 101.*panicked/],
  ['crashes after a match', `${MATCH}; exit 3`, /exit code 3/],
  ['cannot load', 'echo "no library" >&2; exit 1', /exit code 1.*no library/],
  ['ends without a word, as on Windows when a DLL is missing', 'exit 53', /exit code 53/],
  ['is killed', 'kill -KILL $$', /SIGKILL/],
  ['fails for another cause than the pattern', 'echo "rg: no memory" >&2; exit 2', /no memory/],
  ['finds nothing and could not read everything', 'exit 2', /could not search every file/],
])('a search fails if ripgrep %s', async (_name, script, message) => {
  await expect(searchWith(script)).rejects.toMatchObject({
    code: 'search_failed',
    message: expect.stringMatching(message),
  });
});

test('a search fails if ripgrep cannot start', async () => {
  await expect(searchWith(undefined)).rejects.toMatchObject({ code: 'search_unavailable' });
});

test('an unreadable file does not cost the matches in the others', async () => {
  expect(await searchWith(`${MATCH}; exit 2`)).toEqual([
    { path: '/a', line: 1, text: 'x', column: 0 },
  ]);
});
