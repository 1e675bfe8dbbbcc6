import assert from 'node:assert/strict';
import { Deferred } from '../domain/base/async.js';
import type { RunningCommand, TerminalPort } from '../ports/terminal.js';

export interface TerminalSubject {
  readonly terminal: TerminalPort;
  /** A folder in which the terminal can run commands. */
  readonly cwd: string;
}

/** The commands that the contract runs. A fake terminal has to be scripted with them. */
export const CONTRACT_COMMANDS = {
  succeeds: `printf '%s\\n' "a b" | tr a-z A-Z && echo '$X' # a comment`,
  fails: 'echo out; echo error >&2; echo again; exit 7',
  readsInput: 'cat',
  printsFolder: 'pwd',
  neverEnds: 'echo ready; sleep 600',
} as const;

interface Watched {
  readonly running: RunningCommand;
  readonly printed: Promise<void>;
  readonly output: () => string;
}

async function start(
  { terminal, cwd }: TerminalSubject,
  command: string,
  signal = new AbortController().signal,
): Promise<Watched> {
  const printed = new Deferred();
  let output = '';

  const onOutput = (text: string, reset: boolean): void => {
    output = reset ? text : output + text;
    printed.resolve();
  };

  const running = await terminal.start({ command, cwd, onOutput }, signal);

  return { running, printed: printed.promise, output: () => output };
}

async function outcome(subject: TerminalSubject, command: string): Promise<unknown> {
  const { running, output } = await start(subject, command);
  const result = { ...(await running.exited), output: output() };
  await running.release();

  return result;
}

export const terminalContract: readonly {
  name: string;
  run(subject: TerminalSubject): Promise<void>;
}[] = [
  {
    name: 'runs a line of shell, and reports all output before the exit',
    async run(subject) {
      const expected = { code: 0, signal: null, output: 'A B\n$X\n' };

      assert.deepEqual(await outcome(subject, CONTRACT_COMMANDS.succeeds), expected);
    },
  },
  {
    name: 'merges both streams in order, and reports the exit code',
    async run(subject) {
      const expected = { code: 7, signal: null, output: 'out\nerror\nagain\n' };

      assert.deepEqual(await outcome(subject, CONTRACT_COMMANDS.fails), expected);
    },
  },
  {
    name: 'gives a command no input',
    async run(subject) {
      const expected = { code: 0, signal: null, output: '' };

      assert.deepEqual(await outcome(subject, CONTRACT_COMMANDS.readsInput), expected);
    },
  },
  {
    name: 'runs in the given folder',
    async run(subject) {
      const expected = { code: 0, signal: null, output: `${subject.cwd}\n` };

      assert.deepEqual(await outcome(subject, CONTRACT_COMMANDS.printsFolder), expected);
    },
  },
  {
    name: 'reports output while the command runs, and ends it on kill',
    async run(subject) {
      const { running, printed, output } = await start(subject, CONTRACT_COMMANDS.neverEnds);

      await printed;
      await running.kill();

      assert.notEqual((await running.exited).code, 0);
      assert.match(output(), /^ready/);
      await running.release();
    },
  },
  {
    name: 'ends a running command on release, which may be repeated',
    async run(subject) {
      const { running } = await start(subject, CONTRACT_COMMANDS.neverEnds);

      await Promise.all([running.release(), running.release()]);

      assert.notEqual((await running.exited).code, 0);
    },
  },
  {
    name: 'keeps the exit status of a command that is killed after its end',
    async run(subject) {
      const { running } = await start(subject, CONTRACT_COMMANDS.fails);

      await running.exited;
      await running.kill();

      assert.equal((await running.exited).code, 7);
      await running.release();
    },
  },
  {
    name: 'starts nothing once aborted',
    async run(subject) {
      const starting = start(subject, CONTRACT_COMMANDS.neverEnds, AbortSignal.abort());

      await assert.rejects(starting, { code: 'cancelled' });
    },
  },
];
