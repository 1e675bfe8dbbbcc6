import type { IdPort } from '../../../ports/ids.js';
import { abortable, cancelled, waitAtMost, WorkInProgress } from '../../base/async.js';
import type { CommandEnd } from '../../base/events/cards.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import { StreamedText } from '../../base/text/redactor.js';
import type { ToolContext } from '../tool.js';
import { describeEnding, type Ending, succeeded } from './ending.js';
import { Execution, type ExecutionRequest } from './execution.js';
import type { LinePattern } from './line-pattern.js';
import { STILL_RUNNING } from './lost-commands.js';
import { LiveOutput } from './output.js';
import { UnreadOutput } from './unread-output.js';
import { MentionedKeys } from './withheld-keys.js';

const QUOTED_CHARACTERS = 200;

const WAIT_INSTEAD = '(no new output; to wait longer, give wait_for or wait_seconds)';

export interface Wait {
  readonly seconds: number;
  /** Without one, the wait is for the command's end. */
  readonly pattern?: LinePattern;
}

/** A command that goes on after the call that started it. */
class BackgroundCommand {
  readonly ended: Promise<Ending>;
  /** The calls that wait for it or read it, and so may tell of its end. */
  readonly reads = new WorkInProgress();
  /** The agent that started it has read its end, and needs no report. */
  isEndKnown = false;
  withdrawReport?: () => Promise<void>;

  private ending?: Ending;
  private readonly startedAt: number;

  constructor(
    readonly id: string,
    readonly command: string,
    private readonly execution: Execution,
    private readonly unread: UnreadOutput,
    readonly starter: Starter,
    now: number,
  ) {
    this.startedAt = now;
    this.ended = execution.ended.then((ending) => {
      this.ending = ending;
      unread.close();

      return ending;
    });
  }

  get isRunning(): boolean {
    return this.ending === undefined;
  }

  get isStopping(): boolean {
    return this.execution.isStopping;
  }

  get status(): string {
    return this.ending ? describeEnding(this.ending) : `${STILL_RUNNING}.`;
  }

  async stop(): Promise<void> {
    await this.execution.stop({ type: 'stopped' });
    await this.ended;
  }

  /** The output since the last read, what came of the wait, and the status. */
  read(context: ToolContext, wait?: Wait): Promise<string> {
    return this.reads.track(this.waitAndRead(context, wait));
  }

  /** The news of its end. The output stays unread, in case this never reaches the model. */
  async report(): Promise<FinishedReport> {
    const command = oneLine(this.command, QUOTED_CHARACTERS);
    const headline = `Background command ${this.id} (${command}) has ended. ${this.status}`;

    const { agentId, clientId, budgetIds } = this.starter;

    return {
      agentId,
      clientId,
      budgetIds,
      text: `${headline}\n\n${await this.unread.excerpt()}`.trimEnd(),
    };
  }

  private async waitAndRead(context: ToolContext, wait?: Wait): Promise<string> {
    const { clock, limits, signal } = context;

    if (!wait) await this.unread.waitForAny(limits.outputWaitSeconds * 1000, context);

    const outcome = wait ? `${await this.outcomeOf(wait, context)}\n` : '';
    signal.throwIfAborted();

    // Waiting again is no loop, and the time tells one such result from the next.
    const seconds = Math.round((clock.now() - this.startedAt) / 1000);
    const { isRunning } = this;
    const status = isRunning ? `${STILL_RUNNING} after ${seconds} s.` : this.status;
    const nothing = isRunning && !wait ? WAIT_INSTEAD : '(no new output)';
    const output = (await this.unread.take()) || nothing;

    if (!isRunning && context.agentId === this.starter.agentId) {
      this.isEndKnown = true;
      await this.withdrawReport?.();
    }

    return `${output}\n\n${outcome}${status}`;
  }

  private async outcomeOf({ seconds, pattern }: Wait, context: ToolContext): Promise<string> {
    const { clock, signal } = context;

    if (!pattern) {
      await waitAtMost(clock, seconds * 1000, abortable(this.ended, signal));

      return this.isRunning ? `The command did not end within ${seconds} s.` : 'The command ended.';
    }

    const { line, isPartial } = await this.unread.waitForLine(pattern, seconds * 1000, context);
    if (line !== undefined) return `wait_for matched: ${line}`;

    const miss = this.isRunning
      ? `No new line matched wait_for within ${seconds} s.`
      : 'The command ended, and no new line matched wait_for.';

    return isPartial ? `${miss} There was too much output to search it all.` : miss;
  }
}

/** Who started a command. */
type Starter = Pick<ToolContext, 'agentId' | 'clientId' | 'budgetIds' | 'callId'>;

export interface FinishedReport extends Omit<Starter, 'callId'> {
  readonly text: string;
}

