import { randomBytes } from 'node:crypto';
import {
  existsSync,
  readdirSync,
  readlinkSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { DEFAULT_LIMITS, KIB, type Limits } from '../../../src/domain/base/limits.js';
import { SECRET, useProject, watch } from '../../support/checkpoint-project.js';
import { letters, testAmount } from '../../support/limit-tests.js';
import { until } from '../../support/trial.js';

const project = useProject();
const { signal } = new AbortController();

const run = (line: string, options?: Parameters<typeof watch>[2]) =>
  watch(project, () => project.sh(line), options);

const COMMIT = 'git add -A && git commit -qm x';

/** Waits until all that was written so far is older than a tick of the disk's clock. */
async function age() {
  const now = Date.now();

  await until(() => Date.now() > now + 50);
}

function limit(limits: Partial<Limits>) {
  project.options.limits = { ...DEFAULT_LIMITS, ...limits };
}

/** The files in Berth's home, from `sessions` down. */
function stored() {
  const folder = join(project.home, 'sessions');

  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());
}

const storedBytes = () => stored().reduce((sum, path) => sum + statSync(path).size, 0);

/** A small project is copied, and one with more than 500 files leans on its repository. */
const [SMALL, LARGE] = [0, 501];

const repositoryWith =
  (fillers: number) =>
  async (setUp: string, init = 'git init -q') => {
    for (let at = 0; at < fillers; at += 1) project.write(`filler/${at}`, 'x');

    project.sh(`${init}; echo a > a; echo b > b; ${setUp}`);
    await age();
  };

