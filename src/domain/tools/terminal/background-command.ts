import { oneLine } from '../../base/text/cut.js';
import { describeEnding, type Ending } from './ending.js';
import type { Execution } from './execution.js';
import type { UnreadOutput } from './unread-output.js';

const QUOTED_CHARACTERS = 200;

/** A command that goes on after the call that started it. */
export class BackgroundCommand {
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

    return `${headline}\n\n${this.unread.peek()}`.trimEnd();
  }
}