interface ShellCommandsOptions {
  readonly ids: IdPort;
  readonly limits: Limits;
  /**
   * Not called for a command that `stop` or `dispose` ended, or whose end was read. Returns how to
   * take the report back while it waits, which never rejects.
   */
  readonly onFinished: (report: FinishedReport) => () => Promise<void>;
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
  private readonly told = new Set<string>();
  private readonly listeners: ((ended?: CommandEnd) => void)[] = [];
  private starting = 0;
  private isDisposed = false;

  constructor(private readonly options: ShellCommandsOptions) {}

  /** The listener hears whenever a background command has started or ended. */
  listen(listener: (ended?: CommandEnd) => void): void {
    this.listeners.push(listener);
  }

  /** Starts a command that its caller waits for. */
  async execute(request: ExecutionRequest, context: ToolContext): Promise<Execution> {
    const { workspace } = context;
    const { command, cwd = workspace.cwd, place = workspace.terminal, variables } = request;
    const withheld =
      workspace.variables && (await abortable(workspace.variables.withheld(), context.signal));
    const keys = new MentionedKeys(withheld ?? []);
    let output = new StreamedText(context.redactor);

    keys.add(`${command}\n`);

    // Masked as it comes, since a later cut could fall within a secret and hide it from a search.
    const onOutput = (text: string, reset: boolean): void => {
      if (reset) output = new StreamedText(context.redactor);

      keys.add(text);

      const masked = output.push(text);
      if (masked !== '' || reset) request.onOutput(masked, reset);
    };

    this.checkOpen();
    const running = await place.start(
      { command, cwd, ...(variables && { variables }), onOutput },
      context.signal,
    );
    const execution = new Execution(running, context, request);

    void execution.ended.then((ending) => {
      const hasFailed = ending.type === 'exited' && !succeeded(ending);
      const why = hasFailed && keys.explanation(request.place?.isConfined ?? false);

      request.onOutput(output.release() + (why ? `\n[${why}]\n` : ''), false);
      if (why) this.tellOnce(why, context);
    });

    this.unreleased.add(execution);
    void execution.released.then(() => this.unreleased.delete(execution));

    if (this.isDisposed) await execution.dispose();
    this.checkOpen();

    return execution;
  }

  /** Starts a command that goes on by itself. Resolves to its id. */
  async start(request: Omit<ExecutionRequest, 'onOutput'>, context: ToolContext): Promise<string> {
    const { agentId, clientId, budgetIds, callId, clock, recorder } = context;
    const unread = new UnreadOutput(context);
    const live = new LiveOutput(context, (output) =>
      recorder.emit({ type: 'background_output', callId, output }),
    );

    const onOutput = (text: string, reset: boolean): void => {
      unread.add(text, reset);
      live.add(text, reset);
    };

    this.checkRoom();
    this.starting += 1;

    try {
      const execution = await this.execute({ ...request, onOutput }, context);
      const id = this.options.ids.next('cmd');
      const starter = { agentId, clientId, budgetIds, callId };

      // Its last output goes out before its end does.
      void execution.ended.then(() => live.close());
      void this.watch(
        new BackgroundCommand(id, request.command, execution, unread, starter, clock.now()),
      );

      return id;
    } catch (error) {
      live.close();
      throw error;
    } finally {
      this.starting -= 1;
    }
  }

  /** Throws if no further command may go to the background. */
  checkRoom(): void {
    const limit = this.options.limits.backgroundCommands;
    const running = this.runningIds;
    if (running.length + this.starting < limit) return;

    throw new Failure(
      'capacity',
      `${limit} background commands are already running. Stop one first: ${running.join(', ')}.`,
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

  get running(): BackgroundCommand[] {
    return [...this.commands.values()].filter(({ isRunning }) => isRunning);
  }

  get runningIds(): string[] {
    return this.running.map(({ id }) => id);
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

  /** An editor's terminal shows only what the command itself printed. */
  private tellOnce(title: string, { recorder }: ToolContext): void {
    if (this.isDisposed || this.told.has(title)) return;

    this.told.add(title);
    recorder.emit({ type: 'notice', notice: { severity: 'warning', title } });
  }

  private checkOpen(): void {
    if (this.isDisposed) throw cancelled();
  }

  private async watch(command: BackgroundCommand): Promise<void> {
    this.commands.set(command.id, command);
    for (const listener of this.listeners) listener();

    const ending = await command.ended;
    const end = { callId: command.starter.callId, exit: ending.exit };

    if (!this.isDisposed) this.keepAsLatestFinished(command);
    for (const listener of this.listeners) listener(end);

    await command.reads.ended();

    const report = await command.report();
    if (this.isDisposed || ending.type === 'stopped' || command.isEndKnown) return;

    command.withdrawReport = this.options.onFinished(report);
  }

  private keepAsLatestFinished(command: BackgroundCommand): void {
    this.commands.delete(command.id);
    this.commands.set(command.id, command);

    const finished = this.list().filter(({ running }) => !running);
    const excess = Math.max(0, finished.length - this.options.limits.finishedBackgroundCommands);

    for (const { id } of finished.slice(0, excess)) this.commands.delete(id);
  }
}
