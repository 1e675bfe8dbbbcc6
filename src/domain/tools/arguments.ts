// Models send values as text, and arguments under other names. A tool gets them as its schema has them.
import type { ToolSpec } from '../../ports/model.js';
import type { Json } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import {
  isObject,
  type JsonObject,
  listOf,
  objectOf,
  parseShallowJson,
} from '../base/text/json.js';
import { targetOf } from './mcp/tool-schema.js';
import { argumentMeant } from './other-names.js';
import type { Tool } from './tool.js';

/** The alternatives that a JSON Schema allows for one value, with its references followed. */
type Forms = readonly Readonly<JsonObject>[];

const WORDS = new Map<string, Json>([
  ['true', true],
  ['false', false],
  ['null', null],
  ['none', null],
]);

function typeOf(value: unknown): string {
  if (value === null) return 'null';

  return Array.isArray(value) ? 'array' : typeof value;
}

/** None, if the form says nothing of types. */
function typesOf(form: Readonly<JsonObject>): readonly unknown[] {
  if (form.type) return [form.type].flat().map((type) => (type === 'integer' ? 'number' : type));

  return ('const' in form ? [form.const] : listOf(form.enum)).map(typeOf);
}

function allowing(forms: Forms, type: string): Forms {
  return forms.filter((form) => typesOf(form).length === 0 || typesOf(form).includes(type));
}

function allows(forms: Forms, type: string): boolean {
  return allowing(forms, type).length > 0;
}

/** The value that a text spells, unless a number would lose digits. */
function decode(text: string): Json | undefined {
  const word = WORDS.get(text.trim().toLowerCase());
  const value = word === undefined ? parseShallowJson(text) : word;
  if (typeof value === 'string') return decode(value);

  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER ? undefined : value;
}

/** The arguments of an object, as in `path, offset?`. */
export function argumentList({ properties, required }: ToolSpec['parameters']): string {
  const names = Object.keys(objectOf(properties));

  return names.map((name) => (listOf(required).includes(name) ? name : `${name}?`)).join(', ');
}

function refusal(problem: string): Failure {
  return new Failure('invalid_input', `Nothing was run: ${problem}`);
}

class Fitting {
  private readonly root: ToolSpec['parameters'];

  constructor(private readonly tool: Tool) {
    this.root = tool.spec().parameters;
  }

  arguments(input: Json): JsonObject {
    const forms = this.formsOf([this.root]);
    const value = typeof input === 'string' ? decode(input) : input;
    if (value === null) return {};
    if (isObject(value)) return this.object(value, forms);

    throw refusal(
      `the arguments of ${this.tool.name} must be one JSON object (${argumentList(this.root)}), not ${oneLine(JSON.stringify(input), 100)}.`,
    );
  }

  private value(given: Json, forms: Forms): Json {
    const decoded = typeof given === 'string' && !allows(forms, 'string') ? decode(given) : given;
    const value = decoded !== undefined && allows(forms, typeOf(decoded)) ? decoded : given;
    const fitting = allowing(forms, typeOf(value));

    if (fitting.length === 0) return value;
    if (Array.isArray(value)) return this.list(value, fitting);

    return isObject(value) ? this.object(value, fitting) : value;
  }

  private list(given: readonly Json[], forms: Forms): Json[] {
    const formsAt = (index: number): Forms =>
      this.formsOf(forms.map((form) => listOf(form.prefixItems)[index] ?? form.items));

    const places = Math.max(...forms.map((form) => listOf(form.prefixItems).length));
    const rest = formsAt(places);

    return given.map((item, index) => this.value(item, index < places ? formsAt(index) : rest));
  }

  private object(given: JsonObject, forms: Forms): JsonObject {
    const known = [...new Set(forms.flatMap((form) => Object.keys(objectOf(form.properties))))];
    const isOpen = forms.some((form) => this.isOpen(form));
    const fitted = new Map<string, { sent: string; value: Json }>();
    const unknown: string[] = [];

    for (const [sent, raw] of Object.entries(given)) {
      const name =
        isOpen || known.includes(sent) ? sent : argumentMeant(sent, this.tool.name, known);

      if (name === undefined) {
        if (raw !== null) unknown.push(sent);
        continue;
      }

      const own = this.formsOf(forms.flatMap((form) => this.schemasOf(name, form)));
      if (saysNothing(raw, own)) continue;

      const value = this.value(raw, own);
      const earlier = fitted.get(name);

      if (earlier && JSON.stringify(earlier.value) !== JSON.stringify(value)) {
        throw refusal(
          `"${earlier.sent}" and "${sent}" are the same argument of ${this.tool.name}, but differ. Call it again with only "${name}".`,
        );
      }

      fitted.set(name, { sent, value });
    }

    if (unknown.length > 0) throw this.unknownArguments(unknown, forms);

    return Object.fromEntries([...fitted].map(([name, { value }]) => [name, value]));
  }

  /** Whether an object takes names that it does not list. Most programs would drop them unremarked. */
  private isOpen({ properties, additionalProperties, patternProperties }: JsonObject): boolean {
    if (additionalProperties || patternProperties || !properties) return true;

    const listsNone = Object.keys(objectOf(properties)).length === 0;

    return listsNone && additionalProperties !== false && (this.tool.isForeign ?? false);
  }

  private schemasOf(name: string, form: JsonObject): unknown[] {
    const properties = objectOf(form.properties);
    if (Object.hasOwn(properties, name)) return [properties[name]];
    if (!this.isOpen(form)) return [];

    return [form.patternProperties ? {} : form.additionalProperties];
  }

  private formsOf(schemas: readonly unknown[], seen = new Set<unknown>()): Forms {
    return schemas.map(objectOf).flatMap((schema) => {
      if (seen.has(schema)) return [];
      seen.add(schema);

      const parts = [schema.anyOf, schema.oneOf, schema.allOf].flatMap(listOf);
      if (schema.$ref) parts.push(targetOf(schema.$ref, this.root));

      const isForm = parts.length === 0 || 'type' in schema || 'properties' in schema;

      return [...(isForm ? [schema] : []), ...this.formsOf(parts, seen)];
    });
  }

  private unknownArguments(names: readonly string[], forms: Forms): Failure {
    const sent = oneLine(names.map((name) => `"${name}"`).join(', '), 200);
    const wanted = forms.map(argumentList).join('; or ') || 'nothing';

    return refusal(
      `${this.tool.name} has no argument ${sent}. Call it again with only what its schema has (${wanted}).`,
    );
  }
}

/** Models fill in what they mean to leave out: with `null`, or with text that spells no value. */
function saysNothing(value: Json, forms: Forms): boolean {
  if (value === null) return !allows(forms, 'null');
  if (typeof value !== 'string' || allows(forms, 'string')) return false;

  return value === '' || (decode(value) === null && !allows(forms, 'null'));
}

/**
 * A call's arguments as they will be judged, shown and run. A value whose schema allows text is
 * never changed. Throws `invalid_input` for a name that is unknown, or given twice with two values.
 */
export function fitArguments(input: Json, tool: Tool): JsonObject {
  return new Fitting(tool).arguments(input);
}
