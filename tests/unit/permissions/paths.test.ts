import { expect, test } from '@jest/globals';
import { edit, setUpGate, read } from '../../support/permission-gate.js';

test.each([
  ['/w/new/file', 'yes'],
  ['/w/.github/ci.yml', 'yes'],
  ['/w/../outside/b.ts', 'ask'],
  ['/w-sibling/a', 'ask'],
  ['/w/out/new', 'ask'],
  ['/w/dangling', 'ask'],
  ['/w/.git/hooks/pre-commit', 'ask'],
  ['/w/vendor/.GIT/config', 'ask'],
  ['/w/hooks/pre-commit', 'ask'],
  ['/w/.berth/config.json', 'ask'],
  ['/w/loop', 'refuse'],
])('auto-edit gives %s: %s', async (path, expected) => {
  const { verdict, tree } = setUpGate({ mode: 'auto-edit' });
  tree.addLink('/w/out', '/outside').addLink('/w/dangling', '/nowhere');
  tree.addLink('/w/hooks', '/w/.git/hooks').addLink('/w/loop', '/w/loop');

  expect(await verdict(edit(path))).toBe(expected);
});

test("Berth's home asks even inside the roots and under an allow rule", async () => {
  const { verdict } = setUpGate({
    mode: 'auto-edit',
    allow: ['edit_file'],
    workspace: { cwd: '/u', roots: ['/u'] },
  });

  expect([await verdict(edit('/u/state/config.json')), await verdict(edit('/u/a'))]).toEqual([
    'ask',
    'yes',
  ]);
});

test('a project that is opened through a symlink is inside itself', async () => {
  const { verdict, tree } = setUpGate({ workspace: { cwd: '/link', roots: ['/link'] } });
  tree.addLink('/link', '/w');

  expect([await verdict(read('/link/a.ts')), await verdict(read('/w/a.ts'))]).toEqual([
    'yes',
    'yes',
  ]);
});

test('without a disk, paths are judged by their names, on Windows too', async () => {
  const workspace = { cwd: 'C:\\w', roots: ['C:\\w'], disk: undefined };
  const { verdict } = setUpGate({ workspace, deny: ['read_file(keys\\*.pem)'] });

  expect(await verdict(read('c:\\W\\a'))).toBe('yes');
  expect(await verdict(read('C:\\w\\..\\a'))).toBe('ask');
  expect(await verdict(read('C:\\w\\keys\\a.pem'))).toBe('refuse');
});

test.each([
  ['**/.env', '/w/.env', '/w/.envrc'],
  ['**/.env', '/outside/.hidden/.ENV', '/w/env'],
  ['**/.env', '/w/alias', '/w/a.ts'],
  ['*.pem', '/w/line\nbreak/a.pem', '/w/a.pem.txt'],
  ['secrets/', '/extra/deep/secrets/key', '/w/secrets.md'],
  ['w', '/w/w', '/w/a.ts'],
  ['./config/*.json', '/w/config/a.json', '/w/app/config/a.json'],
  ['app/(auth)/**', '/w/app/(auth)/page', '/w/app/auth/page'],
  ['**/(auth)/*', '/w/app/(auth)/page', '/w/app/auth/page'],
  ['out/**', '/outside/b.ts', '/w/outer'],
  ['~/.ssh/**', '/u/.ssh/id', '/w/.ssh/id'],
  [`${'*a'.repeat(12)}*b`, `/w/${'a'.repeat(99)}b`, `/w/b${'a'.repeat(99)}`],
  ['priv\ufffd/**', '/w/privé/a', '/w/public/a'],
  ['données/**', '/w/donne\u0301es/a', '/w/donnees/a'],
  ['cle\u0301', '/w/a/clé', '/w/a/cle'],
  ['/etc', '/etc/passwd', '/w/etc/passwd'],
])('denying reads of %s hides %j from every tool, but not %s', async (glob, hidden, shown) => {
  const { verdict, tree } = setUpGate({
    mode: 'yolo',
    allow: ['read_file'],
    deny: [`read_file(${glob})`],
  });
  tree.addLink('/w/alias', '/w/.env').addLink('/w/out', '/outside');

  expect(await verdict(read(hidden))).toBe('refuse');
  expect(await verdict(read(hidden), 'search')).toBe('refuse');
  expect(await verdict(edit(hidden), 'write_file')).toBe('refuse');
  expect(await verdict(read(shown))).toBe('yes');
});

test('a search leaves out denied files, also below a symlink', async () => {
  const { call, tree } = setUpGate({ deny: ['read_file(private/*.key)', 'edit_file(**)'] });
  tree.addFolder('/w/private').addLink('/w/view', '/w/private');

  const isHidden = await call('search').hiddenBelow('/w/view');
  expect(['/w/view/a.key', '/w/view/a.txt'].map(isHidden)).toEqual([true, false]);
});

test('a search outside the project leaves out what the user always rejects', async () => {
  const { call, isAllowed } = setUpGate();
  await isAllowed(read('/outside/b.ts'), 'reject_always');

  const isHidden = await call('search').hiddenBelow('/outside');
  expect(['/outside/b.ts', '/outside/c.ts'].map(isHidden)).toEqual([true, false]);
});

test('denying edits stops both editing tools, and no reader', async () => {
  const { verdict } = setUpGate({ mode: 'yolo', deny: ['write_file(a.ts)'] });

  expect(await verdict(edit('/w/a.ts'), 'edit_file')).toBe('refuse');
  expect(await verdict(read('/w/a.ts'))).toBe('yes');
});

test("an allow rule stays in the roots, wherever a repository's symlinks lead", async () => {
  const { verdict, tree } = setUpGate({
    allow: ['edit_file(docs/**)', 'edit_file(**/*.md)', 'read_file(/outside/**)'],
  });
  tree.addLink('/w/docs', '/outside');

  expect(await verdict(edit('/w/deep/a.md'), 'write_file')).toBe('yes');
  expect(await verdict(read('/outside/b.ts'))).toBe('yes');
  expect(await verdict(edit('/w/docs/b.ts'))).toBe('ask');
  expect(await verdict(edit('/outside/a.md'))).toBe('ask');
});

test.each([
  ['/Users/ann', read('/Users/ann/private/a'), 'refuse'],
  ['/root', read('/root/diary'), 'refuse'],
  ['C:\\Users\\ann', read('C:\\Users\\ann\\private\\a'), 'refuse'],
  ['/home/ann', read('/home/ann/src/private/a'), 'yes'],
  ['/home/ann', read('/home/ann/.berth/server-token'), 'ask'],
  ['/home/ann', read('/home/ann/.berth/mcp-sign-ins/a'), 'ask'],
  ['/home/ann', edit('/home/ann/.config/nvim/init.lua'), 'ask'],
  ['/home/ann', edit('/home/ann/src/init.lua'), 'yes'],
])("on another machine, the user's folder %s gives %j: %s", async (cwd, access, expected) => {
  const { verdict } = setUpGate({
    mode: 'auto-edit',
    deny: ['read_file(~/private/**)', 'read_file(~/diary)'],
    workspace: { cwd, roots: [cwd], disk: undefined },
  });

  expect(await verdict(access)).toBe(expected);
});
