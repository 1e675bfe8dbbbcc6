import type { Outcome } from './events/values.js';
import { Failure } from './failure.js';

export const CANCELLED: Outcome = { stopReason: 'cancelled' };

/** How work ends that has thrown this. */
export function outcomeOf(error: unknown): Outcome {
  const failure = Failure.from(error);

  return failure.code === 'cancelled' ? CANCELLED : { failure: failure.toInfo() };
}

export function endedWell(outcome: Outcome): boolean {
  return 'stopReason' in outcome && outcome.stopReason === 'end_turn';
}
