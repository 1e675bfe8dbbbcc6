// A model is not shown the rules of a schema that providers refuse, so its calls are held to them
// here. What cannot be decided in bounded time is left to the server.
import type { RE2JS } from 're2js';
import { Failure } from '../../base/failure.js';
import { oneLine } from '../../base/text/cut.js';
import { isObject, listOf, objectOf, stringOf } from '../../base/text/json.js';
import { isCostlyBound, isUncommonPattern, type Schema } from '../schema-keywords.js';
import { targetOf } from './tool-schema.js';

const MOST_VISITS = 20_000;
const MOST_PATTERNS = 100;
const LONGEST_PATTERN = 1000;
/** Characters of text times instructions of patterns, for one call. */
const MOST_STEPS = 2_000_000;

/** One keyword that binds one value of a call. */
interface HiddenRule {
  readonly path: string;
  readonly value: unknown;
  readonly keyword: string;
  readonly demand: unknown;
}

/** The schemas that a value must fit as well. An alternative counts if only `null` is beside it. */
function partsOf(schema: Schema, root: Schema): unknown[] {
  const sole = [schema.anyOf, schema.oneOf]
    .map((forms) => listOf(forms).filter((form) => objectOf(form).type !== 'null'))
    .filter((forms) => forms.length === 1);

  return [...listOf(schema.allOf), ...sole.flat(), targetOf(schema.$ref, root)];
}

function memberSchema(schema: Schema, name: string): unknown {
  const properties = objectOf(schema.properties);
  if (Object.hasOwn(properties, name)) return properties[name];

  return schema.patternProperties ? undefined : schema.additionalProperties;
}

export function hiddenRules(input: unknown, root: Schema): HiddenRule[] {
  const rules: HiddenRule[] = [];
  let visits = 0;

  function visit(value: unknown, schema: unknown, path: string, seen = new Set<unknown>()): void {
    if (!isObject(schema) || seen.has(schema) || ++visits > MOST_VISITS) return;
    seen.add(schema);

    for (const [keyword, demand] of Object.entries(schema)) {
      const isHidden = isUncommonPattern(keyword, demand) || isCostlyBound(keyword, demand);
      if (isHidden) rules.push({ path, value, keyword, demand });
    }

    for (const part of partsOf(schema, root)) visit(value, part, path, seen);

    for (const [index, item] of listOf(value).entries()) {
      visit(item, listOf(schema.prefixItems)[index] ?? schema.items, `${path}[${index}]`);
    }

    for (const [name, member] of Object.entries(objectOf(value))) {
      visit(member, memberSchema(schema, name), path ? `${path}.${name}` : name);
    }
  }

  visit(input, root, '');

  return rules;
}

function measure({ keyword, value }: HiddenRule): number | undefined {
  if (keyword.endsWith('Items')) return Array.isArray(value) ? value.length : undefined;
  if (!keyword.endsWith('Length')) return typeof value === 'number' ? value : undefined;

  return typeof value === 'string' ? Array.from(value).length : undefined;
}

function breaksBound(rule: HiddenRule): boolean {
  const { keyword, demand } = rule;
  const size = measure(rule);
  if (size === undefined || typeof demand !== 'number') return false;
  if (size === demand) return keyword.startsWith('exclusive');

  return /^(max|exclusiveMax)/.test(keyword) ? size > demand : size < demand;
}

interface Condition {
  readonly source: string;
  readonly mustMatch: boolean;
}

/** RE2 has no lookahead, but one at the very start is just another pattern for the same text. */
function conditionsOf(pattern: string): Condition[] {
  const conditions: Condition[] = [];
  let start = 1;
  let depth = 0;

  for (const { 0: token, index } of pattern.matchAll(/\\.|\[(?:\\.|[^\\\]])*\]|[()|]/gs)) {
    if (token === '(') depth += 1;
    if (token === ')') depth -= 1;
    if (depth > 0) continue;
    if (token === '|' || !pattern.startsWith('^')) return [{ source: pattern, mustMatch: true }];

    const opening = pattern.slice(start, start + 3);

    if (token === ')' && (opening === '(?=' || opening === '(?!')) {
      const source = `^(?:${pattern.slice(start + 3, index)})`;

      conditions.push({ source, mustMatch: opening === '(?=' });
      start = index + 1;
    }
  }

  return [...conditions, { source: `^${pattern.slice(start)}`, mustMatch: true }];
}

async function brokenPattern(rules: readonly HiddenRule[]): Promise<HiddenRule | undefined> {
  const texts = rules.filter(
    ({ value, demand }) =>
      typeof value === 'string' && typeof demand === 'string' && demand.length <= LONGEST_PATTERN,
  );
  if (texts.length === 0) return undefined;

  const { RE2JS } = await import('re2js');
  let steps = 0;

  function compile(source: string): RE2JS | undefined {
    try {
      return RE2JS.compile(RE2JS.translateRegExp(source), RE2JS.LOOKBEHINDS);
    } catch {
      return undefined;
    }
  }

  function breaks(text: string, { source, mustMatch }: Condition): boolean {
    // RE2 knows only ASCII's white space.
    const isDoubtful = /\\s/i.test(source) && /[^\S \t\n\r\f]/.test(text);
    const expression = steps > MOST_STEPS || isDoubtful ? undefined : compile(source);
    if (!expression) return false;

    steps += expression.programSize() * (text.length + 1);

    return steps <= MOST_STEPS && expression.test(text) !== mustMatch;
  }

  return texts
    .slice(0, MOST_PATTERNS)
    .find(({ value, demand }) =>
      conditionsOf(stringOf(demand)).some((condition) => breaks(stringOf(value), condition)),
    );
}

/** Rejects as `invalid_input`, naming the first rule that is broken. */
export async function checkRules(tool: string, rules: readonly HiddenRule[]): Promise<void> {
  const broken = rules.find(breaksBound) ?? (await brokenPattern(rules));
  if (!broken) return;

  const { path, value, keyword, demand } = broken;

  throw new Failure(
    'invalid_input',
    `Nothing was run: ${path} (sent ${oneLine(JSON.stringify(value), 100)}) does not fit ${tool}, which wants ${keyword} ${String(demand)}. Mend it and call again.`,
  );
}
