import type { Json } from '../../domain/base/events/values.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { parseOrThrow } from '../../domain/base/text/json.js';
import type { Submission } from '../../ports/runtime.js';
import type { JsonSchema } from './api.js';
import type { InputIssue, InputSchema } from './extensions.js';
import { isInputSchema } from './option-schemas.js';

/** A prompt's `output`: what the session is told of it, and how its answer becomes a value. */
export interface WantedOutput {
  readonly terms: Pick<Submission, 'outputSchema' | 'checkOutput'>;
  /** Takes the JSON that the session has accepted. */
  readonly valueOf: (json: string) => unknown;
}

function describe({ message, path = [] }: InputIssue): string {
  const steps = path.map((step) => `/${String(typeof step === 'object' ? step.key : step)}`);

  return `${steps.join('') || 'the value'}: ${message}`;
}

/** A copy, so that the program may go on to change its own. */
function asData(schema: InputSchema | JsonSchema): Json {
  try {
    const data = isInputSchema(schema)
      ? schema['~standard'].jsonSchema.input({ target: 'draft-2020-12' })
      : schema;

    return parseOrThrow(JSON.stringify(data));
  } catch (cause) {
    const message = `prompt: output cannot be shown to a model. ${messageOf(cause)}`;

    throw new Failure('invalid_input', message, { cause });
  }
}

export function wantedOutput(schema: InputSchema | JsonSchema): WantedOutput {
  const outputSchema = asData(schema);
  if (!isInputSchema(schema)) return { terms: { outputSchema }, valueOf: parseOrThrow };

  // The schema itself judges, since JSON Schema can say neither its refinements nor its transforms.
  let accepted: unknown;

  const checkOutput = async (value: Json): Promise<string[]> => {
    const result = await schema['~standard'].validate(value);
    if (result.issues) return result.issues.map(describe);

    accepted = result.value;

    return [];
  };

  return { terms: { outputSchema, checkOutput }, valueOf: () => accepted };
}
