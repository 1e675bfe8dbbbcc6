import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type { Client } from '../agent/client.js';
import type { Journal } from '../agent/journal.js';
import type { SessionState } from '../agent/session-state.js';
import { waitAtMost } from '../base/async.js';
import type { Outcome, StopReason } from '../base/events/values.js';
import { Failure, outcomeOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { OpenInputs } from './open-inputs.js';
import { Turn } from './turn.js';

export interface TurnSlotDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly inputs: OpenInputs;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly limits: Limits;
}

export interface TurnPlan {
  readonly client: Client;
  /** The id of a stored turn that this one carries on. */
  readonly continues?: string;

  work(turn: Turn): Promise<StopReason>;
  /** The outcome is decided, though not yet stored. */
  concluded?(failure: Failure | undefined): void;
}

/** Holds a session's one turn, from its stored start to the end of its clean-up. */
export class TurnSlot {
  /** Called when a turn has cleaned up, and another may start. */
  onFree: (() => void) | undefined;
  private turn: Turn | undefined;

  constructor(private readonly dependencies: TurnSlotDependencies) {}

  get occupant(): Turn | undefined {
    return this.turn;
  }

  start(plan: TurnPlan): Turn {
    if (this.turn) throw new Error('A session cannot have two turns.');

    const { state, ids } = this.dependencies;
    const turn = new Turn(plan.continues ?? ids.next('turn'), plan.client, state.main.inbox);

    this.turn = turn;
    void this.see(turn, plan);

    return turn;
  }

  /** Sees a turn through. It never rejects. */
  private async see(turn: Turn, plan: TurnPlan): Promise<void> {
    const { journal, inputs, clock, limits } = this.dependencies;
    let outcome: Outcome;

    try {
      await journal.record(plan.continues ? [] : [{ type: 'turn_started', turnId: turn.id }]);
      outcome = turn.conclude({ stopReason: await plan.work(turn) });
    } catch (error) {
      outcome = turn.conclude(outcomeOf(error));
    }

    plan.concluded?.('failure' in outcome ? Failure.fromInfo(outcome.failure) : undefined);

    await inputs.settle(turn.inputIds, outcome, { turnId: turn.id });
    turn.ended.resolve();

    if (!turn.leftovers.isEmpty) {
      await waitAtMost(clock, limits.cleanupSeconds * 1000, turn.leftovers.ended());
    }

    this.turn = undefined;
    turn.finished.resolve();
    this.onFree?.();
  }
}
