import { expect, test } from '@jest/globals';
import { edit, setUpGate } from '../../support/permission-gate.js';

const words = (text) => text.trim().split(/\s+/);

function project(files = {}, setup = {}) {
  const gate = setUpGate({ mode: 'auto-edit', allow: ['edit_file'], ...setup });
  for (const [path, text] of Object.entries<string>(files)) gate.tree.addFile(path, text);

  return { ...gate, editing: (path) => gate.verdict(edit(path), 'write_file') };
}

test.each(
  words(`
    /w/.git /w/.husky/pre-commit /w/.pre-commit-config.yaml /w/lefthook.yml /w/.vscode/tasks.json
    /w/app/.Zed/settings.json /w/.idea/workspace.xml /w/a.code-workspace /w/.nvim.lua /w/.dir-locals.el
    /w/.claude/settings.local.json /w/.cursor/hooks.json /w/api/.envrc /w/.mcp.json /w/.envrc.
    /w/.claude/commands/a.md /w/.claude/agents/a.md /w/.claude/skills/a/run.sh /w/.claude/statusline.sh
    /u/.bashrc /u/.zshenv /u/.profile /u/.config/fish/conf.d/a.fish /u/.gitconfig`),
)('an edit of %s asks whatever is allowed, except in yolo', async (path) => {
  const { editing, user } = project();
  expect(await editing(path)).toBe('ask');

  user.mode = 'yolo';
  expect(await editing(path)).toBe('yes');
});

test.each(
  words(`/w/package.json /w/.gitignore /w/src/hooks/use-a.ts /w/src/profile /w/.claude/notes.md
    /w/.claude/worktrees/a/b.ts /w/.github/workflows/ci.yml /w/settings.json /w/.githooks/pre-commit`),
)('an edit of %s is ordinary', async (path) => {
  expect(await project({ '/w/.git/config': '' }).editing(path)).toBe('yes');
});

test.each([
  ['./ci/run "$BERTH_FILE" src/a.js', ['ci/run']],
  ['cd ci && bash -e run', ['ci/run']],
  ['bash -c "node --import tsx ci/new.ts src/a.js"', ['ci/new.ts']],
  ['npx tsx "${CLAUDE_PROJECT_DIR}/ci/new.ts"', ['ci/new.ts']],
  ['uv run ~/../w/ci/run', ['ci/run']],
  ['node --test src/a.js; python3 -m lint src/a.js; eslint src/a.js', []],
  ['node_modules/.bin/lint', []],
])('when Berth starts `%s`, an edit of %j asks', async (line, expected) => {
  const { editing } = project({ '/w/ci/run': '', '/w/src/a.js': '' }, { started: [{ line }] });
  const asking: string[] = [];

  for (const name of ['ci/run', 'ci/new.ts', 'src/a.js', 'node_modules/.bin/lint']) {
    if ((await editing(`/w/${name}`)) === 'ask') asking.push(name);
  }

  expect(asking).toEqual(expected);
});

const hooksPath = (value) => `[core]\n\thooksPath = ${value}\n`;

test.each([
  ['the repository', { '/w/.git/config': hooksPath('ci/hooks') }],
  ['a header line, in quotes', { '/w/.git/config': '[CORE] hookspath="/w/ci/hooks/" ; ours' }],
  ['a repository above the root', { '/.git/config': hooksPath('w/ci/hooks') }],
  ['a repository below the root', { '/w/ci/.git/config': hooksPath('hooks') }],
  ['the user', { '/w/.git/config': '', '/u/.gitconfig': hooksPath('~/../w/ci/hooks') }],
  ["the user's XDG folder", { '/w/.git/config': '', '/u/xdg/git/config': hooksPath('ci/hooks') }],
  ['a second header', { '/w/.git/config': '[user] [core]\nhooksPath = ci/hooks' }],
  ['a continued line', { '/w/.git/config': hooksPath('\\\r\n ci/\\\r\nhooks') }],
  ['a line after a comment', { '/w/.git/config': `# was C:\\hooks\\\n${hooksPath('ci/hooks')}` }],
  ['a line after a folder', { '/w/.git/config': `[a]\nb = C:\\\\\n${hooksPath('ci/hooks')}` }],
  ['husky', { '/w/.git/config': hooksPath('ci/hooks/_') }],
  [
    'an included file that includes itself',
    {
      '/w/.git/config': '[includeIf "gitdir:/w/"]\npath = ../team',
      '/w/team': `[include]\npath = team\n${hooksPath('ci/hooks')}`,
    },
  ],
  [
    "a worktree's main repository",
    {
      '/w/.git': 'gitdir: /main/.git/worktrees/w\n',
      '/main/.git/worktrees/w/commondir': '../..\n',
      '/main/.git/config': hooksPath('ci/hooks'),
    },
  ],
  ['a worktree', { '/w/.git': 'gitdir: ../g', '/g/config.worktree': hooksPath('ci/hooks') }],
])('the hooks folder that is set by %s asks', async (_, files) => {
  const { editing } = project(files);

  expect([await editing('/w/ci/hooks/pre-push'), await editing('/w/ci/a')]).toEqual(['ask', 'yes']);
});

test('a hooks folder counts from when it is set', async () => {
  const { editing, tree } = project({ '/w/.git/config': `[other]\nhooksPath = ci` });
  expect(await editing('/w/ci/pre-push')).toBe('yes');

  tree.addFile('/w/.git/config', hooksPath('ci'));
  expect(await editing('/w/ci/pre-push')).toBe('ask');
});

test('if the project is its own hooks folder, only the hooks ask', async () => {
  const { editing } = project({ '/w/.git/config': hooksPath('.') });

  expect([await editing('/w/pre-commit'), await editing('/w/a.ts')]).toEqual(['ask', 'yes']);
});

test.each([
  '/w/.git/hooks/pre-commit',
  '/w/.envrc',
  '/w/.vscode/tasks.json',
  '/u/.zshrc',
  '/u/.gitconfig',
])('the file that %s links to asks', async (link) => {
  const { editing, tree } = project({ '/w/.git/config': '', '/w/scripts/a': '' });
  tree.addLink(link, '/w/scripts/a');

  expect([await editing('/w/scripts/a'), await editing('/w/scripts/b')]).toEqual(['ask', 'yes']);
});

test("a project that lies in an editor's folder is edited as any other", async () => {
  const workspace = { cwd: '/p/.zed/w', roots: ['/p/.zed/w'] };

  expect(await project({}, { workspace }).editing('/p/.zed/w/a.ts')).toBe('yes');
});

test('such an edit can be rejected for good, but not allowed for good', async () => {
  const { editing, grants, requests } = project();
  await grants.add('/w', { effect: 'allow', scope: { type: 'edit', path: '/w/.mcp.json' } });

  expect(await editing('/w/.mcp.json')).toBe('ask');
  expect(requests[0].options.map(({ kind }) => kind)).toEqual([
    'allow_once',
    'reject_once',
    'reject_always',
  ]);
});
