// Turns a zod schema into plain code that says whether parsed JSON fits it.
import { toJSONSchema } from 'zod';

/** A recursive value may be no deeper, so that it can always be written out again. */
const DEEPEST = 1000;

const KEYWORDS = new Set([
  'additionalProperties',
  'anyOf',
  'const',
  'enum',
  'items',
  'oneOf',
  'properties',
  'propertyNames',
  'required',
  'type',
  '$ref',
]);

const TYPES = {
  string: (value) => `typeof ${value} === 'string'`,
  boolean: (value) => `typeof ${value} === 'boolean'`,
  number: (value) => `Number.isFinite(${value})`,
  null: (value) => `${value} === null`,
  array: (value) => `Array.isArray(${value})`,
  object: (value) => `isObject(${value})`,
};

const literal = JSON.stringify;
const nameOf = (reference) => (reference === '#' ? 'root' : reference.slice('#/$defs/'.length));
const all = (checks) => `(${checks.join(' && ') || 'true'})`;
const any = (checks) => `(${checks.join(' || ')})`;

class Compiler {
  functions = [];
  namesByBody = new Map();

  /** An expression that is true if `value`, itself an expression, fits. */
  check(schema, value) {
    // A rule that was passed over would let bad data in.
    const unknown = Object.keys(schema).find((keyword) => !KEYWORDS.has(keyword));
    if (unknown) throw new Error(`The schema compiler does not know the keyword "${unknown}".`);

    if (schema.$ref) return `(depth < ${DEEPEST} && ${nameOf(schema.$ref)}(${value}, depth + 1))`;
    if (schema.anyOf) return any(schema.anyOf.map((option) => this.check(option, value)));
    if (schema.oneOf) return `${this.tagged(schema.oneOf)}(${value}, depth)`;
    if (schema.enum) return any(schema.enum.map((option) => `${value} === ${literal(option)}`));
    if ('const' in schema) return `${value} === ${literal(schema.const)}`;

    const type = any([schema.type].flat().map((name) => TYPES[name](value)));

    return all([type, ...this.members(schema, value)]);
  }

  members({ properties = {}, required = [], items, propertyNames, additionalProperties }, value) {
    const checks = Object.entries(properties).map(([name, schema]) => {
      const member = `${value}[${literal(name)}]`;
      const check = this.check(schema, member);

      return required.includes(name) ? check : any([`${member} === undefined`, check]);
    });

    const each = (list, schema) => `${list}.every((item) => ${this.check(schema, 'item')})`;

    if (items) checks.push(each(value, items));
    if (propertyNames) checks.push(each(`Object.keys(${value})`, propertyNames));
    if (additionalProperties !== undefined) {
      if (!propertyNames) throw new Error('The schema compiler knows no strict or loose objects.');
      checks.push(each(`Object.values(${value})`, additionalProperties));
    }

    return checks;
  }

  /** A discriminated union. Each option is a function, which V8 compiles only if it is used. */
  tagged(options) {
    const tagOf = (option, name) => option.properties[name]?.const;
    const tag = Object.keys(options[0].properties).find((name) =>
      options.every((option) => tagOf(option, name) !== undefined),
    );
    if (!tag)
      throw new Error('The schema compiler needs one literal tag in each option of a union.');

    const cases = options.map((option) => {
      const check = this.shared(`return ${this.check(option, 'value')};`);

      return `case ${literal(tagOf(option, tag))}: return ${check}(value, depth);`;
    });

    return this.shared(`switch (value?.[${literal(tag)}]) { ${cases.join('\n')} } return false;`);
  }

  /** A schema that is used in several places is compiled once. */
  shared(body) {
    const name = this.namesByBody.get(body) ?? this.define(body, `check${this.functions.length}`);
    this.namesByBody.set(body, name);

    return name;
  }

  define(body, name) {
    this.functions.push(`function ${name}(value, depth) { ${body} }`);

    return name;
  }
}

/** JSON Schema says nothing of a refinement, so its absence is checked on zod's own form. */
function refuseChecks({ zodSchema }) {
  if (zodSchema._zod.def.checks?.length)
    throw new Error('The schema compiler knows no refinements.');
}

/** The source of a module that exports the check under `name`. */
export function compileSchema(schema, name) {
  const { $defs = {}, ...root } = toJSONSchema(schema, { io: 'input', override: refuseChecks });
  const compiler = new Compiler();

  delete root.$schema;

  for (const [id, definition] of Object.entries({ ...$defs, root })) {
    compiler.define(`return ${compiler.check(definition, 'value')};`, id);
  }

  return [
    `const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);`,
    ...compiler.functions,
    `export const ${name} = (value) => root(value, 0);`,
  ].join('\n');
}
