import { abortable } from '../../../domain/base/async.js';
import type { ProgramPort, ProgramRequest, RunningProgram } from '../../../ports/program.js';
import type { LocalTerminalOptions } from './local-terminal.js';

/** Starts programs in one folder, each as a process tree of its own. Nothing is loaded before. */
export class LocalPrograms implements ProgramPort {
  constructor(
    private readonly cwd: string,
    private readonly options: LocalTerminalOptions,
  ) {}

  async start(request: ProgramRequest, signal: AbortSignal): Promise<RunningProgram> {
    const { loginPath, clock, limits } = this.options;

    const [environment, { LocalProcesses }] = await abortable(
      Promise.all([loginPath.environment(), import('./local-processes.js')]),
      signal,
    );

    signal.throwIfAborted();

    return new LocalProcesses(clock, limits).spawnProgram(request, this.cwd, environment);
  }
}
