import { resolve } from 'node:path';
import { abortable, reasonOf } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { ProgramPort, ProgramRequest, RunningProgram } from '../../../ports/program.js';
import type { CommandRequest, RunningCommand, TerminalPort } from '../../../ports/terminal.js';
import type { VariablesPort } from '../../../ports/variables.js';
import type { LocalProcesses } from './local-processes.js';

interface Options<Use extends keyof VariablesPort> {
  readonly variables: Pick<VariablesPort, Use>;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** Runs commands as process trees on this machine. Nothing is loaded before the first. */
export class LocalTerminal implements TerminalPort {
  readonly isLocal = true;
  readonly setsVariables = true;

  private processes?: LocalProcesses;
  private disposal?: Promise<void>;

  constructor(private readonly options: Options<'forCommands'>) {}

  async start(request: CommandRequest, signal: AbortSignal): Promise<RunningCommand> {
    const { variables, clock, limits } = this.options;

    this.checkWanted(signal);
    const [environment, { LocalProcesses }] = await abortable(
      Promise.all([variables.forCommands(), import('./local-processes.js')]),
      signal,
    );
    this.checkWanted(signal);

    this.processes ??= new LocalProcesses(clock, limits);

    return this.processes.spawn(request, environment, () => this.checkWanted(signal));
  }

  /** Ends every process that its commands started, also those that finished ones left behind. */
  dispose(): Promise<void> {
    return (this.disposal ??= this.processes?.dispose() ?? Promise.resolve());
  }

  private checkWanted(signal: AbortSignal): void {
    if (signal.aborted) throw reasonOf(signal);

    if (this.disposal) {
      throw new Failure('session_ended', 'The session has ended, so the command did not run.');
    }
  }
}

/** Starts programs in one folder, each as a process tree of its own. Nothing is loaded before. */
export class LocalPrograms implements ProgramPort {
  constructor(
    private readonly cwd: string,
    private readonly options: Options<'forPrograms'>,
  ) {}

  async start(request: ProgramRequest, signal: AbortSignal): Promise<RunningProgram> {
    const { variables, clock, limits } = this.options;

    const [environment, { LocalProcesses }] = await abortable(
      Promise.all([variables.forPrograms(), import('./local-processes.js')]),
      signal,
    );

    signal.throwIfAborted();

    const cwd = resolve(this.cwd, request.cwd ?? '');

    return new LocalProcesses(clock, limits).spawnProgram(request, cwd, environment);
  }
}
