// One schema that a provider refuses fails every request, so each is brought into the common form.
import { digest } from '../../base/text/digest.js';
import { isObject, listOf, objectOf, stringOf } from '../../base/text/json.js';
import { decodeOnce } from '../../workspace/file-uri.js';

/** The strictest provider's rule for the names of tools and of their arguments. */
const LONGEST_NAME = 64;

/** The name, cut as far as it must be to end in a digest of `identity`. */
function marked(name: string, identity: string): string {
  const mark = `_${digest(identity).slice(-6).replace('-', '_')}`;

  return name.slice(0, LONGEST_NAME - mark.length) + mark;
}

/**
 * Gives each item a name that every provider takes, and that no other has. Permissions are
 * remembered by name, so a name that must change gets a mark of the item's own identity.
 */
export function validNames<Item>(
  items: readonly Item[],
  wanted: (item: Item) => string,
  identity: (item: Item) => string = wanted,
): Map<string, Item> {
  const plainOf = (item: Item): string => wanted(item).replace(/[^\w-]/g, '_') || '_';
  const claims = new Map<string, number>();
  const named = new Map<string, Item>();

  for (const plain of items.map(plainOf)) claims.set(plain, (claims.get(plain) ?? 0) + 1);

  for (const item of items) {
    const plain = plainOf(item);
    const isEntitled = claims.get(plain) === 1 || plain === wanted(item);
    const isUsable = (name: string): boolean =>
      name.length <= LONGEST_NAME && !named.has(name) && (name !== plain || isEntitled);

    let name = plain;

    for (let salt = ''; !isUsable(name); salt += '+') name = marked(plain, identity(item) + salt);

    named.set(name, item);
  }

  return named;
}

type Schema = Record<string, unknown>;

const DEEPEST = 24;
const TYPES = new Set<unknown>([
  'object',
  'array',
  'string',
  'number',
  'integer',
  'boolean',
  'null',
]);
const DROPPED = new Set(['$schema', '$id', 'id', '$comment', 'additionalItems']);
const HOLD_MAP = new Set(['properties', 'patternProperties', '$defs', 'definitions']);
const HOLD_LIST = new Set(['anyOf', 'oneOf', 'allOf', 'prefixItems']);
const HOLD_ONE = new Set([
  'items',
  'additionalProperties',
  'not',
  'if',
  'then',
  'else',
  'contains',
  'propertyNames',
]);

interface ToolSchema {
  readonly parameters: Schema;
  /** The server's name for each argument, by the name that the model knows. */
  readonly argumentNames: ReadonlyMap<string, string>;
}

/** What a reference within the schema leads to, if anything. */
export function targetOf(reference: unknown, root: unknown): unknown {
  const [start, ...steps] = decodeOnce(stringOf(reference)).split('/');
  if (start !== '#') return undefined;

  return steps
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce(
      (place, step) => (Array.isArray(place) ? listOf(place)[Number(step)] : objectOf(place)[step]),
      root,
    );
}

/** The keyword's value as today's JSON Schema has it, or undefined to leave it out. */
function mendKeyword(keyword: string, value: unknown, root: unknown, depth: number): unknown {
  const inner = (schema: unknown): Schema => mend(schema, root, depth + 1);

  if (HOLD_MAP.has(keyword)) {
    return Object.fromEntries(
      Object.entries(objectOf(value)).map(([name, each]) => [name, inner(each)]),
    );
  }

  if (HOLD_LIST.has(keyword)) {
    return listOf(value).length > 0 ? listOf(value).map(inner) : undefined;
  }
  if (keyword === 'additionalProperties' && typeof value === 'boolean') return value;
  if (HOLD_ONE.has(keyword)) return inner(Array.isArray(value) ? { anyOf: value } : value);
  if (keyword === 'type') {
    return [value].flat().every((type) => TYPES.has(type)) ? value : undefined;
  }
  if (keyword === 'required' || keyword === 'enum') {
    return listOf(value).length > 0 ? value : undefined;
  }
  if (keyword.startsWith('exclusiveM')) return typeof value === 'number' ? value : undefined;
  if (keyword === 'description' || keyword === 'title') {
    return typeof value === 'string' ? value : undefined;
  }
  if (keyword === '$ref') return isObject(targetOf(value, root)) ? value : undefined;

  return DROPPED.has(keyword) ? undefined : value;
}

function mend(schema: unknown, root = schema, depth = 0): Schema {
  if (!isObject(schema) || depth > DEEPEST) return {};

  const mended = Object.fromEntries(
    Object.entries(schema)
      .map(([keyword, value]) => [keyword, mendKeyword(keyword, value, root, depth)] as const)
      .filter(([, value]) => value !== undefined),
  );

  return [mended.type].flat().includes('array') ? { ...mended, items: mended.items ?? {} } : mended;
}

function resolve(schema: unknown, root: Schema): Schema {
  const { $ref, ...own } = objectOf(schema);

  return { ...objectOf(targetOf($ref, root)), ...own };
}

/** Gives each property one flat list of the different schemas that the parts have for it. */
function merge(properties: Map<string, unknown>, parts: Schema[], keyword: string): void {
  const lists = new Map<string, Map<string, unknown>>();

  function add(name: string, schema: unknown): void {
    const list = lists.get(name) ?? new Map<string, unknown>();

    lists.set(name, list.set(JSON.stringify(schema), schema));
  }

  for (const [name, schema] of properties) add(name, schema);

  // Many parts may refer to one definition, which is read once.
  for (const added of new Set(parts.map((part) => objectOf(part.properties)))) {
    for (const [name, schema] of Object.entries(added)) add(name, schema);
  }

  for (const [name, list] of lists) {
    const schemas = [...list.values()];

    properties.set(name, schemas.length === 1 ? schemas[0] : { [keyword]: schemas });
  }
}

/** A plain object schema. Alternatives at the top are merged; the server still checks the call. */
export function toolSchemaOf(inputSchema: unknown): ToolSchema {
  const root = mend(inputSchema);
  const top = resolve(root, root);
  const partsOf = (keyword: string): Schema[] =>
    listOf(top[keyword]).map((part) => resolve(part, root));

  const binding = [top, ...partsOf('allOf')];
  const properties = new Map<string, unknown>();

  merge(properties, binding, 'allOf');
  merge(properties, [...partsOf('anyOf'), ...partsOf('oneOf')], 'anyOf');

  const argumentNames = validNames([...properties.keys()], (name) => name);
  const demanded = new Set(binding.flatMap((part) => listOf(part.required)));
  const required = [...argumentNames].filter(([, own]) => demanded.has(own)).map(([name]) => name);
  const { $defs, definitions, additionalProperties } = top;

  const parameters = {
    type: 'object',
    properties: Object.fromEntries(
      [...argumentNames].map(([name, own]) => [name, properties.get(own)]),
    ),
    ...(required.length > 0 && { required }),
    ...(additionalProperties !== undefined && { additionalProperties }),
    ...($defs !== undefined && { $defs }),
    ...(definitions !== undefined && { definitions }),
  };

  // Merging and renaming can take away what a reference led to.
  return { parameters: mend(parameters), argumentNames };
}
