import { digest } from '../base/text/digest.js';
import { parseJson, sortedJson } from '../base/text/json.js';
import type { CallResult } from './call-result.js';
import type { PlannedCall } from './planned-call.js';

const CYCLE_LENGTHS = [1, 2, 3, 4];

/** The id of a background command, a subagent or a file of kept output. */
const OWN_ID = /\b(?:cmd|agent|output)_[0-9a-z]{18,}/g;

/** The number that tells a subagent from earlier ones of its name, in a result as JSON. */
const SUBAGENT_NUMBER = /(Subagent \\"[^"]{1,80})-\d+(?=\\")/;

/** Notices when a turn goes round: the same calls give the same results. Polling's results differ. */
export class LoopDetector {
  /** For each reply, a print of its calls with their results. The latest first. */
  private steps: readonly string[] = [];
  /** For each length of a cycle, how many steps running were like the one so many before. */
  private readonly matches = new Map<number, number>();
  /** The ids that results have brought in this turn, numbered as they came. */
  private readonly ids = new Map<string, number>();

  constructor(private readonly rounds: number) {}

  /** Takes the next step. If that makes a loop, says what it is. */
  note(calls: readonly PlannedCall[], results: readonly CallResult[]): string | undefined {
    const prints = calls.map((call, index) => this.fingerprint(call, results[index]));
    const step = [...new Set(prints)].sort().join();
    const { rounds } = this;

    this.steps = [step, ...this.steps.slice(0, CYCLE_LENGTHS.length)];

    for (const length of CYCLE_LENGTHS) {
      const matches = this.steps[length] === step ? (this.matches.get(length) ?? 0) + 1 : 0;

      this.matches.set(length, matches);

      if (matches >= length * (rounds - 1)) {
        const what =
          length * calls.length > 1 ? 'calls gave the same results' : 'call gave the same result';

        return `the same ${what} ${rounds} times running`;
      }
    }

    return undefined;
  }

  private fingerprint(call: PlannedCall, result: CallResult | undefined): string {
    const { name, input } = call.card;

    // Broken arguments count as the same, since a model seldom breaks off twice at one place.
    const isBroken =
      result?.status === 'failed' && input === undefined && parseJson(call.arguments) === undefined;
    if (isBroken) return name;

    const given = input === undefined ? call.arguments : sortedJson(input);
    const outcome = JSON.stringify(result?.content ?? []).replace(SUBAGENT_NUMBER, '$1');

    for (const [id] of outcome.matchAll(OWN_ID)) {
      if (!this.ids.has(id) && !given.includes(id)) this.ids.set(id, this.ids.size);
    }

    return digest(`${name} ${given} ${outcome}`.replace(OWN_ID, (id) => this.byAge(id)));
  }

  /** Each round of a loop makes new ids, but refers to them alike: to the latest, or the one before. */
  private byAge(id: string): string {
    const number = this.ids.get(id);

    return number === undefined ? id : `id ${this.ids.size - number}`;
  }
}
