import { run, setUpGate } from '../../support/permission-gate.js';

function setUp(options: Parameters<typeof setUpGate>[0] = {}) {
  const gate = setUpGate(options);

  for (const path of ['src/b.ts', 'src/deep/c.ts', 'hr/pay.csv', 'conf/prod.env', 'bin/cat']) {
    gate.tree.addFile(`/w/${path}`, '');
  }

  gate.tree.addLink('/w/out', '/outside');
  gate.tree.addLink('/w/notes', '/w/.env');

  return gate;
}

const LOOKING = [
  'ls -la',
  'pwd && echo ---; ls src 2>/dev/null || true',
  'cat a.ts src/*.ts */*/c.ts | wc -l',
  'head -n 5 a.ts 2>&1 | tail -2',
  "sed -n '1,20p' a.ts",
  'grep -rnE "a|.env" src | sort -k2 | uniq -c',
  'grep -r x . --include=*.ts',
  'grep -r x --exclude-dir=conf --exclude=.env',
  'rg -n -t ts x src',
  'cat a.ts | rg x',
  "find . -name '*.ts' -not -path './hr/*'",
  'cd src && cat ../a.ts',
  'ls -l .env --group-directories-first',
  'cat a.ts | tr -d x',
  'stat -c %s a.ts src .env',
  'diff -u a.ts src/b.ts',
  'rg x --type-not md src',
];

const NEEDS_A_READ = [
  'cat .env',
  'cat notes',
  'diff a.ts notes',
  'stat out/b.ts',
  'cat conf/*',
  'cat */*.env',
  'cat out/b.ts',
  'cat ../outside/b.ts',
  'ls ~',
  'echo ../outside/*',
  'grep -r x .',
  'grep -rn x',
  'grep -e x .env',
  'grep -r x --include=*.ts --exclude=a.ts',
  'rg x',
  'cat a.ts | rg x </dev/null',
  'head a.ts -n .env',
  'cd conf && cat prod.env',
  'cd src; cat ../a.ts',
  'cd out && ls',
];

const OTHER = [
  'npm test',
  './ls',
  'ls > a.ts',
  'A=1 ls',
  'cat $f',
  'cat $(echo .env)',
  'cat .e{n,}v',
  'cat .[e]nv',
  'cat .*',
  'cat out/../a.ts',
  'cat ~root/a',
  'tail -f a.ts',
  'diff conf src',
  'diff --from-file=.env a.ts',
  'diff -l a.ts src/b.ts',
  'grep -f .env a.ts',
  'grep -R x src',
  'wc --files0-from=a.ts',
  'sort -ro a.ts a.ts',
  'uniq a.ts src/b.ts',
  'sed -n 1wx a.ts',
  'sed -ni 1p a.ts',
  'rg --pre sh x src',
  'find . -delete',
  'find -L .',
  'cd && ls',
  'while cd src; do ls; done',
  'git status',
];

describe('a looking command', () => {
  test.each(['default', 'auto-edit', 'auto', 'plan'] as const)(
    'runs unasked in %s',
    async (mode) => {
      const { verdict } = setUp({ mode });

      for (const line of LOOKING) expect([line, await verdict(run(line))]).toEqual([line, 'yes']);
    },
  );

  test.each(NEEDS_A_READ)('asks where a read would, also in plan: %s', async (line) => {
    expect(await setUp().verdict(run(line))).toBe('ask');
    expect(await setUp({ mode: 'plan' }).verdict(run(line))).toBe('ask');
  });

  test.each(OTHER)(
    'is not one, so it asks, and plan refuses it whatever is allowed: %s',
    async (line) => {
      expect(await setUp().verdict(run(line))).toBe('ask');
      expect(await setUp({ mode: 'plan', allow: ['run_command'] }).verdict(run(line))).toBe(
        'refuse',
      );
    },
  );

  test.each(['ls hr', 'ls -R', 'find .', 'grep -r x hr', 'rg --files', 'echo */*', 'cat */*.csv'])(
    'does not show a denied file or its name: %s',
    async (line) => {
      const { verdict, user } = setUp({ deny: ['read_file(*.csv)'] });

      expect(await verdict(run('ls -R src'))).toBe('yes');
      expect(await verdict(run(line))).toBe('ask');

      user.mode = 'plan';
      expect(await verdict(run(line))).toBe('refuse');
    },
  );

  test("is judged from the call's folder", async () => {
    const { verdict } = setUp();

    expect(await verdict({ type: 'command', command: 'grep -r x', cwd: '/w/src' })).toBe('yes');
    expect(await verdict({ type: 'command', command: 'ls', cwd: '/w/out' })).toBe('ask');
  });

  test.each(['bin:/usr/bin', '/w/bin'])(
    'asks if the project shadows it on the PATH %s',
    async (PATH) => {
      const { verdict } = setUp({ environment: { PATH } });

      expect([await verdict(run('cat a.ts')), await verdict(run('ls'))]).toEqual(['ask', 'yes']);
    },
  );

  test('asks if the project shadows the shell', async () => {
    const { verdict, tree } = setUp({ environment: { PATH: '/w/bin' } });

    tree.addFile('/w/bin/bash', '');
    expect(await verdict(run('ls'))).toBe('ask');
  });

  test("asks if the project shadows it on the login shell's PATH", async () => {
    const read = async () => ({ PATH: '/w/bin' });
    const variables = { all: read, forPrograms: read, forCommands: read, withheld: async () => [] };

    expect(await setUp({ workspace: { variables } }).verdict(run('cat a.ts'))).toBe('ask');
  });

  test('asks without a local disk, and where an ask rule says so', async () => {
    expect(await setUp({ workspace: { disk: undefined } }).verdict(run('ls'))).toBe('ask');
    expect(await setUp({ ask: ['run_command(ls)'] }).verdict(run('ls'))).toBe('ask');
    expect(await setUp({ ask: ['read_file(c.ts)'] }).verdict(run('grep -r x src'))).toBe('ask');
  });

  test.each([
    ['cat a.ts && npm test', 'yes'],
    ['npm test 2>&1 | grep fail | tail -5', 'yes'],
    ['npm test; echo $?', 'yes'],
    ['npm test && cat a.ts', 'ask'],
    ['cat a.ts | sort | npm test', 'ask'],
    ['npm test $(echo x)', 'ask'],
  ])('beside an allowed command: %s', async (line, expected) => {
    expect(await setUp({ allow: ['run_command(npm test)'] }).verdict(run(line))).toBe(expected);
  });
});
