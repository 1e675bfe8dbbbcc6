import type { ChildProcess } from 'node:child_process';
import type { Readable } from 'node:stream';
import { Deferred, waitAtMost } from '../../../domain/base/async.js';
import type { ExitStatus } from '../../../domain/base/events/cards.js';
import { UNKNOWN_EXIT } from '../../../domain/tools/terminal/ending.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { CommandRequest, RunningCommand } from '../../../ports/terminal.js';

/** How long after the shell's exit a pipe may stay open, held by a child that was left behind. */
const DRAIN_MS = 100;

interface LocalCommandOptions {
  readonly shell: Pick<ChildProcess, 'once'>;
  readonly streams: readonly Readable[];
  readonly clock: ClockPort;
  readonly endTree: () => Promise<void>;
}

/** A shell on this machine, from its start to the last of its output. */
export class LocalCommand implements RunningCommand {
  readonly exited: Promise<ExitStatus>;

  private readonly closed: Promise<unknown>;

  private readonly exiting = new Deferred<ExitStatus>();
  private request?: CommandRequest;
  private killing?: Promise<void>;

  constructor(
    request: CommandRequest,
    private readonly options: LocalCommandOptions,
  ) {
    this.request = request;
    this.exited = this.exiting.promise;
    this.closed = Promise.all(options.streams.map((stream) => this.read(stream)));

    options.shell.once('exit', (code, signal) => void this.drain({ code, signal }));
  }

  kill(): Promise<void> {
    return (this.killing ??= this.end());
  }

  /** What a finished command left running stays until its session ends. */
  async release(): Promise<void> {
    await (this.request ? this.kill() : this.killing);
  }

  /** Reading goes on after the result, so that a child left behind can still write. */
  private read(stream: Readable): Promise<unknown> {
    stream.setEncoding('utf8').on('data', (text: string) => this.request?.onOutput(text, false));

    return new Promise((resolve) => stream.once('close', resolve));
  }

  private async drain(exit: ExitStatus): Promise<void> {
    const { clock, streams } = this.options;
    await waitAtMost(clock, DRAIN_MS, this.closed);

    // A busy process may have slept through the wait, with output ready to be read.
    if (streams.some((stream) => !stream.closed)) await clock.yield();

    this.finish(exit);
  }

  private async end(): Promise<void> {
    await this.options.endTree();

    // A process that is stuck in the kernel, or that changed its user, outlives even SIGKILL.
    await waitAtMost(this.options.clock, 3 * DRAIN_MS, this.exited);
    this.finish(UNKNOWN_EXIT);
  }

  private finish(exit: ExitStatus): void {
    this.request = undefined;
    this.exiting.resolve(exit);
  }
}
