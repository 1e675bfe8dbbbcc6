import type { ClockPort } from '../../../ports/clock.js';
import type { Limits } from '../../base/limits.js';

/** The time that one MCP call has. Progress extends it, and it stands still while the user is asked. */
export class CallDeadline {
  private latestEnd: number;
  private unschedule: (() => void) | undefined;
  private openQuestions = 0;
  private pausedAt = 0;
  private isOver = false;

  constructor(
    private readonly clock: ClockPort,
    private readonly limits: Limits,
    private readonly onPassed: (seconds: number) => void,
  ) {
    this.latestEnd = clock.now() + limits.mcpLongestCallSeconds * 1000;
    this.extend();
  }

  extend(): void {
    this.unschedule?.();
    if (this.isOver || this.openQuestions > 0) return;

    const { mcpCallSeconds, mcpLongestCallSeconds } = this.limits;
    const left = Math.max(0, this.latestEnd - this.clock.now());
    const isLast = left < mcpCallSeconds * 1000;

    this.unschedule = this.clock.schedule(isLast ? left : mcpCallSeconds * 1000, () =>
      this.onPassed(isLast ? mcpLongestCallSeconds : mcpCallSeconds),
    );
  }

  async pausedFor<T>(question: () => Promise<T>): Promise<T> {
    if (this.openQuestions === 0) this.pausedAt = this.clock.now();
    this.openQuestions += 1;
    this.unschedule?.();

    try {
      return await question();
    } finally {
      this.openQuestions -= 1;
      if (this.openQuestions === 0) this.latestEnd += this.clock.now() - this.pausedAt;
      this.extend();
    }
  }

  end(): void {
    this.isOver = true;
    this.unschedule?.();
  }
}
