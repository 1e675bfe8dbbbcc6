// A prompt's output schema. The value is asked for as the text of the last reply: a tool for it
// would void the prompt cache, and only some providers have a mode for JSON beside tools.
import type { OutputCheck } from '../../ports/runtime.js';
import { abortable } from '../base/async.js';
import type { Recorder } from '../base/events/recorder.js';
import type { Json } from '../base/events/values.js';
import { Failure, messageOf } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import { count } from '../base/text/format.js';
import { isTooDeep, parseJson, parseOrThrow } from '../base/text/json.js';

const MOST_PROBLEMS = 8;
const PROBLEM_CHARACTERS = 300;

const FENCE_LINES = /^[ \t]*(?:```+|~~~+)[ \t]*\w*[ \t]*\r?\n([^]*?)^[ \t]*(?:```+|~~~+)[ \t]*$/gm;
const STRING_OR_BLANKS = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

/** The places where a reply may hold its value, the likeliest first. */
function candidatesIn(reply: string): string[] {
  const text = reply.trim();
  const blocks = [...text.matchAll(FENCE_LINES)].map(([, block = '']) => block);
  const quoted = /^(`+)(?:json)?([^]*[^`])\1$/i.exec(text)?.[2];

  // Small models say a few words first, or last. Brackets in mid-sentence are no value.
  const start = text.search(/(?<=^[ \t]*|: )[[{]/m);
  const end = Math.max(text.lastIndexOf('}'), text.lastIndexOf(']')) + 1;
  const standsApart = start >= 0 && /^\.?[ \t]*(?:\r?\n|$)/.test(text.slice(end));

  return [
    text,
    ...(quoted === undefined ? [] : [quoted]),
    ...blocks.reverse(),
    ...(standsApart && blocks.length === 0 ? [text.slice(start, end)] : []),
  ];
}

type Reading = { readonly json: string } | { readonly problems: readonly string[] };

/** Holds the replies of a turn against the schema of one of its prompts. */
export class OutputDemand {
  private misses = 0;

  constructor(
    private readonly schema: Json,
    private readonly check: OutputCheck,
    private readonly retries: number,
  ) {}

  get instruction(): string {
    return `A program reads your final reply to this request. Use tools as you need. Then reply with only one JSON value that fits this JSON Schema, and no other text. Give the value, not the schema.\n${JSON.stringify(this.schema)}`;
  }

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

    if (++this.misses > this.retries) {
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
        text: `Your reply was not accepted:\n${list}\n\n${this.instruction}`,
      },
    ]);

    return undefined;
  }

  private async read(reply: string): Promise<Reading> {
    const candidates = candidatesIn(reply);
    const json =
      candidates.find((each) => parseJson(each) !== undefined) ?? candidates.at(-1) ?? '';
    let value: Json;

    try {
      value = parseOrThrow(json);
    } catch (error) {
      return { problems: [`it is not valid JSON (${messageOf(error)})`] };
    }

    const problems = isTooDeep(value) ? ['it is nested too deeply'] : await this.check(value);

    // As it was written, since a long number would lose digits on its way through `value`.
    return problems.length > 0 ? { problems } : { json: json.replace(STRING_OR_BLANKS, '$1') };
  }
}
