import type { ChildProcess } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { waitAtMost } from '../../../domain/base/async.js';
import type { ExitStatus } from '../../../domain/base/events/cards.js';
import { Failure } from '../../../domain/base/failure.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { ProgramRequest, RunningProgram } from '../../../ports/program.js';

/** How long a program gets to leave by itself, and its pipes to empty once it has. */
const SETTLE_MS = 100;

interface Child extends Pick<ChildProcess, 'once'> {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
}

export function cannotRun(command: string, code = 'unknown error'): Failure {
  return new Failure(
    'program_failed',
    code === 'ENOENT'
      ? `The program "${command}" was not found (ENOENT). Install it, or give its full path, with any arguments under "args".`
      : `The program "${command}" could not be started (${code}). Check that it can be run.`,
  );
}

function read(stream: Readable, listener: (text: string) => void): Promise<unknown> {
  return new Promise((resolve) =>
    stream.setEncoding('utf8').on('data', listener).once('close', resolve),
  );
}

export function localProgram(
  child: Child,
  request: ProgramRequest,
  clock: ClockPort,
  endTree: () => Promise<void>,
): RunningProgram {
  const drained = Promise.all([
    read(child.stdout, (text) => request.onOutput(text)),
    read(child.stderr, (text) => request.onErrorOutput(text)),
  ]);

  const left = new Promise<ExitStatus>((resolve) =>
    child.once('exit', (code, signal) => resolve({ code, signal })),
  );

  // A broken pipe is reported by the exit.
  child.stdin.on('error', () => undefined);

  return {
    exited: left.then((exit) => waitAtMost(clock, SETTLE_MS, drained).then(() => exit)),
    write: (text) => void child.stdin.write(text),

    async end() {
      child.stdin.end();
      await waitAtMost(clock, SETTLE_MS, left);
      await endTree();
      child.stdin.destroy();
    },
  };
}
