import type { ToolCallBlock } from '../events/messages.js';
import { digest } from '../text/digest.js';
import type { CallResult } from './call-result.js';

/** Counts how often the same calls have given the same results in a row. Polling differs. */
export class RepeatDetector {
  private latest = '';
  private count = 0;

  /** Returns the length of the run that these calls end. */
  note(calls: readonly ToolCallBlock[], results: readonly CallResult[]): number {
    const prints = calls.map((call, index) =>
      digest(JSON.stringify([call.name, call.arguments, results[index]?.content])),
    );

    const print = [...new Set(prints)].join();

    this.count = print === this.latest ? this.count + 1 : 1;
    this.latest = print;

    return this.count;
  }
}
