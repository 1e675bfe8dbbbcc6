import type { FieldValue, QuestionField } from '../base/events/interactions.js';
import { Failure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';

const TITLE_CHARACTERS = 80;

function fits(field: QuestionField, value: FieldValue): boolean {
  const isOffered = (text: string): boolean =>
    field.options?.some((option) => option.value === text) ?? false;

  switch (field.type) {
    case 'choice':
      return typeof value === 'string' && isOffered(value);
    case 'choices':
      return Array.isArray(value) && value.every(isOffered);
    case 'integer':
      return Number.isInteger(value);
    default:
      return typeof value === field.type;
  }
}

/** The values of the fields that were asked. Throws if one does not fit, or is missing. */
export function checkValues(
  fields: readonly QuestionField[],
  values: Readonly<Record<string, FieldValue>>,
): Record<string, FieldValue> {
  const given = new Map(Object.entries(values));
  const checked = new Map<string, FieldValue>();

  for (const field of fields) {
    const value = given.get(field.key);

    if (value === undefined ? field.required : !fits(field, value)) {
      const fault = value === undefined ? 'is missing' : 'does not fit the question';

      throw new Failure(
        'invalid_input',
        `The answer to "${oneLine(field.title, TITLE_CHARACTERS)}" ${fault}.`,
      );
    }

    if (value !== undefined) {
      checked.set(field.key, Array.isArray(value) ? [...new Set(value)] : value);
    }
  }

  return Object.fromEntries(checked);
}
