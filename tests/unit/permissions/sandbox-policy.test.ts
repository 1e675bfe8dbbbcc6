import { expect, test } from '@jest/globals';
import { edit, read, setUpGate } from '../../support/permission-gate.js';

const RULES = {
  deny: [
    'read_file(private/**)',
    'read_file(*.classified)',
    'edit_file(generated/**)',
    'search(src/**)',
  ],
  ask: ['read_file(salaries.csv)', 'edit_file(migrations/**)'],
  allow: ['read_file(fixtures/*.key)', 'read_file(/outside/**)', 'read_file(config/**)'],
};

async function setUp(setup: Parameters<typeof setUpGate>[0] = RULES) {
  const made = setUpGate({ mode: 'auto', ...setup });
  const policyNow = () =>
    made.gate.sandboxPolicy(made.workspace, (text) => text.includes('known-key'));

  return { ...made, policyNow, policy: await policyNow() };
}

test.each([
  'src/a.ts',
  '.env',
  '.env.example',
  'a/b/server.key',
  'fixtures/test.key',
  'config/.env',
  'private/plan.txt',
  'a/b.classified',
  'generated/table.ts',
  'migrations/1.sql',
  '.git/HEAD',
  '.git/config',
  'a/.vscode/tasks.json',
  '.envrc',
  '.berth/config.json',
  '.claude/commands/a.md',
])('%s is open to a command exactly as far as it is to the file tools unasked', async (name) => {
  const { policy, verdict, tree } = await setUp();
  const path = `/w/${name}`;

  tree.addFile(path, '');

  expect(!policy.isHidden(path)).toBe((await verdict(read(path))) === 'yes');
  expect(!policy.isHidden(path) && !policy.isProtected(path)).toBe(
    (await verdict(edit(path))) === 'yes',
  );
});

test('a file that asks before it is read is hidden, as nobody can be asked', async () => {
  expect((await setUp()).policy.isHidden('/w/salaries.csv')).toBe(true);
});

test('it says where rules point, so that those places are looked at', async () => {
  const { policy } = await setUp({
    deny: ['read_file(/opt/data/*.csv)', 'read_file(*.csv)'],
    allow: ['read_file(~/lib/**)'],
  });

  expect([new Set(policy.ruled), new Set(policy.granted)]).toEqual([
    new Set(['/opt/data']),
    new Set(['/u/lib']),
  ]);
});

test('remembered answers count, and make it another policy', async () => {
  const { policy, policyNow, isAllowed } = await setUp({});

  expect((await policyNow()).key).toBe(policy.key);

  await isAllowed(read('/w/.env'), 'allow_always');
  await isAllowed(read('/outside/b.ts'), 'reject_always');

  const later = await policyNow();

  expect([later.isHidden('/w/.env'), later.isHidden('/outside/b.ts')]).toEqual([false, true]);
  expect(later.key).not.toBe(policy.key);
});

test('a rule that denies a tool as a whole hides no file', async () => {
  const { policy } = await setUp({ deny: ['read_file', 'edit_file'] });

  expect([policy.isHidden('/w/a.ts'), policy.isProtected('/w/a.ts')]).toEqual([false, false]);
});

test('no part of a denied file is public', async () => {
  const { policy } = await setUp({ deny: ['read_file(app/.npmrc)'] });

  expect(policy.publicPartOf('/w/app/.npmrc')).toBeUndefined();
  expect(policy.publicPartOf('/w/.npmrc')?.('fund=false\n_auth=abc\n')).toBe('fund=false\n');
});

test('variables lose their secrets, by name and by value', async () => {
  const { policy } = await setUp();
  const variables = {
    LANG: 'C',
    NPM_TOKEN: 'a',
    COPY: 'x known-key',
    DB: 'postgres://me:pw@db/app',
  };

  expect(policy.publicVariables(variables)).toEqual({ LANG: 'C', DB: 'postgres://me@db/app' });
});
