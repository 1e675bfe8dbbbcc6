import type { ClockPort } from '../../../ports/clock.js';
import type { IdPort } from '../../../ports/ids.js';
import { abortable, cancelled, Deferred, reasonOf, waitAtMost } from '../../base/async.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import { StreamedText } from '../../base/text/redactor.js';
import type { ToolContext } from '../tool.js';
import { describeEnding, type Ending } from './ending.js';
import { Execution, type ExecutionRequest } from './execution.js';
import { OutputCapture } from './output.js';

/** What a background command has printed since it was last read. */
class UnreadOutput extends OutputCapture {
  private arrival?: Deferred;
  private isClosed = false;

  override add(text: string, reset: boolean): void {
    super.add(text, reset);
    this.wake();
  }

  /** No more is to come. */
  close(): void {
    this.isClosed = true;
    this.wake();
  }

  /** Waits until there is something to read, but no longer than `ms`. */
  async wait(clock: ClockPort, ms: number, signal: AbortSignal): Promise<void> {
    if (this.isClosed || !this.isEmpty) return;

    this.arrival ??= new Deferred();
    await waitAtMost(clock, ms, abortable(this.arrival.promise, signal));
    if (signal.aborted) throw reasonOf(signal);
  }

  take(): string {
    const text = this.text();
    this.clear();

    return text;
  }

  private wake(): void {
    this.arrival?.resolve();
    this.arrival = undefined;
  }
}

const QUOTED_CHARACTERS = 200;

/** A command that goes on after the call that started it. */
class BackgroundCommand {
  readonly ended: Promise<Ending>;
  private ending?: Ending;

  constructor(
    readonly id: string,
    readonly command: string,
    private readonly execution: Execution,
    readonly unread: UnreadOutput,
  ) {
    this.ended = execution.ended.then((ending) => {
      this.ending = ending;
      unread.close();

      return ending;
    });
  }

  get isRunning(): boolean {
    return this.ending === undefined;
  }

  get status(): string {
    return this.ending ? describeEnding(this.ending) : 'Still running.';
  }

  async stop(): Promise<void> {
    await this.execution.stop({ type: 'stopped' });
    await this.ended;
  }

  /** The output since the last read, then the status. */
  read(): string {
    return `${this.unread.take() || '(no new output)'}\n\n${this.status}`;
  }

  /** The news of its end. The output stays unread, in case this never reaches the model. */
  report(): string {
    const command = oneLine(this.command, QUOTED_CHARACTERS);
    const headline = `Background command ${this.id} (${command}) has ended. ${this.status}`;

    return `${headline}\n\n${this.unread.text()}`.trimEnd();
  }
}

/** Who started a command. */
type Starter = Pick<ToolContext, 'agentId' | 'clientId'>;

export interface FinishedReport extends Starter {
  readonly text: string;
}

interface ShellCommandsOptions {
  readonly ids: IdPort;
  readonly limits: Limits;
  /** Not called for a command that `stop` or `dispose` ended. */
  readonly onFinished: (report: FinishedReport) => void;
}

interface BackgroundSummary {
  readonly id: string;
  readonly command: string;
  readonly running: boolean;
  /** A sentence, such as "Exit code 0." */
  readonly status: string;
}

/** Starts a session's commands, in the foreground or the background, and sees each released. */
export class ShellCommands {
  private readonly commands = new Map<string, BackgroundCommand>();
  private readonly unreleased = new Set<Execution>();
  private starting = 0;
  private isDisposed = false;

  constructor(private readonly options: ShellCommandsOptions) {}

  /** Starts a command that its caller waits for. */
  async execute(request: ExecutionRequest, context: ToolContext): Promise<Execution> {
    const { command, timeoutSeconds } = request;
    const { terminal, cwd } = context.workspace;
    let output = new StreamedText(context.redactor);

    // Masked as it comes, since a later cut could fall within a secret and hide it from a search.
    const onOutput = (text: string, reset: boolean): void => {
      if (reset) output = new StreamedText(context.redactor);

      const masked = output.push(text);
      if (masked !== '' || reset) request.onOutput(masked, reset);
    };

    this.checkOpen();
    const running = await terminal.start({ command, cwd, onOutput }, context.signal);
    const execution = new Execution(running, context, timeoutSeconds);

    void execution.ended.then(() => request.onOutput(output.release(), false));

    this.unreleased.add(execution);
    void execution.released.then(() => this.unreleased.delete(execution));

    if (this.isDisposed) await execution.dispose();
    this.checkOpen();

    return execution;
  }

  /** Starts a command that goes on by itself. Resolves to its id. */
  async start(request: Omit<ExecutionRequest, 'onOutput'>, context: ToolContext): Promise<string> {
    const unread = new UnreadOutput(this.options.limits.commandOutputCharacters);

    this.checkRoom();
    this.starting += 1;

    try {
      const execution = await this.execute(
        { ...request, onOutput: unread.add.bind(unread) },
        context,
      );
      const id = this.options.ids.next('cmd');

      this.watch(new BackgroundCommand(id, request.command, execution, unread), context);

      return id;
    } finally {
      this.starting -= 1;
    }
  }

  /** Throws if no further command may go to the background. */
  checkRoom(): void {
    const limit = this.options.limits.backgroundCommands;
    const running = this.list().filter((command) => command.running);
    if (running.length + this.starting < limit) return;

    throw new Failure(
      'capacity',
      `${limit} background commands are already running. Stop one first: ${running.map(({ id }) => id).join(', ')}.`,
      { data: { resource: 'background_commands', limit } },
    );
  }

  /** The running commands and the latest finished ones. */
  list(): readonly BackgroundSummary[] {
    return [...this.commands.values()].map(({ id, command, isRunning, status }) => ({
      id,
      command,
      running: isRunning,
      status,
    }));
  }

  /** Throws `invalid_input` for an unknown id. */
  get(id: string): BackgroundCommand {
    const command = this.commands.get(id);
    if (command) return command;

    const known = [...this.commands.keys()].join(', ');
    const advice = known ? `There are: ${known}.` : 'They end when their session closes.';

    throw new Failure(
      'invalid_input',
      `There is no background command ${oneLine(id, 60)}. ${advice}`,
    );
  }

  /** Rejects as `invalid_input` for an unknown id. */
  async stop(id: string): Promise<void> {
    await this.get(id).stop();
  }

  /** Resolves once the commands that are being stopped, as after a cancel, are gone. */
  async cleanedUp(): Promise<void> {
    const stopping = [...this.unreleased].filter((execution) => execution.isStopping);

    await Promise.all(stopping.map((execution) => execution.released));
  }

  async dispose(): Promise<void> {
    this.isDisposed = true;

    await Promise.all([...this.unreleased].map((execution) => execution.dispose()));
    this.commands.clear();
  }

  private checkOpen(): void {
    if (this.isDisposed) throw cancelled();
  }

  private watch(command: BackgroundCommand, { agentId, clientId }: Starter): void {
    this.commands.set(command.id, command);

    void command.ended.then((ending) => {
      if (this.isDisposed) return;

      this.keepAsLatestFinished(command);
      if (ending.type === 'stopped') return;

      this.options.onFinished({ text: command.report(), agentId, clientId });
    });
  }

  private keepAsLatestFinished(command: BackgroundCommand): void {
    this.commands.delete(command.id);
    this.commands.set(command.id, command);

    const finished = this.list().filter(({ running }) => !running);
    const excess = Math.max(0, finished.length - this.options.limits.finishedBackgroundCommands);

    for (const { id } of finished.slice(0, excess)) this.commands.delete(id);
  }
}
