import { expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../src/adapters/memory/scripted-model.js';
import { createRuntime } from '../../../src/composition/root-container.js';
import { calls, createCore } from '../../support/core.js';
import { MemorySandbox } from '../../support/memory-sandbox.js';

const shell = (command: string, more = {}) => calls('run_command', { command, ...more });

/** `serve` runs until the test ends it. */
async function session(replies: ScriptedReply[], mode = 'auto', hasSandbox = true) {
  const core = createCore();
  const sandbox = new MemorySandbox();

  core.runtime = createRuntime({
    ...core.adapters,
    sandboxFor: hasSandbox ? () => sandbox : undefined,
  });
  core.model.script = () => replies.shift() ?? 'Done.';
  core.terminal.on('serve', () => {});

  const chat = await core.open();
  await chat.handle.configure('mode', mode);

  const reach = async (address: string) => {
    const answer = sandbox.requests
      .at(-1)!
      .mayReach(new URL(address))
      .then(
        () => true,
        () => false,
      );

    await core.clock.settle();

    return { answer };
  };

  return {
    core,
    chat,
    sandbox,
    reach,
    confined: () => sandbox.requests.map(({ command }) => command),
    ran: () => core.terminal.commands.map(({ command }) => command),
    asked: () =>
      chat.all('interaction_asked').map(({ interaction }) => JSON.stringify(interaction.request)),
    results: () => chat.all('tool_finished').map((result) => JSON.stringify(result)),
    notices: () => chat.all('notice').map(({ notice }) => JSON.stringify(notice)),
  };
}

test('in auto a command runs confined and unasked, also one that only looks, and its card says so', async () => {
  const { chat, confined, asked, results } = await session([shell('make > $OUT'), shell('ls')]);

  await chat.prompt('Go');

  expect([confined(), asked()]).toEqual([['make > $OUT', 'ls'], []]);
  expect(results()[0]).toContain('In the sandbox.');
});

test.each(['default', 'auto-edit', 'yolo'])('in %s nothing is confined', async (mode) => {
  const { chat, confined, ran } = await session([shell('make')], mode);

  await chat.send('Go');
  if (mode !== 'yolo') await chat.choose('allow_once');

  expect([confined(), ran()]).toEqual([[], ['make']]);
});

test('a command that wants out asks, says what that means, and runs outside', async () => {
  const { chat, confined, ran, asked, results } = await session([
    shell('make', { unsandboxed: true }),
  ]);

  await chat.send('Go');

  expect(ran()).toEqual([]);
  expect(asked()[0]).toContain('outside the sandbox, where it can');

  await chat.choose('allow_once');

  expect([confined(), ran()]).toEqual([[], ['make']]);
  expect(results()[0]).toContain('Outside the sandbox.');
});

test("the user's own command runs outside, unasked", async () => {
  const { chat, confined, ran, asked } = await session([]);

  await chat.prompt('!make');

  expect([confined(), ran(), asked()]).toEqual([[], ['make'], []]);
});

test.each([true, false])(
  'without a working sandbox commands ask, and the user is told why once',
  async (hasSandbox) => {
    const { chat, sandbox, ran, asked, notices } = await session(
      [shell('make'), shell('make test')],
      'auto',
      hasSandbox,
    );

    sandbox.obstacle = { cause: 'It is missing.', remedy: 'Run apt.' };
    await chat.send('Go');
    await chat.choose('reject_once');
    await chat.choose('reject_once');

    expect([ran(), asked().length]).toEqual([[], 2]);
    expect(notices()).toEqual([expect.stringMatching(/as they do in auto-edit.*\. Run /)]);
  },
);

test('a command that was allowed as confined fails if the sandbox then does not start', async () => {
  const { chat, sandbox, ran, results } = await session([shell('make')]);

  sandbox.start = () => Promise.reject(new Error('It died.'));
  await chat.prompt('Go');

  expect(ran()).toEqual([]);
  expect(results()[0]).toContain('It died.');
});

test.each([
  ['touch: /etc/a: Read-only file system', 1, /The sandbox may have caused this/],
  ['getaddrinfo EAI_AGAIN example.test', 0, /The sandbox may have caused this/],
  ['2 tests failed', 1, /failed\\n\[It ran in the sandbox\.\]/],
  ['passed', 0, /"passed\\n\\nExit code 0\."/],
])('the model is told what "%s" has to do with the sandbox', async (output, code, told) => {
  const { core, chat, results } = await session([shell('make')]);

  core.terminal.on('make', { output, code });
  await chat.prompt('Go');

  expect(results()[0]).toMatch(told);
});

test('the model is told why a quiet Git command may have failed', async () => {
  const { core, chat, results } = await session([shell('git stash -q')]);

  core.terminal.on('git stash -q', { output: '', code: 1 });
  await chat.prompt('Go');

  expect(results()[0]).toContain('where .git is read-only');
});

test('hosts are asked for one at a time, each once a command, and a refusal is in the result', async () => {
  const { core, chat, reach, asked, results } = await session([shell('serve')]);

  await chat.send('Go');

  const wanted = [
    await reach('https://a.test'),
    await reach('https://a.test'),
    await reach('https://b.test'),
  ];

  expect(asked()).toEqual([expect.stringContaining('a.test')]);

  await chat.choose('allow_once');
  await chat.choose('reject_once');
  wanted.push(await reach('http://a.test'), await reach('https://b.test'));
  core.terminal.commands[0]!.exit();
  await core.clock.settle();

  expect(await Promise.all(wanted.map(({ answer }) => answer))).toEqual([
    true,
    true,
    false,
    true,
    false,
  ]);
  expect(asked()).toHaveLength(2);
  expect(results()[0]).toContain('The sandbox did not let it reach b.test. The user rejected');
});

test('"always" for a host holds for later commands, and "once" does not', async () => {
  const { core, chat, reach, asked } = await session([shell('serve'), shell('serve')]);

  await chat.send('Go');
  await reach('https://a.test');
  await chat.choose('allow_always');
  await reach('https://b.test');
  await chat.choose('allow_once');
  core.terminal.commands[0]!.exit();
  await core.clock.settle();

  expect(await (await reach('https://a.test')).answer).toBe(true);

  await reach('https://b.test');

  expect(asked()).toHaveLength(3);
});

test('the timeout stands still while the user is asked', async () => {
  const { core, chat, reach } = await session([shell('serve', { timeout_seconds: 10 })]);

  await chat.send('Go');
  await core.clock.advance(6000);
  await reach('https://a.test');
  await core.clock.advance(300_000);
  await chat.choose('allow_once');
  await core.clock.advance(3900);

  expect(core.terminal.commands[0]!.isRunning).toBe(true);

  await core.clock.advance(300);

  expect(core.terminal.commands[0]!.isRunning).toBe(false);
});

test('the end of a command withdraws its question, and what it leaves running asks none', async () => {
  const { core, chat, reach, asked } = await session([shell('serve')]);

  await chat.send('Go');

  const open = await reach('https://a.test');

  core.terminal.commands[0]!.exit();
  await core.clock.settle();

  expect([await open.answer, await (await reach('https://b.test')).answer]).toEqual([false, false]);
  expect(asked()).toHaveLength(1);
});

test('the user is told once how to get a server that their browser can reach', async () => {
  const serve = () => shell('serve', { background: true });
  const { chat, notices } = await session([shell('make'), serve(), serve()]);

  await chat.prompt('Go');

  expect(notices()).toEqual([expect.stringMatching(/browser.*outside the sandbox/)]);
});

test('what is set aside is told to the user and the model', async () => {
  const { core, chat, sandbox, results, notices } = await session([shell('serve')]);

  await chat.send('Go');
  sandbox.requests[0]!.onSetAside([{ path: '/project/.envrc', keptAt: '/kept/.envrc' }]);
  core.terminal.commands[0]!.exit();
  await core.clock.settle();

  expect(notices()).toEqual([expect.stringMatching(/`\.envrc`.*back from `\/kept\/\.envrc`/)]);
  expect(results()[0]).toContain('took away `.envrc`');
});

test('edits and commands outside are excused while they run, and the end of the session ends the sandbox', async () => {
  const { chat, sandbox } = await session([
    shell('make'),
    calls('write_file', { path: 'a', content: '' }),
  ]);

  await chat.prompt('Go');
  await chat.prompt('!make');
  await chat.handle.close();

  expect([sandbox.excuses, sandbox.openExcuses, sandbox.isDisposed]).toEqual([
    [['/project/a'], 'all'],
    0,
    true,
  ]);
});
