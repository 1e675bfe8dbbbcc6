import { expect, test } from '@jest/globals';
import { calls, createCore } from '../../support/core.js';
import { setUpGate } from '../../support/permission-gate.js';

const runIn = (cwd: string | undefined, command: string) =>
  ({ type: 'command', command, cwd }) as const;

function setUp(options?: Parameters<typeof setUpGate>[0]) {
  const gate = setUpGate(options);

  gate.tree.addFile('/w/app/notes.txt', '').addFile('/w/vault/key', '').addFolder('/w/.git/hooks');
  gate.tree.addLink('/w/out', '/outside').addLink('/w/app/link', '/w/vault');

  return gate;
}

test.each([
  ['npm test', '/w/app', 'yes'],
  ['go test ./...', '/w/app', 'yes'],
  ['npm test', '/outside', 'ask'],
  ['npm test', '/w/out', 'ask'],
  ['npm test', '/w/.git/hooks', 'ask'],
  ['./build.sh', '/w/app', 'ask'],
  ['sh build.sh', '/w/app', 'ask'],
  ['rm -rf build', '/w/app', 'ask'],
])('with a rule for it, %s in %s: %s', async (command, cwd, expected) => {
  const { verdict } = setUp({ allow: [`run_command(${command})`] });

  expect([await verdict(runIn(undefined, command)), await verdict(runIn(cwd, command))]).toEqual([
    'yes',
    expected,
  ]);
});

test.each([
  ['cat key', '/w/vault'],
  ['ls', '/w/vault'],
  ['cat key', '/w/app/link'],
  ['cat ../vault/key', '/w/app'],
])('a deny rule stops %s in %s', async (command, cwd) => {
  const { verdict } = setUp({ mode: 'yolo', deny: ['read_file(./vault)'] });

  expect(await verdict(runIn(cwd, command))).toBe('refuse');
});

test('an exact line is allowed for one folder, and rejected for all', async () => {
  const { isAllowed, verdict } = setUp();
  const verdicts = (command: string) =>
    Promise.all(
      [undefined, '/w/app', '/w/vault'].map((cwd) => isAllowed(runIn(cwd, command), 'cancelled')),
    );

  await isAllowed(runIn('/w/app', 'rm -rf *'), 'allow_always');
  await isAllowed(runIn('/w/app', 'rm -rf a*'), 'reject_always');

  expect(await verdicts('rm -rf *')).toEqual([false, true, false]);
  expect(await verdict(runIn('/w/vault', 'rm -rf a*'))).toBe('refuse');
});

test("a grant's paths are judged from the folder", async () => {
  const { isAllowed, verdict, tree } = setUp();

  tree.addLink('/w/app/a.ts', '/w/.env');
  await isAllowed(runIn(undefined, 'cat a.ts'), 'allow_always');

  expect(await verdict(runIn('/w/app', 'cat notes.txt'))).toBe('yes');
  expect(await verdict(runIn('/w/app', 'cat a.ts'))).toBe('ask');
});

async function call(cwd: string) {
  const core = createCore();
  const session = await core.open();

  core.tree.addFile('/project/my app/a', '').addFolder('/home/user/lib');
  core.model.script = [calls('run_command', { command: 'make', cwd }), 'Done.'];
  await session.send('Make it.');

  return { core, session };
}

test.each([
  ['my app', '/project/my app', "cd 'my app' && make"],
  ['~/lib', '/home/user/lib', 'cd /home/user/lib && make'],
  ['.', '/project', 'make'],
])('a command runs in %s, which its card and its request show', async (given, cwd, text) => {
  const { core, session } = await call(given);
  await session.choose('allow_once');

  expect(core.terminal.commands[0].cwd).toBe(cwd);
  expect(session.all('tool_called')[0].card).toMatchObject({ title: text, command: { cwd } });
  expect(session.all('interaction_asked')[0].interaction.request.preview).toEqual([
    { type: 'text', text },
  ]);
});

test.each([
  ['missing', /does not exist/],
  ['my app/a', /is not a folder/],
])('nobody is asked about %s', async (cwd, message) => {
  const { session } = await call(cwd);

  expect(session.all('tool_finished')[0].content[0].text).toMatch(message);
});
