import type { RunningCommand } from '../../../ports/terminal.js';
import { Deferred, sleep, waitAtMost } from '../../base/async.js';
import type { ExitStatus } from '../../base/events/cards.js';
import { messageOf } from '../../base/failure.js';
import type { CommandPlace, ToolContext } from '../tool.js';
import { UNKNOWN_EXIT, type Ending, type StopCause } from './ending.js';

/** Time for the update that names the terminal to pass through the queue. */
const EMBEDDING_MS = 40;

/** A timeout that is all but over is not looked at more often while a question is open. */
const RECHECK_MS = 100;

export interface ExecutionRequest {
  readonly command: string;
  /** By default the session's folder. */
  readonly cwd?: string;
  readonly timeoutSeconds?: number;
  readonly variables?: Readonly<Record<string, string>>;
  /** By default the workspace's terminal. */
  readonly place?: CommandPlace;
  readonly onOutput: (text: string, reset: boolean) => void;
}

/** One started command, seen through to its end and to the release of its terminal. */
export class Execution {
  /** Neither of these rejects, and neither waits without bound for a terminal that hangs. */
  readonly ended: Promise<Ending>;
  readonly released: Promise<void>;
  isStopping = false;

  private readonly stopping = new Deferred<StopCause>();
  private readonly hurrying = new AbortController();

  constructor(
    private readonly running: RunningCommand,
    private readonly context: ToolContext,
    private readonly request: Pick<ExecutionRequest, 'timeoutSeconds' | 'place'>,
  ) {
    const embedded = this.embed();

    this.ended = this.runToEnd();
    this.released = Promise.all([this.ended, embedded]).then(() =>
      this.attempt(() => running.release()),
    );
  }

  /** Does nothing to a command that has already ended. */
  stop(cause: StopCause): Promise<Ending> {
    this.isStopping = true;
    this.stopping.resolve(cause);

    return this.ended;
  }

  /** Stops the command and releases its terminal without waiting for its card. */
  dispose(): Promise<void> {
    this.hurrying.abort();
    void this.stop({ type: 'stopped' });

    return this.released;
  }

  /** An editor cannot show a terminal that is released before the card names it. */
  private async embed(): Promise<void> {
    const { terminalId } = this.running;
    if (terminalId === undefined) return;

    const { clock, recorder } = this.context;
    this.context.progress({ terminalId, isConfined: this.request.place?.isConfined });

    try {
      await sleep(clock, EMBEDDING_MS, this.hurrying.signal);
      await recorder.room(this.hurrying.signal);
      await clock.yield();
    } catch {
      // The session is ending, so no card will show it.
    }
  }

  /** The time that the user takes over a question does not count. Returns how to call it off. */
  private startTimeout(): () => void {
    const { clock } = this.context;
    const { timeoutSeconds: seconds, place } = this.request;
    if (seconds === undefined) return () => undefined;

    let credited = 0;

    const expire = (): void => {
      const owed = (place?.waitedMs ?? 0) - credited;

      credited += owed;

      if (owed > 0) unschedule = clock.schedule(Math.max(owed, RECHECK_MS), expire);
      else void this.stop({ type: 'timeout', seconds });
    };

    let unschedule = clock.schedule(seconds * 1000, expire);

    return () => unschedule();
  }

  private async runToEnd(): Promise<Ending> {
    const unschedule = this.startTimeout();

    const exited = this.running.exited.then(
      (exit) => ({ type: 'exited', exit }) as const,
      (error: unknown) => ({ type: 'lost', message: messageOf(error) }) as const,
    );
    const first = await Promise.race([exited, this.stopping.promise]);
    unschedule();

    return first.type === 'exited' ? first : { ...first, exit: await this.kill() };
  }

  private async kill(): Promise<ExitStatus> {
    let exit = UNKNOWN_EXIT;

    await this.attempt(async () => {
      await this.running.kill();
      exit = await this.running.exited;
    });

    return exit;
  }

  private attempt(step: () => Promise<void>): Promise<void> {
    const { clock, limits } = this.context;

    return waitAtMost(clock, limits.commandStopSeconds * 1000, Promise.resolve().then(step));
  }
}
