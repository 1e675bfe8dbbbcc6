// Only `import()` loads this module. zod's own reader of JSON Schema passes over many keywords.
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020, type ErrorObject, type Options, type ValidateFunction } from 'ajv/dist/2020.js';
import * as z from 'zod';
import type { Json } from '../base/events/values.js';
import { Failure, messageOf } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import { isObject, isTooDeep, type JsonObject, stringOf } from '../base/text/json.js';

/** They demand nothing of a value. Nor does any keyword that starts with `x-`. */
const ANNOTATIONS = [
  'discriminator',
  'enumDescriptions',
  'enumNames',
  'example',
  'markdownDescription',
  'propertyOrdering',
];

/** Ajv takes these without checking anything, or answers with a promise. */
const UNCHECKED = ['$async', 'contentSchema'];

const DRAFT =
  /^https?:\/\/json-schema\.org\/(?:draft-0[467]\/|draft\/20(?:19-09|20-12)\/)?schema#?$/;
const TIME = /^(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/;

const FORMATS = {
  'date-time': z.iso.datetime({ offset: true }),
  date: z.iso.date(),
  time: z.string().regex(TIME),
  duration: z.iso.duration(),
  email: z.email({ pattern: z.regexes.html5Email }),
  hostname: z.hostname(),
  ipv4: z.ipv4(),
  ipv6: z.ipv6(),
  uri: z.url().regex(/^\S+$/),
  uuid: z.guid(),
};

/** Patterns are meant to be read as Unicode, but many are written with escapes that this forbids. */
function regExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

const OPTIONS: Options = {
  // An unknown keyword is an error, since a mistyped one would check nothing.
  strict: false,
  strictSchema: true,
  strictNumbers: true,
  allowMatchingProperties: true,
  allErrors: true,
  ownProperties: true,
  multipleOfPrecision: 9,
  logger: false,
  code: { regExp: Object.assign(regExp, { code: 'regExp' }) },
  formats: Object.fromEntries(
    Object.entries(FORMATS).map(([name, format]) => [
      name,
      (text: string) => format.safeParse(text).success,
    ]),
  ),
};

function membersIn(value: Json): [string, Json][] {
  if (typeof value !== 'object' || value === null) return [];

  return [...Object.entries(value), ...Object.values(value).flatMap(membersIn)];
}

/** Before 2020-12, `items` could list a schema for each place. */
function isOlderTuple([name, value]: [string, Json]): boolean {
  return name === 'items' && Array.isArray(value) && value.some(isObject);
}

function compile({ $schema, ...schema }: JsonObject): ValidateFunction {
  const draft = stringOf($schema);

  if ($schema !== undefined && !DRAFT.test(draft)) {
    throw new Error(`"$schema" names no draft of JSON Schema: ${JSON.stringify($schema)}`);
  }

  const members = membersIn(schema);
  const names = new Set(members.map(([name]) => name));
  const isOlder = draft
    ? /draft-0|2019/.test(draft)
    : !names.has('prefixItems') && members.some(isOlderTuple);
  const ajv = isOlder ? new Ajv2019(OPTIONS) : new Ajv2020(OPTIONS);
  const extensions = [...names].filter((name) => /^x-[\w$:-]*$/.test(name));

  for (const name of [...ANNOTATIONS, ...extensions, '$anchor']) ajv.addKeyword(name);
  for (const name of UNCHECKED) ajv.removeKeyword(name);

  // By the standard, a format that is not known only describes, as generators' "int32" does.
  for (const [name, format] of members) {
    if (name === 'format' && typeof format === 'string' && !Object.hasOwn(FORMATS, format)) {
      ajv.addFormat(format, true);
    }
  }

  // The later errors are those of the alternatives that the first rules out.
  const [mistake] = (ajv.validateSchema(schema) === true ? [] : ajv.errors) ?? [];
  if (mistake) throw new Error(describe(mistake));

  return ajv.compile(schema);
}

function causeOf(error: unknown): string {
  if (error instanceof RangeError) return 'it refers to itself without end';

  return messageOf(error)
    .replace(/^strict mode: /, '')
    .replace(/^unknown keyword: (.*)/, 'the keyword $1 is unknown, or cannot be checked');
}

function describe({ instancePath, message = 'is not valid', params }: ErrorObject): string {
  const { allowedValues, allowedValue, additionalProperty, unevaluatedProperty } = params;
  const detail: unknown =
    allowedValues ?? additionalProperty ?? unevaluatedProperty ?? allowedValue;
  const problem = `${instancePath || 'the value'} ${message}`;

  return detail === undefined ? problem : `${problem}: ${JSON.stringify(detail)}`;
}

/**
 * Returns a check that lists what is wrong with a value. Throws `invalid_input` unless every
 * keyword of the schema can be checked.
 */
export function checkerOf(schema: Json): (value: Json) => string[] {
  try {
    if (!isObject(schema)) throw new Error('it must be a JSON object, such as {"type": "string"}');
    if (isTooDeep(schema)) throw new Error('it is nested too deeply');

    const validate = compile(schema);

    // A "$ref" that leads in a circle shows only in use.
    validate(null);

    return (value) => (validate(value) ? [] : (validate.errors ?? []).map(describe));
  } catch (cause) {
    const message = `The output schema cannot be used: ${oneLine(causeOf(cause), 400)}.`;

    throw new Failure('invalid_input', message, { cause });
  }
}
