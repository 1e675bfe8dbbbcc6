import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { toToolCallUpdate } from '../../../../src/adapters/acp/v1/tool-call.js';
import { gitPatch } from '../../../../src/adapters/acp/v2/git-patch.js';
import { showChange } from '../../../../src/domain/workspace/show-change.js';

const LONG = Array.from({ length: 2000 }, (_, index) => `line ${index + 1}\n`).join('');
const APART = LONG.replace('line 9\n', '').replace('line 1900\n', 'x\ny\n');
const crlf = (text: string) => text.replaceAll('\n', '\r\n');
const mixed = (text: string) => text.replaceAll(/(?<=[02468])\n/g, '\r\n');

async function patchOf(
  before: string | undefined,
  after: string,
  { name = 'a.txt', budget = 2000, isSecret = false, fate = {} } = {},
) {
  const shown = await showChange(`/${name}`, before, after, budget, isSecret);

  return gitPatch(shown.flatMap((item) => (item.type === 'diff' ? { ...item, ...fate } : [])));
}

/** The files that Git leaves. It drops the first part of a path, so the folder is the root. */
function applied(name: string, before: string, input: string, flags: string[] = []) {
  const cwd = mkdtempSync(join(tmpdir(), 'berth-'));

  try {
    writeFileSync(join(cwd, name), before);
    execFileSync('git', ['apply', ...flags], {
      cwd,
      input,
      env: { PATH: process.env.PATH },
      stdio: 'pipe',
    });

    return readdirSync(cwd).map((file) => [file, readFileSync(join(cwd, file), 'utf8')]);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

test('a new file is one hunk against /dev/null', async () => {
  expect(await patchOf(undefined, 'a\n')).toBe(
    'diff --git /a.txt /a.txt\nnew file mode 100644\n--- /dev/null\n+++ /a.txt\n@@ -0,0 +1,1 @@\n+a\n',
  );
});

test('an excerpt has the line numbers of its file', async () => {
  expect(await patchOf(LONG, LONG.replace('line 700\n', 'x\n'))).toContain('@@ -697,6 +697,6 @@');
});

test.each<[string, string, string, Parameters<typeof patchOf>[2]]>([
  ['a last line without a newline', 'a\nb', 'a\nc', {}],
  ['an emptied file', 'a\n', '', {}],
  ['the start of a long file', LONG, LONG.replace('line 1\n', 'x\n'), {}],
  ['the end of a long file', LONG, `${LONG}x\n`, {}],
  ['the end of a long file without a newline', `${LONG}a`, `${LONG}b`, {}],
  ['places far apart', LONG, APART, {}],
  ['places far apart, the last without a newline', `${LONG}a`, `${APART}b`, {}],
  ['every line', LONG, LONG.toUpperCase(), { budget: 100_000 }],
  ['a file with CRLF', 'a\r\nb\r\nc', 'a\r\nx\r\nc', {}],
  ['one place in a long file with CRLF', crlf(LONG), crlf(LONG.replace('line 9\n', '')), {}],
  ['places far apart, with CRLF', crlf(LONG), crlf(APART), {}],
  ['a file with mixed line endings', 'a\r\nb\nc\rd\r\n', 'a\r\nx\r\nc\rd\r\n', {}],
  ['a line ending alone', 'a\nb\n', 'a\r\nb\n', {}],
  ['one place in a long mixed file', mixed(LONG), mixed(LONG.replace('line 9\n', '')), {}],
  ['places far apart, with mixed line endings', mixed(LONG), mixed(APART), {}],
  ['a name with spaces', 'a\n', 'b\n', { name: 'my old é.txt' }],
  ['a name that would break its line', 'a\n', 'b\n', { name: 'a"\nb' }],
  ['a secret file, without its other lines', LONG, APART, { isSecret: true }],
])('Git applies a patch to %s', async (_, before, after, options = {}) => {
  const { name = 'a.txt', isSecret } = options;
  const patch = await patchOf(before, after, options);

  expect(applied(name, before, patch, isSecret ? ['--unidiff-zero'] : [])).toEqual([[name, after]]);
});

test('Git applies the patch of a deleted file', async () => {
  const patch = await patchOf('a\n', '', { fate: { isDeleted: true } });

  expect(applied('a.txt', 'a\n', patch)).toEqual([]);
});

test('a mere move is a rename, and no diff at all in version 1', async () => {
  const move = { type: 'diff', path: '/b', oldText: '', newText: '', movedFrom: '/a' } as const;
  const card = { type: 'card_changed', callId: 'call', content: [move] } as const;

  expect(await gitPatch([move])).toBe('diff --git /a /b\nrename from /a\nrename to /b\n');
  expect(toToolCallUpdate(card).content).toEqual([]);
});
