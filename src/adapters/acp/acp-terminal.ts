import type { AgentContext } from '@agentclientprotocol/sdk/unstable';
import { withDeadline } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import type { ClockPort } from '../../ports/clock.js';
import type { CommandRequest, RunningCommand, TerminalPort } from '../../ports/terminal.js';
import type { AcpCommand } from './acp-terminal-command.js';

interface AcpTerminalOptions {
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** Runs commands in the editor's terminals. */
export class AcpTerminal implements TerminalPort {
  readonly setsVariables = true;

  constructor(
    private readonly client: AgentContext,
    private readonly sessionId: string,
    private readonly options: AcpTerminalOptions,
  ) {}

  async start(request: CommandRequest, signal: AbortSignal): Promise<RunningCommand> {
    const { clock, limits } = this.options;
    const seconds = limits.terminalCreateSeconds;
    const creating = this.create(request, signal);

    const failure = (): Failure =>
      new Failure(
        'timeout',
        `The editor did not open a terminal within ${seconds} s. The command may have started; check before running it again.`,
      );

    try {
      const deadline = { clock, ms: seconds * 1000, signal, failure };
      const command = await withDeadline(deadline, () => creating);
      command.watch();

      return command;
    } catch (error) {
      creating.then((late) => late.release()).catch(() => undefined);
      throw error;
    }
  }

  private async create(request: CommandRequest, signal: AbortSignal): Promise<AcpCommand> {
    const { AcpCommand } = await import('./acp-terminal-command.js');
    const link = { ...this.options, client: this.client, sessionId: this.sessionId };

    return AcpCommand.create(link, request, signal);
  }
}
