// What providers refuse in a JSON Schema, and how to leave that out.
import { isObject } from '../base/text/json.js';

export type Schema = Readonly<Record<string, unknown>>;
export type KeywordTest = (keyword: string, value: unknown) => boolean;

/** Lookaround, named groups, backreferences and Unicode classes. */
const UNCOMMON_SYNTAX = /\(\?[=!<]|\\[1-9kpP]|\\u\{/;
const LARGE_BOUND = 1000;
const BOUND = /^((min|max)(Length|imum)|exclusiveM(in|ax)imum)$/;
const SHAPE =
  /^(type|description|properties|required|items|enum|const|(any|one|all)Of|additionalProperties|\$ref|\$defs|definitions)$/;
const HOLDS_MAP = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;
const HOLDS_SCHEMAS =
  /^(items|prefixItems|(any|one|all)Of|not|if|then|else|contains|propertyNames|contentSchema|(additional|unevaluated)(Properties|Items))$/;

/** OpenAI refuses these, and with them the whole request. */
export function isUncommonPattern(keyword: string, value: unknown): boolean {
  return keyword === 'pattern' && typeof value === 'string' && UNCOMMON_SYNTAX.test(value);
}

/** Gemini unrolls these, and has one budget for all the tools of a request. */
export function isCostlyBound(keyword: string, value: unknown): boolean {
  if (typeof value !== 'number') return false;
  if (keyword === 'maxItems' || keyword === 'minItems') return keyword === 'maxItems' || value > 1;

  return BOUND.test(keyword) && Math.abs(value) > LARGE_BOUND;
}

/** Whatever says more than which arguments there are, and of which types. */
export function isRefinement(keyword: string): boolean {
  return !SHAPE.test(keyword);
}

/** The schema without some keywords, at any depth. Names of properties, and values, are not keywords. */
export function withoutKeywords(schema: Schema, isDropped: KeywordTest): Schema {
  function inner(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(inner);

    return isObject(value) ? withoutKeywords(value, isDropped) : value;
  }

  function member(keyword: string, value: unknown): unknown {
    if (HOLDS_SCHEMAS.test(keyword)) return inner(value);
    if (!HOLDS_MAP.test(keyword) || !isObject(value)) return value;

    return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, inner(each)]));
  }

  return Object.fromEntries(
    Object.entries(schema)
      .filter(([keyword, value]) => !isDropped(keyword, value))
      .map(([keyword, value]) => [keyword, member(keyword, value)]),
  );
}
