import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { SystemClock } from '../../../../src/adapters/local/system-clock.js';
import { LocalTerminal } from '../../../../src/adapters/local/terminal/local-terminal.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { runCommand, startCommand } from '../../../support/command-tools.js';
import { stillRunning, pidsIn } from '../../../support/processes.js';

const onLinux = process.platform === 'linux' ? test : test.skip;

let folder: string;
let terminal: LocalTerminal;

function open() {
  return new LocalTerminal({
    variables: { forCommands: async () => ({ PATH: process.env.PATH, HOME: folder, MINE: 'yes' }) },
    clock: new SystemClock(),
    limits: DEFAULT_LIMITS,
  });
}

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'berth-terminal-'));
  terminal = open();
});

afterEach(async () => {
  await terminal.dispose();
  rmSync(folder, { recursive: true });
});

const run = (command: string) => runCommand(terminal, command, folder);

async function startUntil(command: string, isReady: (output: string) => boolean) {
  const started = await startCommand(terminal, command, folder);
  while (!isReady(started.output)) await delay(10);

  return started;
}

test('a command gets the given environment and no other', async () => {
  process.env.BERTH_TEST_PRIVATE = 'secret';
  const { output } = await run('echo "[$MINE][$BERTH_TEST_PRIVATE]"');
  delete process.env.BERTH_TEST_PRIVATE;

  expect(output).toBe('[yes][]\n');
});

test('a character that is split across chunks arrives whole', async () => {
  const { output } = await run(String.raw`printf '\360\237'; sleep 0.05; printf '\230\200\377'`);

  expect(output).toBe('😀\ufffd');
});

test('a syntax error and an unknown program are explained by the shell', async () => {
  expect((await run('echo (')).output).toContain('syntax error');
  expect(await run('no-such-program')).toMatchObject({ code: 127 });
});

test('a script can open the streams by name, in order, and keeps its exit status', async () => {
  writeFileSync(
    join(folder, 'script'),
    `echo 1; echo 2 >/dev/stderr; echo 3 >&2; echo 4 >>/dev/stdout; echo 5 | tee /dev/stderr
     echo 6 >/dev/stdout & wait; exit 7`,
  );

  for (const command of ['sh script', 'bash script', 'sh script & wait $!']) {
    expect(await run(command)).toMatchObject({ code: 7, output: '1\n2\n3\n4\n5\n5\n6\n' });
  }
});

test('commands that run side by side keep their output apart', async () => {
  const words = ['a', 'b', 'c'];
  const runAll = () => Promise.all(words.map(async (word) => (await run(`printf ${word}`)).output));

  expect([await runAll(), await runAll()]).toEqual([words, words]);
});

test('no pager, editor or prompt waits', async () => {
  const { output } = await run(`
    git init -q && git config user.name A && git config user.email a@a.test
    git config core.pager 'sleep 600' && git config core.editor 'sleep 600 #'
    git commit -q --allow-empty -m first && git -p log --format=%s
    git commit --allow-empty; read -r answer </dev/tty; echo finished`);

  expect(output).toMatch(/first[^]*Abort[^]*finished/);
});

test('a missing folder is named, and nothing runs', async () => {
  const gone = join(folder, 'gone');

  await expect(runCommand(terminal, 'true', gone)).rejects.toThrow(`${gone} does not exist`);
});

test('kill lets a command clean up, and reports its last words', async () => {
  const command = "trap 'echo bye; exit 1' TERM; sleep 600 & echo ready; wait";
  const started = await startUntil(command, (output) => output !== '');

  await started.running.kill();

  expect(started.output).toBe('ready\nbye\n');
});

onLinux('kill ends the whole tree, however its members ignore it or hide', async () => {
  const { running, output } = await startUntil(
    `trap '' TERM HUP; echo $$
     sleep 600 & echo $!
     env -i "$(command -v setsid)" /bin/sh -c 'echo $$; exec sleep 600' &
     (setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' &)
     set -m; (env -i /bin/sleep 600 & echo $!)
     wait`,
    (text) => pidsIn(text).length === 5,
  );
  expect(stillRunning(pidsIn(output))).toHaveLength(5);

  await running.kill();

  expect(stillRunning(pidsIn(output))).toEqual([]);
  expect(await running.exited).toEqual({ code: null, signal: 'SIGKILL' });
});

test('a child left holding the pipe does not hold up the result, and can go on writing', async () => {
  const result = await run(
    '(until [ -e go ]; do sleep 0.02; done; echo late && touch wrote) & echo done',
  );
  expect(result).toMatchObject({ code: 0, output: 'done\n' });

  const next = await run('touch go; until [ -e wrote ]; do sleep 0.02; done');

  expect(next.output).toBe('');
  expect(existsSync(join(folder, 'wrote'))).toBe(true);
});

onLinux('disposal ends what finished commands left behind, and nothing else', async () => {
  const other = open();
  const strangers = pidsIn((await runCommand(other, 'sleep 600 & echo $!', folder)).output);
  const { output } = await run(`trap '' TERM; sleep 600 & echo $!; setsid sleep 600 & echo $!`);

  await (await startCommand(terminal, 'sleep 600', folder)).running.kill();
  expect(stillRunning(pidsIn(output))).toHaveLength(2);

  await terminal.dispose();
  const survivors = [stillRunning(pidsIn(output)).length, stillRunning(strangers).length];
  await other.dispose();

  expect(survivors).toEqual([0, 1]);
  await expect(run('true')).rejects.toMatchObject({ code: 'session_ended' });
});
