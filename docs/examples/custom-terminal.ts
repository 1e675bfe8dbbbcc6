import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { test } from 'node:test';
import { type ExitStatus, Failure, type TerminalPort } from 'berth-acp';
import { terminalContract } from 'berth-acp/testing';

/** Runs commands at low priority, with no variable but PATH. Use it as `ports.terminal`. */
const niceTerminal: TerminalPort = {
  async start({ command, cwd, onOutput }, signal) {
    if (signal.aborted) throw new Failure('cancelled', 'The command was not started.');

    // One pipe keeps both streams in order. A group of its own lets the whole tree be ended.
    const child = spawn('nice', ['sh', '-c', 'exec sh -c "$0" 2>&1', command], {
      cwd,
      env: { PATH: process.env.PATH },
      stdio: ['ignore', 'pipe', 'ignore'],
      detached: true,
    });

    await once(child, 'spawn');
    child.stdout.setEncoding('utf8').on('data', (text: string) => onOutput(text, false));

    const exited = new Promise<ExitStatus>((resolve) => {
      child.on('close', (code, signal) => resolve({ code, signal }));
    });

    const kill = async () => {
      try {
        if (child.pid && !child.stdout.closed) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // It has just ended by itself.
      }

      await exited;
    };

    return { exited, kill, release: kill };
  },
};

for (const { name, run } of terminalContract) {
  test(name, () => run({ terminal: niceTerminal, cwd: realpathSync(tmpdir()) }));
}