describe.each([
  ['a small repository', SMALL],
  ['a large repository', LARGE],
])('in %s', (_name, fillers) => {
  const repository = repositoryWith(fillers);

  test('modes and symlinks are exact, also those that Git does not know', async () => {
    await repository(`chmod 600 a; chmod 644 b; ln -s a link; ${COMMIT}`);

    const { changes, found } = await run('rm a; chmod 640 b; ln -sf b link');

    expect(changes).toEqual({ a: ['a\n', null], b: ['b\n', 'b\n'], link: ['a', 'b'] });
    expect(found.changes[0]!.before!.mode).toBe(0o100600);
    expect(found.changes[1]).toMatchObject({
      before: { mode: 0o100644 },
      after: { mode: 0o100640 },
    });
    expect(found.changes[2]!.after!.mode & 0o170000).toBe(0o120000);
  });

  test('a file that is only touched, or written as it was, has not changed', async () => {
    await repository(COMMIT);

    expect(await run('touch a; echo b > b')).toEqual({ changes: {}, uncovered: {}, gaps: [] });
  });

  test('a change that keeps size and time is seen, however soon it follows', async () => {
    await repository(COMMIT);

    for (const [was, is] of ['ax', 'xy', 'yz']) {
      const { changes } = await run(`cp -p a ../t; echo ${is} > a; touch -r ../t a`);

      expect(changes).toEqual({ a: [`${was}\n`, `${is}\n`] });
    }
  });

  test("line endings and filters change no byte, and none of the user's programs runs", async () => {
    await repository(`
      git config core.autocrlf true; printf 'x\\r\\ny\\r\\n' > a
      git config filter.rot.clean 'tr a-z n-za-m'; echo 'b filter=rot' > .gitattributes; ${COMMIT}
      printf '#!/bin/sh\\ntouch "%s/ran"\\n' "$HOME" > ~/spy; chmod +x ~/spy
      for hook in post-index-change reference-transaction; do cp ~/spy .git/hooks/$hook; done
      for where in --global --local; do
        for key in core.fsmonitor filter.rot.clean filter.rot.process core.pager; do git config $where $key ~/spy; done
      done`);

    expect((await run('rm a b')).changes).toEqual({ a: ['x\r\ny\r\n', null], b: ['b\n', null] });
    expect(existsSync(join(project.environment.HOME, 'ran'))).toBe(false);
  });

  test('mixed line endings are exact, or are said not to be covered', async () => {
    await repository(`echo '* text=auto' > .gitattributes; printf 'x\\r\\ny\\n' > a; ${COMMIT}`);

    expect(await run('rm a')).toMatchObject(
      fillers > 0
        ? { changes: {}, uncovered: { a: 'Git lacks its former bytes' } }
        : { changes: { a: ['x\r\ny\n', null] } },
    );
  });

  test('what a change needs outlasts the repository, and later commands are covered', async () => {
    await repository(COMMIT);

    const { found } = await run('rm a');
    project.sh('rm -rf .git');

    expect((await run('rm b')).changes).toEqual({ b: ['b\n', null] });
    await project.closeAll();
    expect(String(await project.open().contentOf(found.changes[0]!.before!, signal))).toBe('a\n');
  });

  test("a branch switch between commands is the user's, and a commit by one is named", async () => {
    await repository(COMMIT);
    await run('true');
    project.sh(`git checkout -qb other; echo o > a; ${COMMIT}`);

    expect((await run('git gc -q --prune=now')).uncovered).toEqual({});
    expect(await run(`echo new > a; ${COMMIT}`)).toMatchObject({
      changes: { a: ['o\n', 'new\n'] },
      uncovered: { '': expect.stringContaining('a commit was made') },
    });
  });

  test('ignored files are passed over, unless they are tracked', async () => {
    await repository(`echo '*.log' > .gitignore; echo 1 > kept.log; git add -f kept.log; ${COMMIT}
      echo '*.own' > .git/info/exclude; echo '*.global' > ~/ignore; git config --global core.excludesFile '~/ignore'`);

    expect(await run('echo 2 | tee kept.log x.log x.own x.global')).toEqual({
      changes: { 'kept.log': ['1\n', '2\n'] },
      uncovered: {},
      gaps: [],
    });
  });

  test('a file that is no longer ignored was not made, and one that now is was not deleted', async () => {
    await repository(`printf '*.log\\nout/\\n' > .gitignore; ${COMMIT}
      mkdir out logs own; echo '*' > own/.gitignore; echo 1 | tee out/x logs/a.log logs/b.log own/x notes`);

    const { changes, uncovered } = await run(
      'echo notes > .gitignore; rm own/.gitignore; sed -i s/1/2/ logs/b.log; echo new > logs/new',
    );

    expect(Object.keys(changes)).toEqual(['.gitignore', 'logs/new']);
    expect(uncovered).toEqual({
      '': 'ignored files were deleted or moved: `own/.gitignore`',
      'logs/b.log': 'Git ignored it until then',
    });
  });

  test('a tracked file that is secret, or holds a secret, is not kept', async () => {
    await repository(`echo 1 > id_rsa; echo ${SECRET} > a; ${COMMIT}`);

    expect(await run('rm id_rsa a')).toMatchObject({
      changes: {},
      uncovered: { id_rsa: 'it is a secret or hidden file', a: 'it holds a secret' },
    });
    expect(stored().filter((path) => path.endsWith('.pack'))).toEqual([]);
  });

  test('a folder that becomes a symlink is not followed', async () => {
    await repository(`mkdir d ../else; echo in > d/f; echo out > ../else/f; ${COMMIT}`);

    expect((await run('rm -r d; ln -s ../else d')).changes).toEqual({
      d: [null, '../else'],
      'd/f': ['in\n', null],
    });
  });

  test('a worktree, a submodule and a nested repository are covered', async () => {
    await repository(`${COMMIT}; git worktree add -q ../tree
      git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add ../origin sub; git clone -q . nested`);

    const roots = [project.root, join(project.folder, 'tree')];

    expect(await run('rm ../tree/a sub/a nested/a; git clone -q . new', { roots })).toEqual({
      changes: { '../tree/a': ['a\n', null], 'sub/a': ['a\n', null], 'nested/a': ['a\n', null] },
      uncovered: { new: 'it is a new repository of its own' },
      gaps: [],
    });
  });
});

