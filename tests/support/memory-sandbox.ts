import type { ConfinedRequest, Obstacle, SandboxPort } from '../../src/ports/sandbox.js';
import type { TerminalPort } from '../../src/ports/terminal.js';

/** Confines nothing, and notes what it was asked to. */
export class MemorySandbox implements SandboxPort {
  obstacle?: Obstacle;
  readonly requests: ConfinedRequest[] = [];
  /** The paths of each excuse, or "all". */
  readonly excuses: (readonly string[] | 'all')[] = [];
  openExcuses = 0;
  isDisposed = false;

  async obstacleTo(_terminal: TerminalPort, _roots: readonly string[], signal: AbortSignal) {
    signal.throwIfAborted();

    return this.obstacle;
  }

  async start(terminal: TerminalPort, request: ConfinedRequest, signal: AbortSignal) {
    const obstacle = this.isDisposed ? { cause: 'It has ended.' } : this.obstacle;
    if (obstacle) throw new Error(obstacle.cause);

    this.requests.push(request);

    return terminal.start(request, signal);
  }

  async excuse(paths?: readonly string[]) {
    this.excuses.push(paths ?? 'all');
    this.openExcuses += 1;

    return async () => void (this.openExcuses -= 1);
  }

  async dispose() {
    this.isDisposed = true;
  }
}
