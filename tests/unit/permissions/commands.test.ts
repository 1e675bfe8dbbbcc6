import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { setUpGate, run } from '../../support/permission-gate.js';

const ALLOW = [
  'git status',
  'git log',
  'echo',
  'find',
  'env',
  'sudo',
  'xargs',
  'bash',
  'timeout 5 npm test',
];
const allowing = (prefixes = ALLOW) =>
  setUpGate({ allow: prefixes.map((words) => `run_command(${words})`) });

/** Ways to run a command from within another. */
const NESTINGS: ((inner: string) => string)[] = [
  (inner) => `git status; ${inner}`,
  (inner) => `git status\n${inner}`,
  (inner) => `git status && ${inner}`,
  (inner) => `git status & ${inner}`,
  (inner) => `${inner} | echo`,
  (inner) => `( ${inner} )`,
  (inner) => `{ ${inner}; }`,
  (inner) => `if echo; then ${inner}; fi`,
  (inner) => `while ${inner}; do echo; done`,
  (inner) => `echo "$( ${inner} )"`,
  (inner) => `echo <( ${inner} )`,
  (inner) => `echo {a,$( ${inner} )}`,
  (inner) => `echo <<< "$( ${inner} )"`,
  (inner) => `echo \${x:-$( ${inner} )}`,
  (inner) => `X=$( ${inner} ) git status`,
  (inner) => `for x in a; do ${inner}; done`,
  (inner) => `f() { ${inner}; }; f`,
  ...['bash -c', 'env sh -lc', 'eval', 'env -S'].map(
    (runner) => (inner: string) => `${runner} '${inner.replaceAll("'", `'\\''`)}'`,
  ),
];

const WRAPPED = [
  'rm x',
  '\\rm x',
  `'r'"m" x`,
  '/bin/rm x',
  'echo `rm x`',
  'env A=1 rm x',
  'sudo -u root rm x',
  'xargs -n 1 rm',
  'time rm x',
  'nohup nice rm x',
  'find . -exec rm {} +',
  `git -c alias.x='!rm x' x`,
];

const hidingRm = fc
  .tuple(fc.constantFrom(...WRAPPED), fc.array(fc.constantFrom(...NESTINGS), { maxLength: 3 }))
  .map(([inner, nestings]) => nestings.reduce((line, nest) => nest(line), inner));

describe('allowed words', () => {
  test.each([
    'git status -s 2>&1',
    `git "status" 'a; rm b' # rm c`,
    'git status 2>/dev/null | echo $? && (git log -3)',
    'git status $(echo a) *.ts',
    "find . -name '*.ts'",
    'timeout 5 npm test -- -i',
  ])('cover %s', async (line) => {
    expect(await allowing().verdict(run(line))).toBe('yes');
  });

  test.each([
    'git',
    'git statuses',
    './git status',
    'git status > m',
    'git status >& m',
    'git status < m',
    'git status &>/dev/null touch m',
    'git status; > m',
    'PAGER=touch git log',
    'PATH=. ; git status',
    'git log --output=m',
    'git status $X',
    'git $(echo status)',
    'git status "unclosed',
    'git status\rtouch m',
    'echo <<E\n$(touch m)\nE',
    'find . -delete',
    'find . $(echo -delete)',
    'echo touch m | bash',
    'echo $((x))',
    '',
    `echo ${'$('.repeat(3000)}`,
  ])('do not cover line %#', async (line) => {
    expect(await allowing().verdict(run(line))).toBe('ask');
  });

  test('that name only git do not cover its settings', async () => {
    const { verdict } = allowing(['git']);

    expect(await verdict(run('git -C app log'))).toBe('yes');
    expect(await verdict(run('git -c core.pager=touch log'))).toBe('ask');
  });

  test('never cover a line that runs another program', () =>
    fc.assert(
      fc.asyncProperty(hidingRm, async (line) =>
        expect(await allowing().verdict(run(line))).toBe('ask'),
      ),
      { seed: 1, numRuns: 400 },
    ));

  test('on Windows cover only what its shells read alike', async () => {
    const workspace = { cwd: 'C:\\w', roots: ['C:\\w'], disk: undefined };
    const { verdict } = setUpGate({ workspace, allow: ['run_command(echo)'] });

    expect([await verdict(run('echo a')), await verdict(run('echo a\\; rm b'))]).toEqual([
      'yes',
      'ask',
    ]);
  });
});

