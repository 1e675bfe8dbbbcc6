import { expect, test } from '@jest/globals';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { keptOutputs } from '../../../support/call-tool.js';
import { commandTools } from '../../../support/command-tools.js';
import { calls, count, createCore } from '../../../support/core.js';
import { letters, lookAt, testTime, times } from '../../../support/limit-tests.js';

const NOISE = times(4000, (index) => `compiling module ${index}\n`).join('');

async function server(limits?: Partial<Limits>, overrides = {}) {
  const tools = commandTools({ limits });

  tools.terminal.on('serve', () => {});
  await tools.run({ command: 'serve', background: true }, overrides);

  /** Does the steps while the call waits, each at a time of its own. */
  async function wait(args: object, ...steps: (() => unknown)[]) {
    const result = tools.read({ id: 'cmd_1', ...args });
    result.catch(() => undefined);

    for (const step of [() => {}, ...steps]) {
      await step();
      await tools.clock.advance(100);
    }

    return (await result).content as string;
  }

  return { ...tools, wait, command: tools.terminal.commands[0] };
}

// The first import takes real time, which the fake clock does not wait for.
await (await import('../../../../src/domain/tools/terminal/line-pattern.js')).LinePattern.of('a');

test('a line is found across chunks and colours, and shown', async () => {
  const { wait, command } = await server();

  const result = await wait(
    { wait_for: '(?i)^listening on \\d+$' },
    () => command.print('starting\n\x1b[32mListen'),
    () => command.print('ing\x1b[0m on 80\r\n'),
  );

  expect(result).toMatch(/^starting\n.*80\n\nwait_for matched: Listening on 80\nStill running/);
});

test.each([
  ['in memory', {}, 1],
  ['only in the file', { keptOutputBytes: 1_000_000 }, 4],
])('a line that came before the wait and was cut is found %s', async (_name, limits, repeats) => {
  const { wait, command } = await server(limits);

  command.print(`${NOISE}é ready\n${NOISE.repeat(repeats)}`);

  expect(await wait({ wait_for: 'ready' })).toMatch(/\.txt.*\n\nwait_for matched: é ready\n/);
});

test('a miss says so if some output could not be searched', async () => {
  const { wait, command } = await server({}, { outputs: keptOutputs() });

  command.print(`ready\n${NOISE.repeat(14)}`);
  command.exit();

  expect(await wait({ wait_for: 'ready' })).toMatch(/too much output to search it all/);
});

test('what was read does not match again, even if the terminal sends it anew', async () => {
  const { wait, command, clock } = await server();

  command.print('ready\n10%');
  await wait({ wait_for: 'ready' });
  command.print('ready\n20%', true);

  expect(await wait({ wait_for: 'ready', wait_seconds: 5 }, () => clock.advance(5000))).toMatch(
    /^20%\n.*\n\nNo new line matched wait_for within 5 s\.\nStill running after 5 s\.$/,
  );
});

test.each([
  [{ wait_for: 'ready' }, 'The command ended, and no new line matched wait_for.'],
  [{ wait_seconds: 600 }, 'The command ended.'],
])('the end of the command ends the wait %j, and is not reported again', async (args, outcome) => {
  const { wait, command, reports } = await server();
  const result = await wait(
    args,
    () => command.print('oops\n'),
    () => command.exit(2),
  );

  expect([result, reports]).toEqual([`oops\n\n${outcome}\nExit code 2.`, []]);
});

test('wait_seconds alone runs out', async () => {
  const { wait, clock } = await server();

  expect(await wait({ wait_seconds: 3 }, () => clock.advance(3000))).toMatch(
    /did not end within 3 s/,
  );
});

test.each([{ wait_for: 'ready' }, { wait_seconds: 60 }])(
  'a cancel ends the wait %j, and loses neither output nor report',
  async (args) => {
    const { wait, command, turn, clock, reports } = await server();

    await expect(
      wait(
        args,
        () => command.print('one\n'),
        () => turn.abort(),
      ),
    ).rejects.toThrow();
    command.exit();
    await clock.settle();

    expect(reports).toMatchObject([{ text: expect.stringMatching(/has ended[^]*one/) }]);
  },
);

test.each(['(', '(?<=a)b', '(a)\\1', '(a{40}){40}', '(a{1000})(b{1000})', letters(1001)])(
  'bad pattern %# is refused',
  async (pattern) => {
    const { wait } = await server();

    await expect(wait({ wait_for: pattern })).rejects.toThrow(/not a usable regular expression/);
  },
);

test('a pattern that would backtrack for ever just does not match', async () => {
  const { wait, command, clock } = await server();

  command.print(`${letters(5000)}!\n`);

  expect(await wait({ wait_for: '^(x+)+$', wait_seconds: 1 }, () => clock.advance(1000))).toMatch(
    /No new line matched/,
  );
});

testTime('patternWaitSeconds', 7, ['waiting', 'done'], async (limits) => {
  const { read, clock } = await server(limits);
  const look = lookAt(read({ id: 'cmd_1', wait_for: 'ready' }));
  await clock.settle();

  return { clock, look };
});

const idIn = (request: unknown) => /cmd_\d+/.exec(JSON.stringify(request))![0];

test('a report that waits is taken back when the model reads the end itself', async () => {
  const core = createCore();
  const session = await core.open();

  core.terminal.on('build', () => {});
  core.model.script = [calls('run_command', { command: 'build', background: true }), 'Started.'];
  await session.send('Build.');
  await session.choose('allow_once');

  const id = idIn(core.model.requests.at(-1));

  core.model.script = [
    [...calls('run_command', { command: 'true' }), ...calls('command_output', { id })],
    'Done.',
  ];
  await session.send('Go on.');
  core.terminal.commands[0].exit(7);
  await core.clock.settle();
  await session.choose('allow_once');

  expect(count(core.model.requests.at(-1), 'Exit code 7')).toBe(1);
  expect(count(core.model.requests.at(-1), 'has ended')).toBe(0);
  expect(core.model.requests).toHaveLength(4);
});

test('an end that was waited for is not called lost after a reload', async () => {
  const core = createCore();
  const session = await core.open();

  core.terminal.on('build', () => {});
  core.model.script = (request, n) => {
    if (n === 0) return calls('run_command', { command: 'build', background: true });

    return n === 1 ? calls('command_output', { id: idIn(request), wait_seconds: 60 }) : 'Done.';
  };
  await session.send('Build.');
  await session.choose('allow_once');
  core.terminal.commands[0].exit();
  await core.clock.settle();

  core.crash();
  core.model.script = ['Hello.'];
  await (await core.load(session)).prompt('Hi.');

  expect(count(core.model.requests.at(-1), 'The command ended.')).toBe(1);
  expect(count(core.model.requests.at(-1), 'does not run')).toBe(0);
});
