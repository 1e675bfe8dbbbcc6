import type { ClockPort } from '../../ports/clock.js';
import type { ResumeState } from '../events/values.js';
import { Failure } from '../failure.js';
import type { Limits } from '../limits/index.js';
import { retryDelayMs } from './retry-delay.js';

/**
 * Why a turn starts. A `prompt` has a user waiting for it, and a `continuation` carries on from a
 * question that a crash left open. The other two are automatic.
 */
export type Work = 'continuation' | 'prompt' | 'inbox' | 'goal';

/** How a turn reports back. Each call is made at the very moment that it becomes true. */
export interface TurnObserver {
  producedOutput(): void;
  /** The outcome is decided. Input from now on is for a later turn. */
  concluded(failure: Failure | undefined): void;
}

export interface TurnStarter {
  /** What is waiting, if a turn can start now. A `retry` needs no waiting entry. */
  findWork(retry: boolean): Work | undefined;

  /** Returns how to make the turn fail. */
  start(work: Work, observer: TurnObserver): (failure: Failure) => void;
}

export interface InboxResumeDependencies {
  readonly sessionId: string;
  readonly clock: ClockPort;
  readonly limits: Limits;
  readonly turns: TurnStarter;
  readonly publish: (state: ResumeState) => void;
}

/** The attempts at one piece of work. Whatever an older generation reports is ignored. */
interface Generation {
  readonly work: Work;
  attempt: number;
  phase: 'running' | 'backing_off' | 'due';
  hasOutput: boolean;
  failTurn?: (failure: Failure) => void;
  cancelRetry?: () => void;
  cancelDeadline?: () => void;
}

/**
 * Decides when a session starts a turn, and retries automatic turns that fail before any output.
 * It never awaits, so every race is just an order of calls.
 */
export class InboxResume {
  private generation: Generation | undefined;
  private heldUntil: 'input' | 'user' | 'never' | undefined;

  constructor(private readonly dependencies: InboxResumeDependencies) {}

  inputArrived(from: 'user' | 'elsewhere'): void {
    if (this.heldUntil === 'input' || this.heldUntil === from) this.heldUntil = undefined;

    // The user does not wait out a back-off, and their turn covers the work that failed.
    if (from === 'user' && this.generation?.phase !== 'running') this.endGeneration();

    this.wake();
  }

  /** Starts a turn if one is due. Harmless at any other time. */
  wake(): void {
    const { generation } = this;
    if (this.heldUntil || (generation && generation.phase !== 'due')) return;

    try {
      const work = this.dependencies.turns.findWork(generation !== undefined);
      if (work) this.attempt(work === generation?.work ? generation : this.beginGeneration(work));
    } catch (error) {
      this.giveUp('failed', generation?.attempt ?? 1, Failure.from(error));
    }
  }

  /** Stop means stop: nothing starts until the user speaks. */
  stop(): void {
    this.endGeneration();
    if (this.heldUntil !== 'never') this.heldUntil = 'user';
  }

  dispose(): void {
    this.endGeneration();
    this.heldUntil = 'never';
  }

  private beginGeneration(work: Work): Generation {
    const { clock, limits } = this.dependencies;
    const generation: Generation = { work, attempt: 1, phase: 'due', hasOutput: false };

    this.endGeneration();
    this.generation = generation;

    if (work === 'inbox') {
      generation.cancelDeadline = clock.schedule(limits.resumeDeadlineSeconds * 1000, () =>
        this.missDeadline(generation),
      );
    }

    return generation;
  }

  private endGeneration(): void {
    this.generation?.cancelRetry?.();
    this.generation?.cancelDeadline?.();
    this.generation = undefined;
  }

  private attempt(generation: Generation): void {
    generation.phase = 'running';

    generation.failTurn = this.dependencies.turns.start(generation.work, {
      producedOutput: () => {
        if (generation === this.generation) this.noteOutput(generation);
      },
      concluded: (failure) => {
        if (generation === this.generation) this.conclude(generation, failure);
      },
    });
  }

  private noteOutput(generation: Generation): void {
    if (generation.hasOutput) return;

    generation.hasOutput = true;
    generation.cancelDeadline?.();

    if (generation.attempt > 1) this.publish({ phase: 'recovered', attempt: generation.attempt });
  }

  private conclude(generation: Generation, failure: Failure | undefined): void {
    const { work, attempt, hasOutput } = generation;

    if (!failure) {
      this.noteOutput(generation);
      this.endGeneration();
    } else if (work === 'prompt') {
      // The prompt's own answer reports this failure.
      this.holdUntilInput();
    } else if (work !== 'inbox' || hasOutput || !failure.retryable) {
      this.giveUp('failed', attempt, failure);
    } else if (attempt >= this.dependencies.limits.resumeAttempts) {
      this.giveUp('exhausted', attempt, failure);
    } else {
      this.scheduleRetry(generation, failure);
    }
  }

  private scheduleRetry(generation: Generation, failure: Failure): void {
    const { sessionId, clock, limits } = this.dependencies;
    const attempt = generation.attempt + 1;
    const delayMs = retryDelayMs(sessionId, attempt, limits.resumeDelaySeconds * 1000);

    generation.phase = 'backing_off';
    generation.cancelRetry = clock.schedule(delayMs, () => {
      generation.attempt = attempt;
      generation.phase = 'due';
      this.wake();
    });

    this.publish({ phase: 'retry_scheduled', attempt, delayMs, failure: failure.toInfo() });
  }

  private missDeadline(generation: Generation): void {
    const failure = new Failure(
      'timeout',
      `The model gave no output within ${this.dependencies.limits.resumeDeadlineSeconds} s. Send a message to try again.`,
    );

    this.giveUp('exhausted', generation.attempt, failure);
    if (generation.phase === 'running') generation.failTurn?.(failure);
  }

  private giveUp(phase: 'failed' | 'exhausted', attempt: number, failure: Failure): void {
    this.holdUntilInput();
    this.publish({ phase, attempt, failure: failure.toInfo() });
  }

  private holdUntilInput(): void {
    this.endGeneration();
    this.heldUntil = 'input';
  }

  private publish(state: Omit<ResumeState, 'maxAttempts'>): void {
    this.dependencies.publish({ ...state, maxAttempts: this.dependencies.limits.resumeAttempts });
  }
}
