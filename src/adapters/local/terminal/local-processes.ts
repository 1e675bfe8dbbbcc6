import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { access, constants } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { execa } from 'execa';
import { Deferred, waitAtMost } from '../../../domain/base/async.js';
import type { ExitStatus } from '../../../domain/base/events/cards.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import { UNKNOWN_EXIT } from '../../../domain/tools/terminal/ending.js';
import {
  GIT_BASH,
  gitIsMissing,
  type Program,
  UNATTENDED_VARIABLES,
} from '../../../domain/tools/terminal/shell.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Environment } from '../../../ports/configuration.js';
import type { ProgramRequest, RunningProgram } from '../../../ports/program.js';
import type { CommandRequest, RunningCommand } from '../../../ports/terminal.js';
import { isAbsence, lookAt } from '../files/disk-errors.js';
import { threadPool } from '../thread-pool.js';
import { CleanupShell } from './cleanup-shell.js';
import { type OutputPipe, OutputPipes } from './output-pipes.js';
import {
  onProcessExit,
  ProcessTree,
  readProcess,
  signalGroup,
  spawnSafely,
  type TreeRoots,
} from './process-tree.js';

const GROUP_CHECK_MS = 1000;

/** One stream keeps output and errors in the order written. */
const MERGE_STREAMS = 'exec 2>&1; ';

/** How long a program gets to leave by itself, and its pipes to empty once it has. */
const SETTLE_MS = 100;

/** How long after the shell's exit a pipe may stay open, held by a child that was left behind. */
const DRAIN_MS = 100;

interface Child extends Pick<ChildProcess, 'once'> {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
}

