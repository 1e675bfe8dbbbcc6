import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { LocalDisk } from '../../../src/adapters/local/files/local-disk.js';
import { run, setUpGate } from '../../support/permission-gate.js';

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'berth-looking-')));
const environment = { PATH: process.env.PATH ?? '', HOME: scratch, GIT_CONFIG_NOSYSTEM: '1' };
const original = join(scratch, 'original');
const top = join(scratch, 'project');
const mark = join(scratch, 'ran');

const git = (...args: string[]) =>
  execFileSync('git', args, { cwd: top, env: environment, stdio: 'pipe' }).toString().trim();

function write(name: string, text: string): void {
  mkdirSync(dirname(join(top, name)), { recursive: true });
  writeFileSync(join(top, name), text, { mode: 0o755 });
}

function commit(): void {
  git('add', '-A');
  git('commit', '-m', 'A change');
}

async function expectAll(expected: string, lines: string[], cwd = top, deny: string[] = []) {
  const workspace = { cwd, roots: [cwd], disk: new LocalDisk() };
  const { verdict } = setUpGate({ workspace, environment, deny });
  const found: string[][] = [];

  for (const line of lines) found.push([line, await verdict(run(line))]);

  expect(found).toEqual(lines.map((line) => [line, expected]));
  expect(existsSync(mark)).toBe(false);
}

// The first commit has a key, which the second removes. `.env` is ignored.
beforeAll(() => {
  writeFileSync(
    join(scratch, '.gitconfig'),
    '[user]\nname=A\nemail=a@example.com\n[filter "lfs"]\nclean=git-lfs clean -- %f\n',
  );
  write('.gitignore', '.env\n');
  write('.env', 'A=1\n');
  write('old.key', 'dummy\n');
  write('src/a.ts', '1\n');
  git('init');
  git('config', 'core.hooksPath', '.husky/_');
  commit();
  rmSync(join(top, 'old.key'));
  commit();
  write('src/a.ts', '2\n');
  write('b.txt', '1\n');
  commit();
  git('tag', '-a', 'v1', '-m', 'One');
  write('b.txt', '2\n');
  cpSync(top, original, { recursive: true });
});

beforeEach(() => {
  rmSync(top, { recursive: true });
  cpSync(original, top, { recursive: true });
});

afterAll(() => rmSync(scratch, { recursive: true }));

describe('a search of a repository', () => {
  const line = 'grep -rn A . --exclude=.env';

  test.each(['.git/config', '.git/modules/lib/config'])(
    'asks only if %s holds a credential',
    async (file) => {
      write('.git/modules/lib/config', '');
      git('config', '-f', file, 'remote.origin.url', 'git@example.com:a/b.git');
      await expectAll('yes', [line]);

      git('config', '-f', file, 'remote.origin.url', 'https://a:dummy@example.com/b.git');
      await expectAll('ask', [line]);
    },
  );

  test.each([
    ['.ignore', '!.git'],
    ['.git/info/exclude', '!*/'],
    ['src/.gitignore', '!.g*'],
    ['src/lib/.rgignore', '!/.git/'],
  ])('with rg asks if %s lets it reach one, by %s', async (file, text) => {
    write('src/lib/.git/config', '[http]\nextraheader = dummy\n');
    await expectAll('yes', ['rg A src']);

    write(file, `${text}\n`);
    await expectAll('ask', ['rg A src']);
  });
});

