import type { ClockPort } from '../../ports/clock.js';

/**
 * Why a turn starts. A `prompt` has a user waiting for it, and a `continuation` carries on from a
 * question that a crash left open. The other two are automatic.
 */
export type Work = 'continuation' | 'prompt' | 'inbox' | 'goal';

/**
 * The attempts at one piece of work, and the timers that belong to them.
 *
 *     due ──run──▶ running ──backOff──▶ backing_off ──(delay)──▶ due
 */
export class Generation {
  attempt = 1;
  phase: 'due' | 'running' | 'backing_off' = 'due';
  hasOutput = false;

  private cancelBackOff: (() => void) | undefined;
  private cancelDeadline: (() => void) | undefined;

  constructor(
    readonly work: Work,
    private readonly clock: ClockPort,
  ) {}

  /** One deadline covers every attempt and the waits between them. */
  expectOutputWithin(ms: number, onMissed: () => void): void {
    this.cancelDeadline = this.clock.schedule(ms, onMissed);
  }

  run(): void {
    this.phase = 'running';
  }

  noteOutput(): void {
    this.hasOutput = true;
    this.cancelDeadline?.();
  }

  backOff(ms: number, onDue: () => void): void {
    this.phase = 'backing_off';

    this.cancelBackOff = this.clock.schedule(ms, () => {
      this.attempt += 1;
      this.phase = 'due';
      onDue();
    });
  }

  cancelTimers(): void {
    this.cancelBackOff?.();
    this.cancelDeadline?.();
  }
}
