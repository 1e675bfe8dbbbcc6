import { expect, test } from '@jest/globals';
import '../../../src/adapters/acp/acp-terminal-command.js';
import { AcpTerminal } from '../../../src/adapters/acp/acp-terminal.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { TerminalEditor } from '../../support/terminal-editor.js';

const hang = () => new Promise(() => {});
const fail = () => Promise.reject({ message: 'Internal error', data: { details: 'no PTY' } });

function setUp(handlers: TerminalEditor['handlers'] = {}) {
  const clock = new FakeClock();
  const turn = new AbortController();
  const exit = new Deferred<object>();
  const screen: Record<string, unknown> = { output: '', truncated: false, exitStatus: null };
  const seen: [string, boolean][] = [];

  const editor = new TerminalEditor({
    create: () => ({ terminalId: 't1' }),
    output: () => ({ ...screen }),
    wait_for_exit: () => exit.promise,
    kill: () => exit.resolve({ signal: 'SIGTERM' }),
    release: () => null,
    ...handlers,
  });

  const terminal = new AcpTerminal(editor.client, 's1', { clock, limits: DEFAULT_LIMITS });
  const onOutput = (text: string, reset: boolean) => seen.push([text, reset]);

  return {
    ...{ clock, turn, exit, screen, seen, editor },
    start: (cwd = '/p') => terminal.start({ command: 'make all', cwd, onOutput }, turn.signal),
    steps: () => editor.calls.filter((call) => call !== 'wait_for_exit').join(' '),

    async show(output: string, truncated = false) {
      Object.assign(screen, { output, truncated });
      await clock.advance(200);
    },
  };
}

/** Settles once the editor has been asked for a terminal, with a `create` that is held back. */
function slowCreate() {
  const asked = new Deferred();
  const answer = new Deferred<object>();

  return { asked, answer, create: () => (asked.resolve(), answer.promise) };
}

test("a command goes as a shell with arguments, without Berth's environment", async () => {
  const { start, editor } = setUp();

  expect((await start()).terminalId).toBe('t1');

  const { command, args, env, cwd, sessionId } = editor.created[0]!;
  expect([sessionId, cwd, command, args?.[0], args?.at(-1)]).toEqual([
    's1',
    '/p',
    '/bin/sh',
    '-c',
    'make all',
  ]);
  expect(env?.filter(({ name }) => /^(PATH|HOME)$|KEY/.test(name))).toEqual([]);
});

test('a fast command returns without a poll', async () => {
  const { start, screen, exit, seen, steps, clock } = setUp();
  const running = await start();

  screen.output = 'done\n';
  exit.resolve({ exitCode: 3 });

  expect(await running.exited).toEqual({ code: 3, signal: null });
  await running.release();
  expect([seen, steps()]).toEqual([[['done\n', false]], 'create output release']);
  expect(clock.pendingTimers).toBe(0);
});

test('only what is new in a snapshot is reported, whatever its padding', async () => {
  const { start, show, seen } = setUp();
  await start();

  for (const output of ['\n\n\n', 'one\n\n\n', 'one\n\n\n', 'one\ntw\n\n', 'one\ntwo\n\n']) {
    await show(output);
  }

  expect(seen).toEqual([
    ['one', false],
    ['\ntw', false],
    ['o', false],
  ]);
});

test.each([
  ['shrinks', 'on', false],
  ['changes', 'ONE and more', false],
  ['is truncated', 'one and more', true],
  ['is truncated after the same text', 'one', true],
])('a snapshot that %s replaces the output, once', async (_name, output, truncated) => {
  const { start, show, seen } = setUp();
  await start();

  await show('one');
  await show(output, truncated);
  await show(output, truncated);

  expect(seen.slice(1)).toEqual([[output, true]]);
});

test('a start that the editor drops is kept, if the snapshots overlap', async () => {
  const { start, show, seen } = setUp();
  const lines = (from: number, to: number) =>
    Array.from({ length: to - from }, (_, index) => `line ${from + index}`).join('\n');
  await start();

  await show(lines(0, 400));
  await show(lines(100, 500), true);
  await show(lines(200, 600), true);
  await show(lines(900, 1300), true);

  expect(seen.slice(1)).toEqual(
    [lines(0, 500), lines(0, 600), lines(900, 1300)].map((text) => [text, true]),
  );
});

test('stopping is kill, one more read and one release', async () => {
  const { start, show, screen, seen, steps, clock } = setUp();
  const running = await start();
  await show('one');

  screen.output = 'one last';
  await running.kill();
  await Promise.all([running.release(), running.release()]);
  await clock.advance(60_000);

  expect(steps()).toBe('create output kill output release');
  expect(seen.at(-1)).toEqual([' last', false]);
  expect(await running.exited).toEqual({ code: null, signal: 'SIGTERM' });
});