describe('where the index is leant on', () => {
  const repository = repositoryWith(LARGE);

  test('a project that was copied, so that its index is out of date, is covered', async () => {
    await repository(`${COMMIT}; cp -R . ../copy`);

    const { changes } = await run('rm ../copy/a', { roots: [join(project.folder, 'copy')] });

    expect(changes).toEqual({ '../copy/a': ['a\n', null] });
  });

  test.each([
    ['as it comes', 'git init -q', 'true'],
    ['with a split index', 'git init -q', 'git update-index --split-index'],
    ['with SHA-256', 'git init -q --object-format=sha256', 'true'],
    [
      'with files that Git is told not to look at',
      'git init -q',
      'git update-index --assume-unchanged a; git update-index --skip-worktree b',
    ],
  ])('the repository is never written, %s', async (_how, init, setUp) => {
    await repository(`${COMMIT}; ${setUp}; touch -d 2020-01-01 .git/*index*`, init);

    const state = () => project.sh('ls -lRA --time-style=full-iso .git');
    const before = state();

    expect((await run('echo new > a; rm b')).changes).toEqual({
      a: ['a\n', 'new\n'],
      b: ['b\n', null],
    });
    expect(state()).toBe(before);
  });
});

// None of these depends on whether tracked files are copied.
describe('in any repository', () => {
  const repository = repositoryWith(SMALL);

  test('a file that is moved in from where nothing is covered is not taken for new', async () => {
    await repository(`echo '*.log' > .gitignore; ${COMMIT}; echo 1 | tee x.log .env ../outside`);

    const { changes, uncovered } = await run(
      'mv x.log x; mv .env env; mv ../outside b; mv a c; echo 2 >> c',
    );

    expect(changes).toEqual({ a: ['a\n', null], c: [null, 'a\n2\n'] });
    expect(Object.keys(uncovered).sort()).toEqual(['', '.env', 'b', 'env', 'x']);
  });

  test('a copy of a secret file is not kept, nor when it goes again', async () => {
    await repository(
      `echo .env > .gitignore; echo A=1 > .env; echo B=2 > .npmrc; : > x.key; ${COMMIT}`,
    );

    const reason = 'it is a copy of a secret file';
    const uncovered = { one: reason, two: reason };

    expect(await run('cp .env one; cp .npmrc two; echo C=3 > c; : > empty')).toEqual({
      changes: { c: [null, 'C=3\n'], empty: [null, ''] },
      uncovered,
      gaps: [],
    });
    expect(await run('rm one; echo >> two')).toEqual({ changes: {}, uncovered, gaps: [] });
    expect((await run('rm two')).changes).toEqual({});
  });

  test('an example that a secret file is made from is no copy of it', async () => {
    await repository(COMMIT);

    const { changes } = await run('echo A= > .env.example; cp .env.example .env');

    expect(changes).toEqual({ '.env.example': [null, 'A=\n'] });
  });

  test('ignored files that have gone are named, once', async () => {
    await repository(
      `printf 'out\\n*.o\\n' > .gitignore; mkdir out; : > out/x; : > a.o; ${COMMIT}`,
    );

    expect((await run('git clean -fdx')).found.uncovered).toEqual([
      { reason: 'ignored files were deleted or moved: `a.o`, `out/`' },
    ]);
    expect((await run('true')).uncovered).toEqual({});
  });

  test('a repository that has gone is not taken for a commit', async () => {
    await repository(COMMIT);

    expect((await run('rm -rf .git')).found.uncovered).toEqual([
      { reason: `the repository of ${project.root} was deleted or moved` },
    ]);
  });

  test('only the roots of a monorepo are covered, each once', async () => {
    await repository(
      `echo '*.log' > .gitignore; mkdir -p app/in more; echo 1 | tee app/in/f more/f; ${COMMIT}`,
    );

    const roots = ['app', 'app/in', 'more'].map((name) => join(project.root, name));
    const { changes, found } = await run('echo 2 | tee a app/in/f more/f app/x.log', { roots });

    expect(changes).toEqual({ 'app/in/f': ['1\n', '2\n'], 'more/f': ['1\n', '2\n'] });
    expect(found.changes).toHaveLength(2);
  });

  test('a file in a folder that was empty is seen, after commands that changed nothing', async () => {
    await repository(`${COMMIT}; mkdir -p empty/deep`);
    await run('true');
    await run('true');

    expect((await run('echo 1 > empty/deep/f')).changes).toEqual({ 'empty/deep/f': [null, '1\n'] });
  });
});

test('a project that the repository around it ignores is covered', async () => {
  project.sh("git init -q ..; echo '*' > ../.gitignore; echo 1 > a");

  expect((await run('rm a')).changes).toEqual({ a: ['1\n', null] });
});

