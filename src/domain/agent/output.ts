// A prompt's output schema. The value is asked for as the text of the last reply: a tool for it
// would void the prompt cache, and only some providers have a mode for JSON beside tools.
import type { OutputCheck } from '../../ports/runtime.js';
import { abortable } from '../base/async.js';
import type { Recorder } from '../base/events/recorder.js';
import type { Json } from '../base/events/values.js';
import { Failure, messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import { count } from '../base/text/format.js';
import { isTooDeep, objectOf, parseOrThrow } from '../base/text/json.js';
import { outputInstruction } from '../model/context/items.js';
import { valueIn } from './reply-value.js';

const MOST_PROBLEMS = 8;
const PROBLEM_CHARACTERS = 300;

const STRING_OR_BLANKS = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

/** Rejects as `invalid_input` unless every keyword of the schema can be checked. */
export async function checkOf(schema: string): Promise<OutputCheck> {
  return (await import('../tools/json-schema.js')).checkerOf(parseOrThrow(schema));
}

type Reading = { readonly json: string } | { readonly problems: readonly string[] };

/** Holds the replies of a turn against the schema of one of its prompts. */
export class OutputDemand {
  private misses = 0;

  /** Without `check`, the schema itself judges. */
  constructor(
    private readonly schema: string,
    private readonly limits: Pick<Limits, 'outputRetries'>,
    private check?: OutputCheck,
  ) {}

  async isMetBy(reply: string, signal: AbortSignal): Promise<boolean> {
    return 'json' in (await abortable(this.read(reply), signal));
  }

  /**
   * Resolves to the value as JSON, or to nothing once the model has been told what is wrong. Rejects
   * if it has been told often enough.
   */
  async take(reply: string, recorder: Recorder, signal: AbortSignal): Promise<string | undefined> {
    const reading = await abortable(this.read(reply), signal);
    if ('json' in reading) return reading.json;

    const problems = [...new Set(reading.problems)]
      .slice(0, MOST_PROBLEMS)
      .map((problem) => oneLine(problem, PROBLEM_CHARACTERS));
    const description = problems.join('; ');

    if (++this.misses > this.limits.outputRetries) {
      throw new Failure(
        'no_output',
        `The model gave no value that fits the output schema in ${count(this.misses, 'attempt')}. In its last answer: ${description}`,
      );
    }

    const title = 'The answer does not fit the output schema, so the model is asked again';
    const list = problems.map((problem) => `- ${problem}`).join('\n');

    recorder.emit({ type: 'notice', notice: { severity: 'warning', title, description } });
    await recorder.record([
      {
        type: 'context_note',
        text: `Your reply was not accepted:\n${list}\n\n${outputInstruction(this.schema)}`,
      },
    ]);

    return undefined;
  }

  private async read(reply: string): Promise<Reading> {
    const schema = parseOrThrow(this.schema);
    const json = valueIn(reply, schema);
    if (json === undefined) return { problems: ['it holds more than one JSON value'] };

    let value: Json;

    try {
      value = parseOrThrow(json);
    } catch (error) {
      const hint = objectOf(schema).type === 'string' ? ['a string needs its double quotes'] : [];

      return { problems: [`it is not valid JSON (${messageOf(error)})`, ...hint] };
    }

    this.check ??= await checkOf(this.schema);

    const problems = isTooDeep(value) ? ['it is nested too deeply'] : await this.check(value);

    // As it was written, since a long number would lose digits on its way through `value`.
    return problems.length > 0 ? { problems } : { json: json.replace(STRING_OR_BLANKS, '$1') };
  }
}
