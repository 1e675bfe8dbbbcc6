import { describe, expect, test } from '@jest/globals';
import type { Access } from '../../../src/domain/permissions/access.js';
import { edit, fetchOf, setUpGate, read, run } from '../../support/permission-gate.js';

const EXTERNAL: Access = { type: 'external' };
const ACCESSES = [
  read('/w/a.ts'),
  edit('/extra/c'),
  read('/outside/b.ts'),
  fetchOf('https://a.test'),
  edit('/outside/b.ts'),
  run('make'),
  EXTERNAL,
];

test.each([
  ['default', 'yes ask ask ask ask ask ask'],
  ['auto-edit', 'yes yes ask ask ask ask ask'],
  ['plan', 'yes refuse ask ask refuse refuse refuse'],
  ['yolo', 'yes yes yes yes yes yes yes'],
] as const)('%s mode gives: %s', async (mode, expected) => {
  const { verdict } = setUpGate({ mode });
  const verdicts = [];
  for (const access of ACCESSES) verdicts.push(await verdict(access));

  expect(verdicts.join(' ')).toBe(expected);
  expect(await verdict({ type: 'internal' })).toBe('yes');
});

test('plan mode refuses what rules allow, before any preview', async () => {
  const { call } = setUpGate({ mode: 'plan', allow: ['run_command'] });

  await expect(call('run_command').precheck(run('make'))).rejects.toThrow('exit_plan_mode');
});

test('a bare deny rule stops any tool in any mode, also against an allow rule', async () => {
  const { verdict } = setUpGate({
    mode: 'yolo',
    allow: ['update_plan'],
    deny: ['update_plan', 'mcp__db__*'],
  });

  expect([await verdict({ type: 'internal' }), await verdict(EXTERNAL)]).toEqual([
    'refuse',
    'refuse',
  ]);
  expect(await verdict(EXTERNAL, 'mcp__other__query')).toBe('yes');
});

test('a rule that cannot be parsed is an error', () => {
  expect(() => setUpGate({ deny: ['read_file('] })).toThrow('read_file(');
});

describe('a request', () => {
  test('holds the whole command and four options, with the scope in their labels', async () => {
    const { verdict, requests } = setUpGate();
    const command = `git status ${'src/a.ts '.repeat(40)}`;
    await verdict(run(command));

    expect(requests[0].preview).toEqual([{ type: 'text', text: command }]);
    expect(requests[0].options.map(({ kind, label }) => [kind, label])).toEqual([
      ['allow_once', 'Allow once'],
      [
        'allow_always',
        'Always allow "git status <paths>" (no secret or outside paths) in this project',
      ],
      ['reject_once', 'Reject'],
      ['reject_always', 'Always reject "git status" with any arguments in this project'],
    ]);
  });

  test.each(['reject_once', 'cancelled', 'never_offered'])(
    'answered %s is a refusal, and forgotten',
    async (answer) => {
      const { isAllowed, grants } = setUpGate();

      expect(await isAllowed(run('make'), answer)).toBe(false);
      expect(await grants.list('/w')).toEqual([]);
    },
  );

  test('allowed once holds for that call only', async () => {
    const { call, user, requests, verdict } = setUpGate();
    const permissions = call('fetch_url');
    user.answer = 'allow_once';
    for (const url of ['https://a.test/1', 'https://a.test/2', 'https://b.test'])
      await permissions.authorize(fetchOf(url));

    expect(requests).toHaveLength(2);
    expect(await verdict(fetchOf('https://a.test/1'))).toBe('ask');
  });

  test('is void if plan mode began meanwhile', async () => {
    const { isAllowed, user } = setUpGate();
    user.meanwhile = () => (user.mode = 'plan');

    expect(await isAllowed(edit('/w/a.ts'), 'allow_once')).toBe(false);
  });

  test('is void if the path leads elsewhere by then', async () => {
    const { isAllowed, user, tree } = setUpGate();
    user.meanwhile = () => tree.addLink('/w/new', '/outside/b.ts');

    expect(await isAllowed(edit('/w/new'), 'allow_once')).toBe(false);
  });
});

describe.each<[string, Access, Access, Access]>([
  ['a file', edit('/w/a.ts'), edit('/w/a.ts'), edit('/w/b.ts')],
  ['a folder', read('/outside'), read('/outside/b.ts'), edit('/outside/b.ts')],
  [
    'a host',
    fetchOf('https://a.test/1'),
    fetchOf('https://A.test./2'),
    fetchOf('https://a.test:8443'),
  ],
  ['a command', run('git add a'), run('git add b'), run('git log')],
  ['a line', run('rm a'), run('rm a'), run('rm a b')],
  ['a tool', EXTERNAL, EXTERNAL, run('make')],
])('"always" for %s', (_, first, covered, other) => {
  test('allows that and no more', async () => {
    const { isAllowed, verdict } = setUpGate();

    expect(await isAllowed(first, 'allow_always')).toBe(true);
    expect([await verdict(covered), await verdict(other)]).toEqual(['yes', 'ask']);
  });

  test('rejects that and no more, in every mode', async () => {
    const { isAllowed, verdict, user } = setUpGate();
    expect(await isAllowed(first, 'reject_always')).toBe(false);
    user.mode = 'yolo';

    expect([await verdict(covered), await verdict(other)]).toEqual(['refuse', 'yes']);
  });
});

test.each([
  ['https://docs.test:8443/a', 'yes'],
  ['https://api.corp.test', 'yes'],
  ['https://vault.corp.test.', 'refuse'],
  ['https://docs.test@other.test', 'ask'],
  ['https://mydocs.test', 'ask'],
  ['not a URL', 'refuse'],
])('host rules give %s: %s', async (url, expected) => {
  const { verdict } = setUpGate({
    allow: ['fetch_url(docs.test)', 'fetch_url(*.corp.test)'],
    deny: ['fetch_url(vault.corp.test)'],
  });

  expect(await verdict(fetchOf(url))).toBe(expected);
});

describe("an embedder's policy", () => {
  test.each([
    ['allow', 'yes yes'],
    ['deny', 'refuse refuse'],
    ['ask', 'ask ask'],
    [undefined, 'yes ask'],
  ] as const)('that says %s gives: %s', async (answer, expected) => {
    const { verdict } = setUpGate({ policy: async () => answer });

    expect(`${await verdict(read('/w/a.ts'))} ${await verdict(run('make'))}`).toBe(expected);
  });

  test('overrules neither deny rules nor plan mode', async () => {
    const { verdict } = setUpGate({
      mode: 'plan',
      deny: ['read_file(.env)'],
      policy: () => 'allow',
    });

    expect([await verdict(read('/w/.env')), await verdict(run('make'))]).toEqual([
      'refuse',
      'refuse',
    ]);
  });
});
