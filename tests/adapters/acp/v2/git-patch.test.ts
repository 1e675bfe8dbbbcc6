import { expect, test } from '@jest/globals';
import { applyPatch } from 'diff';
import { gitPatch } from '../../../../src/adapters/acp/v2/git-patch.js';
import { showChange } from '../../../../src/domain/workspace/show-change.js';

const LONG = Array.from({ length: 2000 }, (_, index) => `line ${index + 1}\n`).join('');

async function patchOf(
  before: string | undefined,
  after: string,
  { path = '/p/a.txt', budget = 2000, isSecret = false } = {},
) {
  const shown = await showChange(path, before, after, budget, isSecret);

  return gitPatch(
    path,
    shown.filter((item) => item.type === 'diff'),
  );
}

test('a new file is one hunk against /dev/null', async () => {
  expect(await patchOf(undefined, 'a\n')).toBe(
    'diff --git /p/a.txt /p/a.txt\nnew file mode 100644\n--- /dev/null\n+++ /p/a.txt\n@@ -0,0 +1,1 @@\n+a\n',
  );
});

test('an excerpt has the line numbers of its file', async () => {
  expect(await patchOf(LONG, LONG.replace('line 700\n', 'x\n'))).toContain('@@ -697,6 +697,6 @@');
});

test.each([
  ['a last line without a newline', 'a\nb', 'a\nc', {}],
  ['an emptied file', 'a\n', '', {}],
  ['the start of a long file', LONG, LONG.replace('line 1\n', 'x\n'), {}],
  ['the end of a long file', LONG, `${LONG}x\n`, {}],
  ['the end of a long file without a newline', `${LONG}a`, `${LONG}b`, {}],
  ['places far apart', LONG, LONG.replace('line 9\n', '').replace('line 1900\n', 'x\ny\n'), {}],
  ['every line', LONG, LONG.toUpperCase(), { budget: 100_000 }],
  [
    'a secret file, without its other lines',
    LONG,
    LONG.replace('line 9\n', 'line 9\nx\n'),
    { isSecret: true },
  ],
])('a patch to %s applies', async (_, before, after, options) => {
  expect(applyPatch(before, await patchOf(before, after, options))).toBe(after);
});

test('a name that would break its line is quoted', async () => {
  expect(await patchOf('a\n', 'b\n', { path: '/p/a"\nb' })).toContain('+++ "/p/a\\"\\012b"\n');
});
