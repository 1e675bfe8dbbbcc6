import type { ExitStatus } from '../../../domain/base/events/cards.js';
import type { RunningCommand } from '../../../ports/terminal.js';

interface Steps {
  /** Ends all that the command has started. */
  readonly endTree: () => Promise<void>;
  /** It never rejects. */
  readonly afterExit: () => Promise<void>;
}

/** A confined command has a session of its own, so what an editor kills is only the way to it. */
export class ConfinedCommand implements RunningCommand {
  readonly terminalId: string | undefined;
  readonly exited: Promise<ExitStatus>;

  private ending?: Promise<void>;
  private isOver = false;

  constructor(
    private readonly running: RunningCommand,
    private readonly steps: Steps,
  ) {
    this.terminalId = running.terminalId;
    this.exited = this.awaitExit();
    this.exited.catch(() => undefined);
  }

  async kill(): Promise<void> {
    await Promise.all([this.endTree(), this.running.kill()]);
  }

  async release(): Promise<void> {
    await Promise.all([this.endTree(), this.running.release()]);
  }

  private async awaitExit(): Promise<ExitStatus> {
    const exit = await this.running.exited.catch(() => undefined);

    // What a command leaves running stays, unless the user or the editor has ended its terminal.
    this.isOver = typeof exit?.code === 'number' && exit.signal === null;

    // Once more after a kill, which may have come just before the command began.
    await this.ending;
    this.ending = undefined;
    await this.endTree();
    await this.steps.afterExit();

    return this.running.exited;
  }

  private endTree(): Promise<void> {
    return (this.ending ??= this.isOver ? Promise.resolve() : this.steps.endTree());
  }
}
