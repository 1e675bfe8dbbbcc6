import { abortable, cancelled, Deferred } from '../../base/async.js';
import type { Audience } from '../audience.js';
import type { SessionState } from '../session-state.js';

/**
 * Where background subagents wait from a stop until the user speaks. They are not ended, because
 * some editors send a stop before every prompt that interrupts a turn.
 */
export class Standstill {
  private change: Deferred | undefined;

  constructor(
    private readonly state: SessionState,
    private readonly audience: Audience,
  ) {}

  /** Also resolves on abort. With nobody left to speak, it aborts the work itself. */
  async wait(work: AbortController): Promise<void> {
    while (this.state.isHeld && !work.signal.aborted) {
      if (this.audience.isEmpty) work.abort(cancelled());

      this.change ??= new Deferred();
      await abortable(this.change.promise, work.signal).catch(() => undefined);
    }
  }

  /** Makes those who wait look again. */
  review(): void {
    this.change?.resolve();
    this.change = undefined;
  }
}
