import { runAll, type Step } from '../domain/base/async.js';

/** Undoes things in the reverse order of their making, which the container alone would not. */
export class Disposer {
  private readonly steps: Step[] = [];
  private disposal: Promise<void> | undefined;

  add(step: Step): void {
    this.steps.push(step);
  }

  /** Runs once, goes on through errors and reports the first. */
  dispose(): Promise<void> {
    return (this.disposal ??= runAll(this.steps.toReversed()));
  }
}
