import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import { Deferred, waitAtMost } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { oneLine, tail } from '../../domain/base/text/cut.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Environment } from '../../ports/configuration.js';
import { CLIENT_LIMITS } from '../limits.js';
import { type ClientOptions, placeArguments } from '../options.js';

const HAS_GROUPS = process.platform !== 'win32';
const COMMAND_NOT_FOUND = 127;
const LAST_OUTPUT_MS = 500;
const TERMINATE_MS = 1000;

/** How to start an agent. */
export interface Launch {
  /** What to call it in messages. */
  readonly label: string;
  readonly command: string;
  readonly args: readonly string[];
  /** Whether `command` is a line of shell, which then has no `args`. */
  readonly shell: boolean;
  readonly environment: Environment;
}

/** The agent that the options name, or else this same program. */
export function launchFor(options: ClientOptions): Launch {
  const { agent, model } = options;

  // What an editor's user chose for trying Berth must not answer a script.
  const environment = { ...process.env, BERTH_FALLBACK: 'none' };

  if (agent !== undefined) {
    const label = `The agent "${agent}"`;

    return { label, command: agent, args: [], shell: true, environment };
  }

  return {
    label: 'Berth',
    command: process.execPath,
    args: [...process.argv.slice(1, 2), 'acp', ...placeArguments(options)],
    shell: false,
    environment: model === undefined ? environment : { ...environment, BERTH_MODEL: model },
  };
}

/** An agent's process and everything that it starts. */
export class AgentProcess {
  readonly input: WritableStream<Uint8Array>;
  readonly output: ReadableStream<Uint8Array>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly exit = new Deferred();
  private readonly pipesClosed = new Deferred();
  private readonly firstNoise = new Deferred<string>();
  private ending = 'closed its output';
  private errorOutput = '';

  constructor(
    private readonly launch: Launch,
    private readonly clock: ClockPort,
  ) {
    // In a group of its own, Ctrl-C does not reach the agent: the client cancels the turn instead.
    this.child = spawn(launch.command, launch.args, {
      env: launch.environment,
      shell: launch.shell,
      detached: HAS_GROUPS,
      windowsHide: true,
    });
    this.input = Writable.toWeb(this.child.stdin);
    this.output = Readable.toWeb(this.child.stdout);
    this.watch();
  }

  /** Resolves when the process has ended and its last output has had time to arrive. */
  async ended(): Promise<void> {
    await this.exit.promise;
    await waitAtMost(this.clock, LAST_OUTPUT_MS, this.pipesClosed.promise);
  }

  get hasOutputEnded(): boolean {
    return this.child.stdout.readableEnded;
  }

  /** Resolves, with their start, if the agent's first words are not the protocol. */
  get noise(): Promise<string> {
    return this.firstNoise.promise;
  }

  /** Says how the agent went away. */
  async explainLoss(): Promise<Failure> {
    await waitAtMost(this.clock, LAST_OUTPUT_MS * 2, this.ended());

    const lastLines = this.errorOutput
      .split('\n')
      .filter((line) => line.trim() !== '' && !/^\s+at /.test(line))
      .slice(-8);

    return new Failure(
      'agent_lost',
      [`${this.launch.label} ${this.ending}.`, ...lastLines].join('\n  '),
    );
  }

  /** Closes the agent's input, gives it `graceMs` to exit, and ends whatever is left. */
  async stop(graceMs: number): Promise<void> {
    this.child.stdin.end();
    await waitAtMost(this.clock, graceMs, this.exit.promise);

    await this.signal('SIGTERM');
    await waitAtMost(this.clock, TERMINATE_MS, this.exit.promise);
    await this.signal('SIGKILL');

    for (const pipe of this.child.stdio) pipe?.destroy();
  }

  private watch(): void {
    const { child } = this;

    // A broken pipe is reported as the agent's exit, which says more.
    child.stdin.on('error', () => undefined);
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.errorOutput = tail(this.errorOutput + text, CLIENT_LIMITS.agentErrorCharacters);
    });
    child.stdout.once('data', (bytes: Buffer) => {
      const start = oneLine(bytes.toString('utf8', 0, 1000), 60);
      if (!start.startsWith('{')) this.firstNoise.resolve(start);
    });

    child.on('error', (error) => this.noteEnd(`could not be started: ${error.message}`));
    child.on('exit', (code, signal) => this.noteEnd(describeExit(code, signal)));
    child.on('close', () => this.pipesClosed.resolve());
  }

  private noteEnd(ending: string): void {
    this.ending = ending;
    this.exit.resolve();
  }

  private async signal(signal: NodeJS.Signals): Promise<void> {
    const { pid, exitCode } = this.child;
    if (pid === undefined) return;

    if (HAS_GROUPS) {
      try {
        process.kill(-pid, signal);
      } catch {
        // Nothing is left of the group.
      }
    } else if (exitCode === null) {
      const { default: treeKill } = await import('tree-kill');
      await new Promise((resolve) => treeKill(pid, signal, resolve));
    }
  }
}

function describeExit(code: number | null, signal: string | null): string {
  if (code === COMMAND_NOT_FOUND) return 'was not found. Check its name and your PATH';

  return code === null ? `was ended by ${signal ?? 'a signal'}` : `exited with code ${code}`;
}
