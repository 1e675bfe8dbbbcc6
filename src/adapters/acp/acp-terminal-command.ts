import type { AgentContext } from '@agentclientprotocol/sdk/unstable';
import { Deferred, reasonOf, sleep, waitAtMost, withDeadline } from '../../domain/base/async.js';
import type { ExitStatus } from '../../domain/base/events/cards.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import { describeExit, UNKNOWN_EXIT } from '../../domain/tools/terminal/ending.js';
import type { ClockPort } from '../../ports/clock.js';
import type { CommandRequest, RunningCommand } from '../../ports/terminal.js';
import { callEditor, unanswered, type Snapshot } from './acp-terminal-calls.js';
import { SnapshotReader } from './acp-terminal-output.js';
import { terminalInvocation } from './acp-terminal-script.js';

const POLL_MS = 200;
const FAILED_POLLS = 3;

/** Every poll carries all the output again, so a large one is polled less often. */
const POLLED_CHARACTERS_PER_MS = 250;

interface TerminalLink {
  readonly client: AgentContext;
  readonly sessionId: string;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** A command in one of the editor's terminals. */
export class AcpCommand implements RunningCommand {
  readonly exited: Promise<ExitStatus>;

  private readonly exiting = new Deferred<ExitStatus>();
  private readonly polling = new AbortController();
  private readonly reader: SnapshotReader;
  private reportedExit?: ExitStatus;
  private waitFailure?: Failure;
  private ending?: Promise<void>;
  private releasing?: Promise<void>;

  private constructor(
    private readonly link: TerminalLink,
    readonly terminalId: string,
    request: CommandRequest,
  ) {
    this.exited = this.exiting.promise;
    this.reader = new SnapshotReader(request);
  }

  /** Goes on waiting after an abort, since only the answer says which terminal to release. */
  static async create(
    link: TerminalLink,
    request: CommandRequest,
    signal: AbortSignal,
  ): Promise<AcpCommand> {
    if (signal.aborted) throw reasonOf(signal);

    const { terminalId } = await callEditor(link.client, 'create', {
      sessionId: link.sessionId,
      outputByteLimit: link.limits.terminalOutputBytes,
      ...terminalInvocation(request.command, request.cwd, request.keyVariables ?? []),
    });

    return new AcpCommand(link, terminalId, request);
  }

  /** Waits for the exit while polling. If waiting fails, the next few polls may still report it. */
  watch(): void {
    callEditor(this.link.client, 'wait_for_exit', this.params).then(
      (exit) => {
        this.reportedExit = exit;
        this.ending ??= this.readAfterExit(exit);
      },
      (error: unknown) => (this.waitFailure = Failure.from(error)),
    );

    this.poll().catch((error: unknown) => {
      if (!this.polling.signal.aborted) this.exiting.reject(error);
    });
  }

  kill(): Promise<void> {
    return (this.ending ??= this.killAndRead());
  }

  release(): Promise<void> {
    return (this.releasing ??= this.kill().then(() => this.attempt('release')));
  }

  private get params(): object {
    return { sessionId: this.link.sessionId, terminalId: this.terminalId };
  }

  private async poll(): Promise<void> {
    const { clock, limits } = this.link;
    const { signal } = this.polling;

    for (let failures = 0; ;) {
      await sleep(clock, Math.max(POLL_MS, this.reader.length / POLLED_CHARACTERS_PER_MS), signal);

      try {
        const snapshot = await this.read(limits.terminalReadSeconds, signal);
        if (signal.aborted) return;

        this.reader.take(snapshot, false);

        const exit = snapshot.exitStatus;
        if (exit && (exit.code ?? exit.signal) !== null) this.ending ??= this.readAfterExit(exit);
        else if (this.waitFailure) throw this.waitFailure;

        failures = 0;
      } catch (error) {
        failures += 1;
        if (failures === FAILED_POLLS) throw error;
      }
    }
  }

  private async readAfterExit(exit: ExitStatus): Promise<void> {
    this.polling.abort();

    try {
      this.reader.take(await this.read(this.link.limits.terminalReadSeconds), true);
      this.exiting.resolve(exit);
    } catch (error) {
      const message = `${describeExit(exit)} Its output could not be read: ${messageOf(error)}`;

      this.exiting.reject(new Failure('terminal_failed', message));
    }
  }

  private async killAndRead(): Promise<void> {
    const killed = this.attempt('kill');
    this.polling.abort();
    await killed;

    const last = await this.read(this.link.limits.terminalStopSeconds).catch(() => undefined);
    if (last) this.reader.take(last, true);

    this.exiting.resolve(last?.exitStatus ?? this.reportedExit ?? UNKNOWN_EXIT);
  }

  private read(seconds: number, signal = new AbortController().signal): Promise<Snapshot> {
    const { client, clock } = this.link;

    return withDeadline(
      { clock, ms: seconds * 1000, signal, failure: () => unanswered('output', seconds) },
      () => callEditor(client, 'output', this.params),
    );
  }

  /** The next step of stopping is taken whether this one succeeds, fails or hangs. */
  private attempt(method: 'kill' | 'release'): Promise<void> {
    const { client, clock, limits } = this.link;
    const call = callEditor(client, method, this.params);

    return waitAtMost(clock, limits.terminalStopSeconds * 1000, call);
  }
}
