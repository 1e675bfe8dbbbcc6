import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type { StopRequest } from '../../ports/runtime.js';
import { skippedCall } from '../agent/call-result.js';
import type { Goals } from '../agent/goals.js';
import type { Journal } from '../agent/journal.js';
import type { Continuation } from '../agent/loose-ends.js';
import type { SessionState } from '../agent/session-state.js';
import { WorkInProgress, Deferred, cancelled, reasonOf, waitAtMost } from '../base/async.js';
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import type { Outcome } from '../base/events/values.js';
import { Failure, outcomeOf, CANCELLED } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { usageBetween } from '../model/spending.js';
import type { Submissions } from './submissions.js';

/**
 * - `free`: a turn may start.
 * - `suspended`: a stored turn stands at a question, and goes on once a client can be asked.
 * - `taking_input`: the turn will answer whatever waits in the inbox.
 * - `sealed`: it takes no more, and later input is for the next turn.
 * - `concluded`: its outcome is decided. It stores that and cleans up.
 */
type Phase = 'free' | 'suspended' | 'taking_input' | 'sealed' | 'concluded';
type Move = 'start' | 'seal' | 'conclude' | 'finish';

/** A move that a phase does not list changes nothing. */
const NEXT: Record<Phase, Partial<Record<Move, Phase>>> = {
  free: { start: 'taking_input' },
  suspended: { start: 'taking_input', finish: 'free' },
  taking_input: { seal: 'sealed', conclude: 'concluded' },
  sealed: { conclude: 'concluded' },
  concluded: { finish: 'free' },
};

/** What a turn's work sees of it. Once the turn has concluded, calls change nothing. */
export interface Turn {
  readonly signal: AbortSignal;
  /** Receives calls that are still cleaning up. The next turn waits for them. */
  readonly leftovers: WorkInProgress;
  /** Where it goes on, if it was suspended. */
  readonly continuation?: Continuation;

  /** It answers these inputs. */
  take(inputIds: readonly string[]): void;
  seal(): void;
  abort(reason: Failure): void;
}

export interface TurnPlan {
  readonly budgets?: Pick<EventOf<'turn_started'>, 'budgetIds' | 'isAutomatic'>;
  work(turn: Turn): Promise<Outcome>;
  /** The outcome is decided, though not yet stored. */
  concluded?(failure: Failure | undefined): void;
}

interface Running {
  readonly id: string;
  readonly controller: AbortController;
  /** Its end is stored, and its inputs are settled. */
  readonly ended: Deferred;
  /** It has cleaned up as well. */
  readonly finished: Deferred;
}

interface TurnsDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly submissions: Submissions;
  readonly goals: Pick<Goals, 'pursuer' | 'cancel'>;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly limits: Limits;
  /** The stored turn that a crash left at a question. */
  readonly suspended?: Continuation;
}

/** Owns a session's one turn, and decides at once what a stop ends. */
export class Turns {
  private current: Phase;
  private running: Running | undefined;
  private suspended: Continuation | undefined;
  private readonly listeners: ((change: 'stopped' | 'free') => void)[] = [];

  constructor(private readonly dependencies: TurnsDependencies) {
    this.suspended = dependencies.suspended;
    this.current = this.suspended ? 'suspended' : 'free';
  }

  get phase(): Phase {
    return this.current;
  }

  /** A turn runs, and its outcome is not decided yet. */
  get isOpen(): boolean {
    return this.current === 'taking_input' || this.current === 'sealed';
  }

  /** A turn runs or cleans up. */
  get isBusy(): boolean {
    return this.running !== undefined;
  }

  /** The turn whose end is yet to come, or only just has. */
  get currentId(): string | undefined {
    return this.running?.id ?? this.suspended?.turnId;
  }

  /** The turn that a stop can still end. */
  get openId(): string | undefined {
    return this.current === 'concluded' ? undefined : this.currentId;
  }

  /** `stopped`: nothing may start until the user speaks. `free`: a turn can start. */
  listen(listener: (change: 'stopped' | 'free') => void): void {
    this.listeners.push(listener);
  }

  /** Starts a turn, or carries the suspended one on. */
  start(plan: TurnPlan): Turn {
    if (this.running) throw new Error('A session cannot have two turns.');

    const { submissions, ids } = this.dependencies;
    const continuation = this.suspended;
    const running = {
      id: continuation?.turnId ?? ids.next('turn'),
      controller: new AbortController(),
      ended: new Deferred(),
      finished: new Deferred(),
    };
    const isOpen = (): boolean => this.running === running && this.isOpen;

    const turn: Turn = {
      signal: running.controller.signal,
      leftovers: new WorkInProgress(),
      continuation,
      take: (inputIds) => {
        if (isOpen()) submissions.move(inputIds, 'take');
      },
      seal: () => {
        if (isOpen()) this.move('seal');
      },
      abort: (reason) => {
        if (isOpen()) this.abort(reason);
      },
    };

    this.suspended = undefined;
    this.running = running;
    this.move('start');
    void this.run(running, turn, plan);

    return turn;
  }

  /**
   * Decides a cancel. The named inputs are stopped wherever they stand, and so is the session's own
   * work, unless an open turn is somebody else's. Resolves when that is stored.
   */
  stop(request: StopRequest): Promise<void> {
    const { submissions, goals } = this.dependencies;
    const { pursuer } = goals;

    submissions.stop(request.inputIds);

    const endedGoal = goals.pursuer !== pursuer;

    return this.enforce(request.inputIds, !this.isOpen || this.isAimedAt(request, endedGoal));
  }

