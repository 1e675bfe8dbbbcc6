// Only `import()` loads this module.
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import type { Json } from '../domain/base/events/values.js';
import { Failure, messageOf } from '../domain/base/failure.js';
import { MIB } from '../domain/base/limits.js';
import { oneLine } from '../domain/base/text/cut.js';
import { objectOf, parseShallowJson, stringOf } from '../domain/base/text/json.js';
import { checkerOf } from '../domain/tools/json-schema.js';
import { CLIENT_LIMITS } from './limits.js';
import { badUsage } from './options.js';
import type { ClientServices } from './services.js';

type Decode = ClientServices['decode'];

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file. Give the path of a file that holds a JSON Schema',
  EISDIR: 'it is a folder',
};

/** The schema of `--output-schema`. */
export interface OutputSchema {
  readonly schema: Json;

  /** The JSON of the value that a turn ended with. Throws unless that has one which fits. */
  valueIn(meta: unknown): string;
}

/** It may be a pipe, whose size shows only as it is read. */
async function readText(path: string, decode: Decode): Promise<string> {
  const { schemaBytes } = CLIENT_LIMITS;
  const bytes = await buffer(createReadStream(path, { end: schemaBytes }));
  if (bytes.length > schemaBytes) throw new Error(`it is larger than ${schemaBytes / MIB} MiB`);

  const { text, isLossy } = decode(bytes);
  if (isLossy || text.includes('\0')) throw new Error('it is not UTF-8. Save it as UTF-8');

  return text.replace(/^\uFEFF+/, '');
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}

/** Of two members with one name, either could be the one that is meant. */
function valueOf(node: Node, text: string): Json {
  const { type, children = [], offset, length } = node;
  if (type === 'array') return children.map((child) => valueOf(child, text));
  if (type !== 'object') return parseShallowJson(text.slice(offset, offset + length)) ?? null;

  const members = new Map<string, Json>();

  for (const { children: [key, value] = [], offset: start } of children) {
    const name = stringOf(key?.value);

    if (members.has(name)) {
      throw new Error(`line ${lineAt(text, start)} gives ${JSON.stringify(name)} a second time`);
    }

    if (value) members.set(name, valueOf(value, text));
  }

  return Object.fromEntries(members);
}

/** Comments and trailing commas are allowed, as in the configuration. */
function parse(text: string): Json {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  const [mistake] = errors;

  if (root && !mistake) return valueOf(root, text);
  if (!mistake || text.trim() === '') throw new Error('it is empty');

  const { error, offset } = mistake;
  const problem = printParseErrorCode(error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  const near = JSON.stringify(oneLine(text.slice(offset, offset + 20), 20));

  throw new Error(`it is not valid JSON: ${problem} in line ${lineAt(text, offset)}, at ${near}`);
}

/** Rejects as bad usage unless every part of the schema can be checked. */
export async function readOutputSchema(path: string, decode: Decode): Promise<OutputSchema> {
  try {
    const schema = parse(await readText(path, decode));
    const check = checkerOf(schema);

    return {
      schema,

      valueIn(meta) {
        const json = stringOf(objectOf(meta)['berth/output']);
        const value = parseShallowJson(json);
        if (value !== undefined && check(value).length === 0) return json;

        throw new Failure('no_output', 'The turn ended without a value that fits the schema.');
      },
    };
  } catch (error) {
    throw badUsage(`Cannot use --output-schema ${path}: ${causeOf(error)}.`);
  }
}

function causeOf(error: unknown): string {
  if (error instanceof RangeError) return 'it is nested too deeply';

  const known = CAUSES[stringOf(objectOf(error).code)];

  return known ?? messageOf(error).replace(/^The output schema cannot be used: |\.$/g, '');
}