describe('a Git command', () => {
  test('that "always" allowed beside another still asks before it shows a secret', async () => {
    const workspace = { cwd: top, roots: [top], disk: new LocalDisk() };
    const { verdict, isAllowed, requests } = setUpGate({ workspace, environment });

    await isAllowed(run('npm test && git diff'), 'allow_always');
    expect(requests[0]?.options[1]?.label).toMatch(/"npm test" .* and "git diff" /);
    expect(await verdict(run('npm test && git diff'))).toBe('yes');

    git('add', '-fN', '.env');
    expect(await verdict(run('git diff'))).toBe('ask');
  });

  test('that "always" allowed still asks before it shows a denied file', async () => {
    const workspace = { cwd: top, roots: [top], disk: new LocalDisk() };
    const { verdict, isAllowed } = setUpGate({
      workspace,
      environment,
      deny: ['read_file(plan.txt)'],
    });

    await isAllowed(run('npm test && git diff'), 'allow_always');
    writeFileSync(join(top, 'plan.txt'), 'a');
    git('add', '-N', 'plan.txt');

    expect(await verdict(run('git diff'))).toBe('ask');
  });

  test('that only looks runs unasked in an ordinary repository', () =>
    expectAll('yes', [
      'git status -sb && git --no-pager diff',
      'git show HEAD v1',
      'git show HEAD:src/a.ts',
      'git log -p -1',
      'git log -p -- src',
      'git log --stat --graph --format=%h',
      'git diff HEAD~1..HEAD src',
      'git -C src blame -L 1,1 a.ts',
      'git branch -a; git ls-files; git rev-parse --short HEAD',
      'git branch --contains HEAD; git rev-parse --git-dir',
      'rg 2',
      "git stash list; git grep -n 2; git grep -e 2 src '*.txt'",
    ]));

  test('asks if it would show a secret that was once tracked', () =>
    expectAll('ask', [
      'git log -p',
      'git log -S dummy',
      'git show HEAD~1',
      'git diff HEAD~2',
      'git show HEAD~2:old.key',
      'git show HEAD~2:./src/../old.key',
      `git show ${git('rev-parse', 'HEAD~2:old.key')}`,
      'git diff HEAD~2:old.key HEAD:b.txt',
      'git blame HEAD~2 -- old.key',
      'git grep dummy HEAD~2',
      'git grep dummy HEAD~2 -- .',
      'grep -r A .',
      "rg A -g '.env'",
    ]));

  test('asks in auto if a patch has a secret or denied file that is gone', async () => {
    const workspace = { cwd: top, roots: [top], disk: new LocalDisk() };
    const deny = ['read_file(b.txt)'];
    const { verdict } = setUpGate({ workspace, environment, deny, mode: 'auto' });
    const confined = (command: string) => verdict({ type: 'command', command, confined: true });

    expect(await confined('make && git log -p > out')).toBe('ask');
    expect(await confined('git show')).toBe('yes');

    rmSync(join(top, 'b.txt'));
    expect(await confined('git show')).toBe('ask');
  });

  test('asks if it would search a tracked secret, or a folder that has become a link', async () => {
    git('add', '-f', '.env');
    await expectAll('ask', ['git grep A', 'git -C src grep A -- :/']);
    await expectAll('yes', ['git grep A -- src']);

    rmSync(join(top, 'src'), { recursive: true });
    symlinkSync(join(original, 'src'), join(top, 'src'));
    await expectAll('ask', ['git grep A -- src']);
  });

  test('asks if a secret was renamed', async () => {
    git('checkout', '-f', 'HEAD~2');
    git('mv', 'old.key', 'plain.txt');

    await expectAll('ask', ['git diff --cached']);
  });

  test('asks if it may change or start something', () =>
    expectAll('ask', [
      'git branch new',
      'git branch -D old',
      'git diff --output=x',
      'git diff --ext-diff',
      'git diff --no-index .env b.txt',
      'git diff ../.gitconfig b.txt',
      'git status -v',
      'git log --format=%GS',
      'git -c core.pager=x log',
      'git remote -v',
      'git stash',
      'git stash list -p',
      'git grep -O 2',
      'git grep --no-index A',
      'git config -l',
    ]));

  test('asks if it would name a denied file, or one outside the roots', async () => {
    const lines = ['git status', 'git diff --stat', 'git show', 'git ls-files :/'];

    await expectAll('ask', lines, top, ['read_file(b.txt)']);
    await expectAll('ask', lines, join(top, 'src'));
    await expectAll('yes', ['git status .', 'git show -- .', 'git ls-files'], join(top, 'src'));
  });

  test.each([
    'core.fsmonitor',
    'diff.external',
    'diff.x.textconv',
    'filter.x.clean',
    'core.pager',
    'gpg.program',
    'remote.origin.promisor',
  ])('asks, and starts nothing, if the repository includes %s', async (key) => {
    git('config', 'include.path', '../shared');
    git('config', '-f', 'shared', key, key.endsWith('promisor') ? 'true' : `touch ${mark}`);

    await expectAll('ask', ['git diff']);
  });

  test('asks if refreshing the index would run a hook', async () => {
    write('.husky/_/post-index-change', `#!/bin/sh\ntouch ${mark}\n`);

    await expectAll('ask', ['git diff']);
  });

  test("goes by a submodule's settings too", async () => {
    git('clone', original, 'sub');
    commit();
    await expectAll('yes', ['git status']);

    git('-C', 'sub', 'config', 'core.fsmonitor', `touch ${mark}`);
    await expectAll('ask', ['git status', 'git diff']);
  });

  test('asks in a bare repository inside the project', async () => {
    git('clone', '--bare', original, 'bare');

    await expectAll('ask', ['cd bare && git log']);
  });
});