test.each([
  ['fails', fail],
  ['hangs', hang],
])('the terminal is released once although every step %s', async (_name, step) => {
  const { start, steps, clock } = setUp({ kill: step, output: step, release: step });
  const running = await start();

  const releasing = running.release();
  await clock.advance(6000);
  await releasing;

  expect(steps()).toBe('create kill output release');
  expect(await running.exited).toEqual({ code: null, signal: null });
});

test('a poll that is answered after the last read is ignored', async () => {
  const late = new Deferred<object>();
  const answers = [late.promise, { output: 'one two' }];
  const { start, seen, clock } = setUp({ output: () => answers.shift() });
  const running = await start();

  await clock.advance(200);
  await running.kill();
  late.resolve({ output: 'one' });
  await clock.settle();

  expect(seen).toEqual([['one two', false]]);
});

test('a terminal that is created after the cancel is released', async () => {
  const { asked, answer, create } = slowCreate();
  const { start, turn, steps, clock } = setUp({ create });

  const starting = start();
  await asked.promise;
  turn.abort();
  await expect(starting).rejects.toMatchObject({ code: 'cancelled' });

  answer.resolve({ terminalId: 'late' });
  await clock.settle();
  expect(steps()).toBe('create kill output release');
});

test('so is one that is created after its deadline', async () => {
  const { asked, answer, create } = slowCreate();
  const { start, steps, clock } = setUp({ create });

  const refusal = expect(start()).rejects.toThrow('within 30 s');
  await asked.promise;
  await clock.advance(30_000);
  await refusal;

  answer.resolve({ terminalId: 'late' });
  await clock.settle();
  expect(steps()).toMatch(/release$/);
});

test("a refusal to create gives the editor's reason, and a senseless reply fails", async () => {
  await expect(setUp({ create: fail }).start()).rejects.toThrow('Internal error: no PTY');
  await expect(setUp({ create: () => ({}) }).start()).rejects.toThrow('does not follow');
});

test.each([
  ['fails', fail],
  ['hangs', hang],
])('polling notices the exit when waiting for it %s', async (_name, wait_for_exit) => {
  const { start, screen, show } = setUp({ wait_for_exit });
  const running = await start();

  screen.exitStatus = { exitCode: 0 };
  await show('done');

  expect(await running.exited).toEqual({ code: 0, signal: null });
});

test('a command whose exit cannot be awaited fails, then is killed and released', async () => {
  const { start, steps, clock } = setUp({ wait_for_exit: fail });
  const running = await start();

  await clock.advance(1000);
  await expect(running.exited).rejects.toThrow('terminal/wait_for_exit');
  await running.release();

  expect(steps()).toBe('create output output output kill output release');
});

test('a terminal that can no longer be read is lost, then killed and released', async () => {
  const { start, steps, clock } = setUp({ output: fail });
  const running = await start();

  await clock.advance(1000);
  await expect(running.exited).rejects.toThrow('terminal/output');
  await running.release();

  expect(steps()).toBe('create output output output kill output release');
});

test('output that cannot be read is not passed off as none', async () => {
  const { start, exit } = setUp({ output: () => ({ junk: 1 }) });
  const running = await start();

  exit.resolve({ exitCode: 0 });

  await expect(running.exited).rejects.toThrow('Exit code 0. Its output could not be read');
});

test.each([
  [9009, "Can't recognize 'git -c alias.berth=!cd' as a command"],
  [1, "'git' is not recognized as an internal or external command,"],
  [1, "git: The term 'git' is not recognized as a name of a cmdlet"],
  [1, 'git : Die Benennung "git" wurde nicht als Name eines Cmdlet erkannt.\n+ git -c alias.berth'],
])('on Windows without Git, exit %i with %j says what to install', async (exitCode, output) => {
  const { start, show, exit, seen } = setUp();
  const command = await start('C:\\p');

  await show(output);
  exit.resolve({ exitCode });

  expect(await command.exited).toEqual({ code: 127, signal: null });
  expect(seen.at(-1)).toEqual([expect.stringMatching(/^On Windows.*Install Git/), true]);
});

test("on Windows, Git's own complaint is a command's output", async () => {
  const { start, show, exit } = setUp();
  const command = await start('C:\\p');

  await show("git: 'git' is not a git command. See 'git --help'.");
  exit.resolve({ exitCode: 1 });

  expect(await command.exited).toEqual({ code: 1, signal: null });
});

test('on Windows, an editor that cannot start the shell may lack Git', async () => {
  await expect(setUp({ create: fail }).start('C:\\p')).rejects.toThrow(/no PTY.*Git for Windows/);
});