function cannotRun(command: string, code = 'unknown error'): Failure {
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

function localProgram(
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

/** A shell on this machine, from its start to the last of its output. */
class LocalCommand implements RunningCommand {
  private readonly exiting = new Deferred<ExitStatus>();
  readonly exited = this.exiting.promise;

  private readonly closed: Promise<unknown>;
  private killing?: Promise<void>;

  constructor(
    private request: CommandRequest | undefined,
    shell: Pick<ChildProcess, 'once'>,
    private readonly streams: readonly Readable[],
    private readonly clock: ClockPort,
    private readonly endTree: () => Promise<void>,
  ) {
    // Reading goes on after the result, so that a child left behind can still write.
    const forward = (text: string): void => this.request?.onOutput(text, false);

    this.closed = Promise.all(streams.map((stream) => read(stream, forward)));
    shell.once('exit', (code, signal) => void this.drain({ code, signal }));
  }

  kill(): Promise<void> {
    return (this.killing ??= this.end());
  }

  /** What a finished command left running stays until its session ends. */
  async release(): Promise<void> {
    await (this.request ? this.kill() : this.killing);
  }

  private async drain(exit: ExitStatus): Promise<void> {
    const { clock, streams } = this;
    await waitAtMost(clock, DRAIN_MS, this.closed);

    // A busy process may have slept through the wait, with output ready to be read.
    if (streams.some((stream) => !stream.closed)) await clock.yield();

    this.finish(exit);
  }

  private async end(): Promise<void> {
    await this.endTree();

    // A process that is stuck in the kernel, or that changed its user, outlives even SIGKILL.
    await waitAtMost(this.clock, 3 * DRAIN_MS, this.exited);
    this.finish(UNKNOWN_EXIT);
  }

  private finish(exit: ExitStatus): void {
    this.request = undefined;
    this.exiting.resolve(exit);
  }
}

async function findShell({ PATH = '' }: Environment): Promise<string> {
  for (const folder of [...PATH.split(':'), '/bin', '/usr/bin']) {
    if (folder.startsWith('/') && (await lookAt(`${folder}/bash`))) return `${folder}/bash`;
  }

  return '/bin/sh';
}

/** Left to itself, Windows would try the project's folder first, and then hand the line to `cmd`. */
async function findGit({ PATH = '' }: Environment): Promise<string> {
  for (const folder of PATH.replaceAll('"', '').split(';')) {
    const file = join(folder, 'git.exe');

    if (isAbsolute(folder) && (await lookAt(file))) return file;
  }

  throw gitIsMissing();
}

/** The program that runs a command on this machine: Bash, or `sh` where there is none. */
async function localShell(
  { command, launcher }: CommandRequest,
  environment: Environment,
): Promise<Program> {
  const args = ['-c', MERGE_STREAMS + command];

  if (launcher !== undefined) {
    return { file: '/bin/sh', args: [launcher, await findShell(environment), ...args] };
  }

  return process.platform === 'win32'
    ? { file: await findGit(environment), args: [...GIT_BASH.args, ...args] }
    : { file: await findShell(environment), args };
}

function cannotStart(cwd: string, file: string, code = 'unknown error'): Failure {
  return new Failure(
    'terminal_failed',
    `Could not start ${file} in ${cwd} (${code}). Check that the shell can be run and that the folder can be entered.`,
  );
}

/** All of Berth stands still while a child enters its folder, so the disk must answer first. */
function isFolderThere(cwd: string): Promise<boolean> {
  return threadPool.run(cwd, () =>
    access(cwd, constants.X_OK).then(
      () => true,
      (error: unknown) => !isAbsence(error),
    ),
  );
}

interface LaunchOptions {
  readonly cwd: string;
  readonly env: Environment;
  readonly extendEnv: false;
  readonly detached: boolean;
  readonly buffer: false;
  readonly cleanup: false;
  readonly reject: false;
}

function launchOptions(cwd: string, environment: Environment, mark: string): LaunchOptions {
  return {
    cwd,
    env: {
      ...environment,
      PWD: cwd,
      // An inherited mark stays, for a Berth that another one's command started.
      BERTH_COMMAND: (environment.BERTH_COMMAND ?? '') + mark,
    },
    extendEnv: false,
    // A session of its own gives the child a process group, and no terminal to prompt on.
    detached: process.platform !== 'win32',
    buffer: false,
    cleanup: false,
    reject: false,
  };
}

/** Starts one terminal's shells, and keeps track of all that may be left of them. */
export class LocalProcesses {
  private readonly mark = randomUUID();
  private readonly streams = new Set<Readable>();
  private readonly pipes = new OutputPipes();
  /** The process groups that still have members, each with how to call off its next check. */
  private readonly groups = new Map<number, (() => void) | undefined>();
  private readonly cleanupShell: CleanupShell;
  private started = 0;
  private since?: number;
  private unhook?: () => void;

  constructor(
    private readonly clock: ClockPort,
    private readonly limits: Limits,
  ) {
    this.cleanupShell = new CleanupShell(this.mark, limits.killGraceSeconds, clock);
  }

  /** `checkWanted` is called at the last moment, and throws to call the command off. */
  async spawn(
    request: CommandRequest,
    environment: Environment,
    checkWanted: () => void,
  ): Promise<RunningCommand> {
    if (!(await isFolderThere(request.cwd))) {
      throw new Failure(
        'terminal_failed',
        `The command did not run, because the folder ${request.cwd} does not exist. Restore it, or open the session in another.`,
      );
    }

    const program = await localShell(request, environment);
    const pipe = await this.pipes.open(environment.PATH);

    try {
      checkWanted();

      return await this.spawnShell(program, request, environment, pipe);
    } catch (error) {
      pipe?.reader.destroy();
      this.updateCleanupShell();
      throw error;
    } finally {
      pipe?.writer.destroy();
    }
  }

  /** Starts a program that has this object to itself: its end is the end of all that is tracked. */
  async spawnProgram(
    request: ProgramRequest,
    cwd: string,
    environment: Environment,
  ): Promise<RunningProgram> {
    if (!(await isFolderThere(cwd))) {
      throw new Failure(
        'program_failed',
        `The program "${request.command}" did not start, because the folder ${cwd} does not exist.`,
      );
    }

    const needsGit = process.platform === 'win32' && request.command === GIT_BASH.file;
    const file = needsGit ? await findGit(environment) : request.command;
    const mark = this.nextMark();
    const options = launchOptions(cwd, { ...environment, ...request.env }, mark);
    const child = spawnSafely(() => execa(file, request.args, options));

    if (child.pid === undefined) throw cannotRun(request.command, (await child).code);

    // Only now, because nobody disposes of a program that did not start.
    this.cleanupShell.start(environment.PATH);
    this.track(child.pid, mark, child, [child.stdout, child.stderr]);

    return localProgram(child, request, this.clock, () => this.dispose());
  }

  async dispose(): Promise<void> {
    await this.end(this.roots());

    for (const stream of this.streams) stream.destroy();
    this.pipes.dispose();
    this.cleanupShell.stop();
    this.unhook?.();
  }

  private async spawnShell(
    { file, args }: Program,
    request: CommandRequest,
    environment: Environment,
    pipe: OutputPipe | undefined,
  ): Promise<RunningCommand> {
    const mark = this.nextMark();
    const variables = { ...environment, ...UNATTENDED_VARIABLES, ...request.variables };

    this.cleanupShell.start(environment.PATH);

    const shell = spawnSafely(() =>
      execa(file, args, {
        ...launchOptions(request.cwd, variables, mark),
        stdin: 'ignore',
        stdout: pipe?.writer ?? 'pipe',
      }),
    );

    const leader = shell.pid;

    if (leader === undefined) throw cannotStart(request.cwd, file, (await shell).code);

    const streams = [pipe?.reader ?? shell.stdout, shell.stderr].filter(
      (stream) => stream !== null,
    );
    const endTree = this.track(leader, mark, shell, streams);

    return new LocalCommand(request, shell, streams, this.clock, endTree);
  }

  private nextMark(): string {
    return `${this.mark}-${(this.started += 1)}.`;
  }

  /** Returns how to end this one tree. */
  private track(
    leader: number,
    mark: string,
    child: Pick<ChildProcess, 'once'>,
    streams: readonly Readable[],
  ): () => Promise<void> {
    const since = readProcess(leader)?.startedAt;

    this.since ??= since;
    this.unhook ??= onProcessExit(() => new ProcessTree(this.roots()).signal('SIGKILL'));
    this.groups.set(leader, undefined);
    this.updateCleanupShell();
    child.once('exit', () => this.forgetOnceEmpty(leader));

    for (const stream of streams) {
      this.streams.add(stream.once('close', () => this.streams.delete(stream)));
    }

    return () => this.end({ leaders: this.groups.has(leader) ? [leader] : [], mark, since });
  }

  private roots(): TreeRoots {
    return { leaders: [...this.groups.keys()], mark: this.mark, since: this.since };
  }

  private async end(roots: TreeRoots): Promise<void> {
    await new ProcessTree(roots).end(this.clock, this.limits.killGraceSeconds * 1000);

    for (const leader of roots.leaders) this.forget(leader);
  }

  private forget(leader: number): void {
    this.groups.get(leader)?.();
    this.groups.delete(leader);
    this.updateCleanupShell();
  }

  private updateCleanupShell(): void {
    this.cleanupShell.cover([...this.groups.keys()]);
  }

  /** An empty group's id may be given to a stranger, who must never get its signals. */
  private forgetOnceEmpty(leader: number): void {
    if (this.groups.has(leader) && signalGroup(leader, 0)) {
      const unschedule = this.clock.schedule(GROUP_CHECK_MS, () => this.forgetOnceEmpty(leader));

      this.groups.set(leader, unschedule);
    } else {
      this.forget(leader);
    }
  }
}
