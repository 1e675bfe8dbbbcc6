import { expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { runCommandTool } from '../../../src/domain/tools/run-command.js';
import { PROVIDER_KEY } from '../../support/call-tool.js';
import { commandTools } from '../../support/command-tools.js';
import { Recording } from '../../support/recording.js';

function setUp(options?: Parameters<typeof commandTools>[0]) {
  const tools = commandTools(options);

  tools.terminal.on('wait', (command) => {
    command.print('so far\n');
    command.lastWords = 'last words\n';
  });

  return tools;
}

test('the card is titled with the command and names its folder', () => {
  const { background, workspace } = setUp();
  const { description } = runCommandTool(background, DEFAULT_LIMITS).call(
    { command: 'ls -l' },
    workspace,
  );

  expect(description).toEqual({ title: 'ls -l', command: { cwd: '/project' } });
});

test('the model gets plain output and the exit code; the card gets the colours', async () => {
  const { run, terminal, shown, clock } = setUp();
  terminal.on('make', { output: '\x1b[32mok\x1b[0m\n' });

  const result = await run({ command: 'make' });
  await clock.settle();

  expect(result).toMatchObject({ content: 'ok\n\nExit code 0.', failed: false, exit: { code: 0 } });
  expect(shown.at(-1)?.output?.text).toBe('\x1b[32mok\x1b[0m\n');
  expect(terminal.commands).toMatchObject([{ cwd: '/project', kills: 0, releases: 1 }]);
  expect(clock.pendingTimers).toBe(0);
});

test('the card does not show a secret that colours split', async () => {
  const { run, terminal, shown, clock } = setUp();
  terminal.on('grep', { output: `\x1b[31msk\x1b[m\x1b[K${PROVIDER_KEY.slice(2)}\n` });

  await run({ command: 'grep' });
  await clock.settle();

  expect(shown.at(-1)?.output?.text).toBe('[redacted]\n');
});

test('a code other than zero, or a signal, fails the call', async () => {
  const { run, terminal } = setUp();
  terminal.on('false', { code: 7 }).on('crash', (command) => command.exit(null, 'SIGSEGV'));

  expect(await run({ command: 'false' })).toMatchObject({
    content: '(no output)\n\nExit code 7.',
    failed: true,
  });
  expect((await run({ command: 'crash' })).content).toContain('SIGSEGV');
});

test('a refused command does not start', async () => {
  const { run, terminal } = setUp();
  const refuse = (access: unknown) =>
    Promise.reject(new Failure('permission_denied', JSON.stringify(access)));
  const permissions = { authorize: refuse, precheck: refuse, hiddenBelow: refuse };

  await expect(run({ command: 'rm a' }, { permissions })).rejects.toThrow(
    '{"type":"command","command":"rm a"}',
  );
  expect(terminal.commands).toEqual([]);
});

test.each([
  [' \n', 'empty'],
  ['echo \0', 'NUL'],
  ['é'.repeat(70_000), 'Write its text to a file'],
])('a command that no shell can take is explained (%#)', async (command, advice) => {
  await expect(setUp().run({ command })).rejects.toThrow(advice);
});

test.each([
  [undefined, 120],
  [2, 2],
  [1e12, 86_400],
])(
  'a timeout of %s stops the command after %s s, keeping its last words',
  async (asked, seconds) => {
    const { run, terminal, clock } = setUp();
    const running = run({ command: 'wait', timeout_seconds: asked });

    await clock.advance(seconds * 1000 - 1);
    expect(terminal.commands[0]?.kills).toBe(0);
    await clock.advance(1);

    expect((await running).content).toContain(`so far\nlast words\n\nTimed out after ${seconds} s`);
    expect(terminal.commands).toMatchObject([{ kills: 1, releases: 1 }]);
  },
);

test('a cancel stops the command and returns what it printed', async () => {
  const { run, terminal, clock, turn } = setUp();
  const running = run({ command: 'wait' });

  await clock.settle();
  turn.abort();

  expect((await running).content).toMatch(/^so far\nlast words\n\nCancelled/);
  await clock.settle();
  expect(terminal.commands).toMatchObject([{ kills: 1, releases: 1 }]);
});

test('a cancel does not wait for a kill that hangs, and the terminal is still released', async () => {
  const { run, terminal, clock, turn, background } = setUp();
  terminal.hang('kill');
  const running = run({ command: 'wait' });

  await clock.settle();
  turn.abort();
  await clock.advance(200);
  expect((await running).content).toMatch(/^so far\n\nCancelled/);

  const releases = background.cleanedUp().then(() => terminal.releases);
  await clock.advance(5000);
  expect(await releases).toBe(1);
});

test('a kill and a release that fail do not hide the result', async () => {
  const { run, terminal, clock } = setUp();
  terminal.fail('kill', new Error('no'));
  terminal.fail('release', new Error('no'));

  const running = run({ command: 'wait', timeout_seconds: 1 });
  await clock.advance(1000);

  expect((await running).content).toContain('Timed out');
  expect(terminal.releases).toBe(1);
});

test('a terminal that cannot start fails the call', async () => {
  const { run, terminal } = setUp();
  terminal.fail('start', new Failure('terminal_failed', 'No terminal.'));

  await expect(run({ command: 'ls' })).rejects.toThrow('No terminal.');
});

test('a lost terminal fails the call with the output so far', async () => {
  const { run, terminal, clock } = setUp();
  const running = run({ command: 'wait' });

  await clock.settle();
  terminal.commands[0]!.lose(new Error('The editor went away.'));

  expect(await running).toMatchObject({
    content: expect.stringMatching(/^so far\n\nThe editor went away\./),
    failed: true,
  });
});

test("a fast command returns at once, but keeps the editor's terminal until the card has it", async () => {
  const { run, terminal, clock, shown } = setUp({ embedded: true });
  const room = new Deferred();
  const recorder = Object.assign(new Recording(), { room: () => room.promise });

  await run({ command: 'true' }, { recorder });
  await clock.advance(1000);
  expect(shown).toContainEqual({ terminalId: 'terminal_1' });
  expect(terminal.releases).toBe(0);

  room.resolve();
  await clock.advance(0);
  await clock.settle();
  expect(terminal.releases).toBe(1);
});

test('the card states how much of all the output it leaves out', async () => {
  const { run, terminal } = setUp();
  terminal.on('flood', { output: 'x'.repeat(1_000_000) });

  const { display } = await run({ command: 'flood' });

  expect(display).toEqual([
    { type: 'text', text: expect.stringContaining('996200 of 1000000 characters cut') },
  ]);
});

test('a local terminal is not offered for a folder that is on another machine', () => {
  const { background, workspace, terminal } = setUp();
  const tool = runCommandTool(background, DEFAULT_LIMITS);
  const local = { isLocal: true, start: terminal.start.bind(terminal) };

  expect(tool.worksIn(workspace)).toBe(true);
  expect(tool.worksIn({ ...workspace, terminal: local })).toBe(false);
});
