import type { ToolCallBlock } from '../base/events/messages.js';
import { digest } from '../base/text/digest.js';
import { parseJson } from '../base/text/json.js';
import type { CallResult } from './call-result.js';

/** Broken arguments count as the same, since a model seldom breaks off twice at one place. */
function fingerprint(call: ToolCallBlock, result: CallResult | undefined): string {
  const isBroken = result?.status === 'failed' && parseJson(call.arguments) === undefined;

  return digest(
    JSON.stringify(isBroken ? [call.name] : [call.name, call.arguments, result?.content]),
  );
}

/** Counts how often the same calls have given the same results in a row. Polling differs. */
export class RepeatDetector {
  private latest = '';
  private count = 0;

  /** Returns the length of the run that these calls end. */
  note(calls: readonly ToolCallBlock[], results: readonly CallResult[]): number {
    const prints = calls.map((call, index) => fingerprint(call, results[index]));

    const print = [...new Set(prints)].join();

    this.count = print === this.latest ? this.count + 1 : 1;
    this.latest = print;

    return this.count;
  }
}
