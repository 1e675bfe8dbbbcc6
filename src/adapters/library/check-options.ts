import * as z from 'zod';
import { Failure } from '../../domain/base/failure.js';
import { nearestName } from '../../domain/base/text/nearest-name.js';

function wordsFor(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === undefined) return 'is missing';

      return `must be ${/^[aeiou]/.test(issue.expected) ? 'an' : 'a'} ${issue.expected}`;
    case 'invalid_value':
      return `must be one of ${issue.values.map(String).join(', ')}`;
    case 'invalid_union':
      return 'options' in issue && Array.isArray(issue.options)
        ? `must be one of ${issue.options.join(', ')}`
        : 'is not valid';
    case 'unrecognized_keys': {
      const [key = ''] = issue.keys;
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];

      return `has no ${JSON.stringify(key)}. The nearest name is "${nearestName(key, known)}"`;
    }
    default:
      return 'is not valid';
  }
}

/** Throws `invalid_input` for the first mistake in what was passed to the function `caller`. */
export function checkOptions(caller: string, schema: z.ZodType, options: unknown): void {
  const issues = schema.safeParse(options, { error: wordsFor }).error?.issues ?? [];

  // A mistyped name also leaves its option missing, and is the more telling of the two.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return;

  const subject = z.core.toDotPath(issue.path) || 'its argument';

  throw new Failure('invalid_input', `${caller}: ${subject} ${issue.message.replace(/\.$/, '')}.`);
}