test('a small project comes back whole, though its folder and its repository have gone', async () => {
  project.sh(`git init -q; echo 1 > a; ${COMMIT}`);

  const { changes } = await watch(project, () => rmSync(project.root, { recursive: true }));

  expect(changes).toEqual({ a: ['1\n', null] });
});

test('odd names are covered', async () => {
  const names = ['-dash', 'new\nline', ':(glob)*', 'é 日本', '"quote"'];

  const { changes } = await watch(project, () => names.forEach((name) => project.write(name, 'x')));

  expect(Object.keys(changes).sort()).toEqual(names.sort());
});

(process.platform === 'linux' ? describe : describe.skip)('where a name is any bytes', () => {
  test('names that differ in case are two files, and one that is not UTF-8 is named', async () => {
    project.sh("echo 1 > a; echo 2 > A; echo 3 > $'\\xff'");

    expect(await run("mv a b; echo 4 | tee A $'\\xff'")).toMatchObject({
      changes: { a: ['1\n', null], b: [null, '1\n'], A: ['2\n', '4\n'] },
      uncovered: { '\ufffd': 'its name is not UTF-8' },
    });
  });

  test('one file that answers to two cases of its name is left alone', async () => {
    project.write('name', '1');

    expect(await run('ln name NAME; echo 2 > NAME')).toMatchObject({
      changes: {},
      uncovered: { name: 'its name changed only in case' },
    });
  });
});

test("Berth's home is no part of a project that holds it", async () => {
  project.options.home = join(project.root, 'own');

  expect(Object.keys((await run('echo 1 | tee a own/log')).changes)).toEqual(['a']);
});

describe('the disk', () => {
  test('holds only what a change needs, once the session has closed', async () => {
    project.write('untouched', randomBytes(500 * KIB));
    await run('echo 1 > a');
    await project.closeAll();

    expect(stored()).toEqual([expect.stringMatching(/one\.files.checkpoints.[\w-]+\.pack$/)]);
    expect(storedBytes()).toBeLessThan(KIB);
  });

  test('gets no copy of a folder of data, which is named if it changes', async () => {
    limit({ checkpointCopyBytes: 256 * KIB });
    for (let at = 0; at < 20; at += 1) project.write(`data/${at}`, letters(20 * KIB));
    project.write('src/a', '1');

    expect(await run('rm -r data src')).toMatchObject({
      changes: { 'src/a': ['1', null] },
      uncovered: { data: '20 files in it are more than a checkpoint takes' },
    });
  });

  test('gets all of a new folder or none of it', async () => {
    limit({ checkpointCopyBytes: 256 * KIB });

    expect(await run('mkdir deps; touch a deps/{1..40}')).toEqual({
      changes: { a: [null, ''] },
      uncovered: { deps: '40 files in it are more than a checkpoint takes' },
      gaps: [],
    });
  });

  test("is freed of a crash's leavings by the next checkpoint of any session", async () => {
    project.write('../berth/sessions/dead.files/checkpoints/scratch/x/index', 'x');
    project.write('../berth/sessions/dead.files/checkpoints/scratch.lock', '');
    await run('true', { sessionId: 'alive' });
    await run('true');

    const owners = stored().map((path) => /(\w+)\.files/.exec(path)![1]);

    expect(new Set(owners)).toEqual(new Set(['alive', 'one']));
  });

  test("keeps to the project's budget, whichever session's the oldest are", async () => {
    limit({ checkpointProjectBytes: 1000 * KIB });

    const versions = [];

    for (const [at, sessionId] of ['old', 'one', 'one', 'one'].entries()) {
      const write = () => project.write(`${at}`, randomBytes(300 * KIB));
      const { found } = await watch(project, write, { sessionId });

      versions.push({ sessionId, version: found.changes[0]!.after! });
    }

    await project.closeAll();

    const kept = versions.map((each) =>
      project.open(each.sessionId).contentOf(each.version, signal),
    );

    expect((await Promise.all(kept)).map(Boolean)).toEqual([false, true, true, true]);
    expect(storedBytes()).toBeLessThan(1000 * KIB);
  });

  test("keeps a fork's share of a deleted session, and nothing that came after the fork", async () => {
    const { found } = await run('echo early > a');

    await project.open('fork').inherit('one');
    await watch(project, () => project.write('late', randomBytes(100 * KIB)));
    await project.closeAll();
    rmSync(join(project.home, 'sessions', 'one.files'), { recursive: true });

    const content = await project.open('fork').contentOf(found.changes[0]!.after!, signal);

    expect(String(content)).toBe('early\n');
    expect(storedBytes()).toBeLessThan(KIB);
  });

  test.each([
    ['cut short', (path: string) => truncateSync(path, statSync(path).size - 3)],
    ['overwritten', (path: string) => writeFileSync(path, randomBytes(statSync(path).size))],
  ])('gives no wrong bytes from a pack that was %s, and takes more', async (_how, damage) => {
    const { found } = await run('echo first > a');

    await project.closeAll();
    damage(stored()[0]!);

    expect(await project.open().contentOf(found.changes[0]!.after!, signal)).toBeUndefined();
    expect((await run('echo second > a')).changes).toEqual({ a: ['first\n', 'second\n'] });
  });
});