  /** Finishes the stop of an input that was on its way in then, and has now reached the inbox. */
  stopArrival(inputId: string): Promise<void> {
    this.dependencies.submissions.discard([inputId]);

    return this.enforce([inputId], !this.isOpen);
  }

  /** Ends the open turn without the user's saying so. */
  abort(reason: Failure = cancelled()): void {
    if (!this.isOpen) return;

    this.conclude(outcomeOf(reason));
    this.running?.controller.abort(reason);
  }

  /** Resolves when a turn that has concluded has stored its end. An open one is not waited for. */
  async ended(): Promise<void> {
    if (!this.isOpen) await this.running?.ended.promise;
  }

  /** Resolves when the turn has cleaned up. Another may have started by then. */
  async finished(): Promise<void> {
    await this.running?.finished.promise;
  }

  /** A later turn than the one named is spared, unless it works for what was stopped. */
  private isAimedAt({ turnId, inputIds }: StopRequest, endedGoal: boolean): boolean {
    const served = this.servedIds();

    if (turnId === this.currentId) return true;

    return served.length > 0 ? served.some((id) => inputIds.includes(id)) : endedGoal;
  }

  /** The inputs that the turn has taken, and those that it is going to. */
  private servedIds(): string[] {
    const { submissions } = this.dependencies;

    return this.current === 'taking_input'
      ? submissions.idsIn('in_turn', 'waiting')
      : submissions.idsIn('in_turn');
  }

  private async enforce(inputIds: readonly string[], stopsSession: boolean): Promise<void> {
    const { submissions } = this.dependencies;
    const holding = stopsSession ? this.stopSession() : undefined;
    const waiting = inputIds.filter((id) => submissions.phaseOf(id) === 'waiting');

    // With the inbox not held, even steering that stayed in it would get a turn.
    if (!stopsSession) submissions.discard(waiting);

    const settling = submissions.settle(waiting, CANCELLED);

    // Another client's prompt may be waiting.
    if (this.current === 'free') this.tell('free');

    await Promise.all([holding, settling]);
  }

  /** Ends the turn and the goal, and holds the inbox. Resolves when the hold is stored. */
  private async stopSession(): Promise<void> {
    const { state, journal, submissions, goals } = this.dependencies;
    const ending = this.dropSuspended();

    // A prompt that the stop did not name, and the turn has not taken, is owed the next turn.
    const ended = this.servedIds().filter((id) => !submissions.awaitsTurn(id));

    this.tell('stopped');
    submissions.stop(ended);
    submissions.move(ended, 'take');
    this.abort();
    goals.cancel();

    try {
      // In the order of writing, since an earlier write may yet lift a hold that stands now.
      await journal.decide(() => {
        if (!state.isHeld && !submissions.waitingSender) journal.assume({ type: 'inbox_held' });

        return ending;
      });
    } catch (error) {
      // The suspended turn is over all the same, and its cards must end.
      for (const event of ending) journal.emit(event);
      throw error;
    }
  }

  /** Returns the events that end it. */
  private dropSuspended(): SessionEvent[] {
    if (!this.suspended) return [];

    const { turnId, announcedCallIds } = this.suspended;

    this.suspended = undefined;
    this.move('finish');

    return [
      ...[...announcedCallIds].map(skippedCall),
      { type: 'turn_ended', turnId, outcome: CANCELLED },
    ];
  }

  /** Runs a turn to its end. It never rejects. */
  private async run(running: Running, turn: Turn, plan: TurnPlan): Promise<void> {
    const { state, journal, submissions, clock, limits } = this.dependencies;
    const spentBefore = state.spending;
    const turnId = running.id;
    let outcome: Outcome;

    try {
      await journal.record(
        turn.continuation ? [] : [{ type: 'turn_started', turnId, ...plan.budgets }],
      );

      outcome = await plan.work(turn);
    } catch (error) {
      outcome = outcomeOf(error);
    }

    // An abort that came first overrules whatever the work went on to do.
    if (turn.signal.aborted) outcome = outcomeOf(reasonOf(turn.signal));

    this.conclude(outcome);
    plan.concluded?.('failure' in outcome ? Failure.fromInfo(outcome.failure) : undefined);

    const usage = usageBetween(spentBefore, state.spending);

    await submissions.settle(submissions.idsIn('in_turn'), outcome, { turnId, usage });
    running.ended.resolve();

    if (!turn.leftovers.isEmpty) {
      await waitAtMost(clock, limits.cleanupSeconds * 1000, turn.leftovers.ended());
    }

    this.running = undefined;
    this.move('finish');
    running.finished.resolve();
    this.tell('free');
  }

  private conclude(outcome: Outcome): void {
    // Prompts that were about to steer it fail with it, and stay in the inbox.
    if ('failure' in outcome) this.dependencies.submissions.move(this.servedIds(), 'take');

    this.move('conclude');
  }

  private move(move: Move): void {
    this.current = NEXT[this.current][move] ?? this.current;
  }

  private tell(change: 'stopped' | 'free'): void {
    for (const listener of this.listeners) listener(change);
  }
}