test('always rejecting a line of several commands bans none of them alone', async () => {
  const { isAllowed, verdict } = setUpGate();
  await isAllowed(run('cd app && npm test'), 'reject_always');

  expect(await verdict(run('cd app && npm test'))).toBe('refuse');
  expect(await verdict(run('cd app'))).toBe('ask');
});

describe('deny rules', () => {
  const deny = [
    'run_command(rm)',
    'run_command(git push --force)',
    'read_file(.env)',
    'edit_file(*.lock)',
    'edit_file(dist/**)',
  ];

  test('find their program however it is nested', () =>
    fc.assert(
      fc.asyncProperty(hidingRm, async (line) => {
        expect(await setUpGate({ deny, allow: ['run_command'] }).verdict(run(line))).toBe('refuse');
      }),
      { seed: 1, numRuns: 400 },
    ));

  test.each([
    ['git -C app push origin --force', 'refuse'],
    ['sh <<E\nrm x\nE', 'refuse'],
    ['cat ./.env | head', 'refuse'],
    ['wc < .env', 'refuse'],
    ['echo x > new.lock', 'refuse'],
    ['cat .e*', 'refuse'],
    ['cd / && cd w && cat ../w/.en?', 'refuse'],
    ['(cd /outside; ls); cd .. && cat w/.env', 'refuse'],
    ['cd .. && sudo env A=1 cat w/.env', 'refuse'],
    ['cp a.ts new.lock', 'refuse'],
    ['sed -i s/a/b/ new.lock', 'refuse'],
    [`cat * '.e*'`, 'yes'],
    ['cp new.lock a.ts; sed -n p new.lock', 'yes'],
    ['ls -l .e*; du -sh .e*', 'yes'],
    ['cp -t src new.lock', 'yes'],
    ['cp -t dist a.ts', 'refuse'],
    ['cd dist; echo a > b', 'refuse'],
    ['nice -n 1 make > log && touch b && cd dist && ls', 'yes'],
    ['git push', 'yes'],
    ['git commit -m push --force', 'yes'],
    ['echo rm .env >> .gitignore', 'yes'],
    ['cat new.lock', 'yes'],
    [`timeout 5 grep "it's here" a`, 'yes'],
    ['[ -f a ] && for f in *; do wc "$f"; done', 'yes'],
  ])('give %j in yolo mode: %s', async (line, expected) => {
    expect(await setUpGate({ deny, mode: 'yolo' }).verdict(run(line))).toBe(expected);
  });

  test.each(['$X a', 'git $X --force', 'cat a | sh', 'env $X', '/bin/r? a', 'bash -c "$X"'])(
    'cannot clear %s, so it is asked about, or refused where nothing is',
    async (line) => {
      expect(await setUpGate({ deny, allow: ['run_command'] }).verdict(run(line))).toBe('ask');
      expect(await setUpGate({ deny, mode: 'yolo' }).verdict(run(line))).toBe('refuse');
    },
  );
});

test('substitutions that are nested very deeply are not taken for harmless', async () => {
  const nested = (depth: number) => run(`${'echo $('.repeat(depth)}echo${')'.repeat(depth)}`);
  const { verdict } = setUpGate({ mode: 'yolo', deny: ['run_command(rm)'] });

  expect([await verdict(nested(32)), await verdict(nested(33))]).toEqual(['yes', 'refuse']);
});
