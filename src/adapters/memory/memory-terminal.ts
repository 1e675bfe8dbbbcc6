import { abortable, Deferred, reasonOf } from '../../domain/base/async.js';
import type { ExitStatus } from '../../domain/base/events/cards.js';
import type { CommandRequest, RunningCommand, TerminalPort } from '../../ports/terminal.js';

/** What a command does. A function takes charge, and the command runs until it says otherwise. */
export type CommandScript =
  | { readonly output?: string; readonly code?: number }
  | ((command: MemoryCommand) => void);

export type TerminalStep = 'start' | 'kill' | 'release';

/** A step throws the error, or waits for the promise first. */
export type Fault = Error | Promise<unknown>;

async function suffer(fault: Fault | undefined): Promise<void> {
  if (fault instanceof Error) throw fault;

  await fault;
}

/** A command that prints and ends when it is told to. */
export class MemoryCommand implements RunningCommand {
  readonly command: string;
  readonly cwd: string;
  readonly variables: Readonly<Record<string, string>>;
  readonly exited: Promise<ExitStatus>;
  isRunning = true;
  kills = 0;
  /** Counts every call, so that a test can tell a second one. */
  releases = 0;
  /** Printed when the command is killed. */
  lastWords = '';

  private readonly exiting = new Deferred<ExitStatus>();

  constructor(
    private readonly request: CommandRequest,
    private readonly faults: ReadonlyMap<TerminalStep, Fault>,
    readonly terminalId?: string,
  ) {
    this.command = request.command;
    this.cwd = request.cwd;
    this.variables = request.variables ?? {};
    this.exited = this.exiting.promise;
  }

  print(text: string, reset = false): void {
    if (this.isRunning && (text !== '' || reset)) this.request.onOutput(text, reset);
  }

  exit(code: number | null = 0, signal: string | null = null): void {
    this.isRunning = false;
    this.exiting.resolve({ code, signal });
  }

  /** The terminal goes away, leaving the outcome unknown. */
  lose(error: Error): void {
    this.isRunning = false;
    this.exiting.reject(error);
  }

  async kill(): Promise<void> {
    this.kills += 1;
    await suffer(this.faults.get('kill'));

    this.print(this.lastWords);
    this.exit(null, 'SIGTERM');
  }

  async release(): Promise<void> {
    this.releases += 1;
    if (this.releases > 1) return;

    await suffer(this.faults.get('release'));
    this.exit(null, 'SIGTERM');
  }
}

/** A terminal whose commands follow scripts. One without a script succeeds and prints nothing. */
export class MemoryTerminal implements TerminalPort {
  readonly setsVariables = true;
  /** Every command that was started, oldest first. */
  readonly commands: MemoryCommand[] = [];

  private readonly scripts = new Map<string, CommandScript>();
  private readonly faults = new Map<TerminalStep, Fault>();

  /** With `embedded`, commands have a `terminalId`, as an editor's do. */
  constructor(private readonly options: { readonly embedded?: boolean } = {}) {}

  get releases(): number {
    return this.commands.reduce((sum, command) => sum + command.releases, 0);
  }

  /** Scripts the command with exactly this text. */
  on(command: string, script: CommandScript): this {
    this.scripts.set(command, script);

    return this;
  }

  fail(step: TerminalStep, error: Error): void {
    this.faults.set(step, error);
  }

  /** Makes a step hang. Returns how to let it go on. */
  hang(step: TerminalStep): () => void {
    const gate = new Deferred();
    this.faults.set(step, gate.promise);

    return gate.resolve;
  }

  async start(request: CommandRequest, signal: AbortSignal): Promise<RunningCommand> {
    if (signal.aborted) throw reasonOf(signal);

    const starting = this.launch(request);

    try {
      return await abortable(starting, signal);
    } catch (error) {
      starting.then((late) => late.release()).catch(() => undefined);
      throw error;
    }
  }

  private async launch(request: CommandRequest): Promise<MemoryCommand> {
    await suffer(this.faults.get('start'));

    const terminalId = this.options.embedded ? `terminal_${this.commands.length + 1}` : undefined;
    const command = new MemoryCommand(request, this.faults, terminalId);
    const script = this.scripts.get(request.command) ?? {};
    this.commands.push(command);

    if (typeof script === 'function') {
      script(command);
    } else {
      command.print(script.output ?? '');
      command.exit(script.code);
    }

    return command;
  }
}
