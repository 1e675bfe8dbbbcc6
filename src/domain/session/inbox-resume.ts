import type { ClockPort } from '../../ports/clock.js';
import type { ResumeState } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { digest } from '../base/text/digest.js';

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
class Generation {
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

const JITTER = 0.2;
const STEPS = 1000;

/**
 * The wait before `attempt`, counting from 2. The jitter keeps sessions that failed together from
 * retrying together; deriving it from the session and the attempt keeps it reproducible.
 */
export function retryDelayMs(sessionId: string, attempt: number, firstDelayMs: number): number {
  const hash = digest(`${attempt}:${sessionId}`).replaceAll('-', '').slice(-6);
  const spread = (2 * (parseInt(hash, 36) % (STEPS + 1))) / STEPS - 1;

  return Math.round(firstDelayMs * 2 ** (attempt - 2) * (1 + JITTER * spread));
}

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

interface InboxResumeDependencies {
  readonly sessionId: string;
  readonly clock: ClockPort;
  readonly limits: Limits;
  readonly turns: TurnStarter;
  readonly publish: (state: ResumeState) => void;
}

/**
 * Decides when a session starts a turn, and retries automatic turns that fail before any output.
 *
 * - At most one generation is current, and whatever an older one still reports is ignored.
 * - While held, nothing starts. A failure holds until any input, a stop until the user's.
 * - It never awaits, so every race is just an order of calls.
 */
export class InboxResume {
  private generation: Generation | undefined;
  private heldUntil: 'input' | 'user' | 'never' | undefined;
  private failLatestTurn: ((failure: Failure) => void) | undefined;
  /** The retry that the editor was told of and awaits the outcome of. A user's turn can stand in. */
  private announcedAttempt: number | undefined;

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
    const isRetry = generation?.phase === 'due';
    if (this.heldUntil || (generation && !isRetry)) return;

    try {
      const work = this.dependencies.turns.findWork(isRetry);

      if (work) this.startTurn(work === generation?.work ? generation : this.beginGeneration(work));
    } catch (error) {
      this.giveUp('failed', generation?.attempt ?? 1, Failure.from(error));
    }
  }

  /** Stop means stop: nothing starts until the user speaks. */
  stop(): void {
    this.holdUntil('user');
  }

  dispose(): void {
    this.holdUntil('never');
  }

  private beginGeneration(work: Work): Generation {
    const { clock, limits } = this.dependencies;
    const generation = new Generation(work, clock);

    this.endGeneration();
    this.generation = generation;

    if (work === 'inbox') {
      generation.expectOutputWithin(limits.resumeDeadlineSeconds * 1000, () =>
        this.missDeadline(generation),
      );
    }

    return generation;
  }

  private endGeneration(): void {
    this.generation?.cancelTimers();
    this.generation = undefined;
  }

  private startTurn(generation: Generation): void {
    generation.run();

    this.failLatestTurn = this.dependencies.turns.start(generation.work, {
      producedOutput: () => {
        if (generation === this.generation) this.noteOutput(generation);
      },
      concluded: (failure) => {
        if (generation !== this.generation) return;

        if (failure) this.noteFailure(generation, failure);
        else this.noteSuccess(generation);
      },
    });
  }

  private noteOutput(generation: Generation): void {
    const attempt = this.announcedAttempt;

    generation.noteOutput();
    this.announcedAttempt = undefined;
    if (attempt) this.publish({ phase: 'recovered', attempt });
  }

  private noteSuccess(generation: Generation): void {
    // A retry that ends well has recovered, even if it had nothing to say.
    this.noteOutput(generation);
    this.endGeneration();
  }

  private noteFailure(generation: Generation, failure: Failure): void {
    const { work, attempt, hasOutput } = generation;
    const isSafeToRepeat = work === 'inbox' && failure.retryable && !hasOutput;

    if (work === 'prompt' && !this.announcedAttempt) {
      // The prompt's own answer reports this failure.
      this.holdUntil('input');
    } else if (!isSafeToRepeat) {
      this.giveUp('failed', this.announcedAttempt ?? attempt, failure);
    } else if (attempt >= this.dependencies.limits.resumeAttempts) {
      this.giveUp('exhausted', attempt, failure);
    } else {
      this.scheduleRetry(generation, failure);
    }
  }

  private scheduleRetry(generation: Generation, failure: Failure): void {
    const { sessionId, limits } = this.dependencies;
    const attempt = generation.attempt + 1;
    const delayMs = retryDelayMs(sessionId, attempt, limits.resumeDelaySeconds * 1000);

    generation.backOff(delayMs, () => this.wake());
    this.announcedAttempt = attempt;
    this.publish({ phase: 'retry_scheduled', attempt, delayMs, failure: failure.toInfo() });
  }

  private missDeadline({ attempt, phase }: Generation): void {
    const seconds = this.dependencies.limits.resumeDeadlineSeconds;
    const failure = new Failure('timeout', `The model gave no output within ${seconds} s.`);

    this.giveUp('exhausted', attempt, failure);
    if (phase === 'running') this.failLatestTurn?.(failure);
  }

  private giveUp(phase: 'failed' | 'exhausted', attempt: number, failure: Failure): void {
    this.holdUntil('input');
    this.publish({ phase, attempt, failure: failure.toInfo() });
  }

  private holdUntil(release: 'input' | 'user' | 'never'): void {
    this.endGeneration();
    this.announcedAttempt = undefined;
    if (this.heldUntil !== 'never') this.heldUntil = release;
  }

  private publish(state: Omit<ResumeState, 'maxAttempts'>): void {
    this.dependencies.publish({ ...state, maxAttempts: this.dependencies.limits.resumeAttempts });
  }
}