describe('no checkpoint is taken', () => {
  test('of a home folder, while another root is covered', async () => {
    const roots = [project.folder, project.environment.HOME, project.root];

    expect(await run('echo 1 | tee a ~/b', { roots })).toEqual({
      changes: { a: [null, '1\n'] },
      uncovered: {},
      gaps: ['it is a home folder, or holds one', 'it is a home folder, or holds one'],
    });
  });

  test('without Git', async () => {
    project.options.environment = { PATH: project.environment.HOME };

    expect((await run('echo 1 > a')).gaps).toEqual(['Git was not found']);
  });

  test("while Berth's home cannot be written, and again when it can", async () => {
    project.write('../berth', 'in the way');
    expect((await run('echo 1 > a')).gaps).toHaveLength(1);

    project.remove('../berth');
    expect((await run('echo 2 > a')).changes).toEqual({ a: ['1\n', '2\n'] });
  });

  test('after checkpointSeconds, nor tried again', async () => {
    const clock = new FakeClock();

    limit({ checkpointSeconds: 7 });
    project.write('../bin/git', '#!/bin/sh\ntouch "$HOME/asked"; exec sleep 600\n');
    project.sh('chmod +x ../bin/git');
    project.options.clock = clock;
    project.options.environment = { ...project.environment, PATH: `${project.folder}/bin:/bin` };

    let hasRun = false;
    const first = watch(project, () => (hasRun = true));

    await until(() => existsSync(join(project.environment.HOME, 'asked')));
    await clock.advance(6999);
    expect(hasRun).toBe(false);
    await clock.advance(1);

    expect((await first).gaps).toEqual(['it is too large to scan in time']);
    expect((await run('true')).gaps).toEqual(['it is too large to scan in time']);
  });
});

for (const name of ['checkpointFileBytes', 'checkpointCopyBytes'] as const) {
  testAmount(name, 20_000, [1, 0], async (bytes, limits) => {
    await project.closeAll();
    project.options.limits = limits;
    project.write('a', letters(bytes));

    return (await run('rm a')).found.changes.length;
  });
}

(process.platform === 'linux' ? describe : describe.skip)('no file stays open', () => {
  const scope = { roots: [], isPrivate: () => false, holdsSecret: () => false };

  const openFiles = () =>
    readdirSync('/proc/self/fd')
      .map((fd) => `/proc/self/fd/${fd}`)
      .flatMap((link) => (existsSync(link) ? readlinkSync(link) : []))
      .filter((target) => target.startsWith(project.folder));

  test('after a checkpoint is cancelled as it copies', async () => {
    const cancel = new AbortController();
    const cancelling = { ...scope, roots: [project.root], holdsSecret: () => cancel.abort() };

    project.write('a', 'a');
    await expect(project.open().take(cancelling, cancel.signal)).rejects.toThrow();
    await project.closeAll();

    expect(openFiles()).toEqual([]);
  });

  test('after the session ends without waiting for its first checkpoint', async () => {
    const clock = new FakeClock();

    project.options.clock = clock;

    const taking = project.open().take({ ...scope, roots: [project.root] }, signal);

    await clock.advance(0);

    const closing = project.closeAll();

    await clock.advance(DEFAULT_LIMITS.cleanupSeconds * 1000);
    await Promise.all([taking, closing]);
    await age();

    expect(openFiles()).toEqual([]);
  });
});
