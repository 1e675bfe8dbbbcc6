// Loaded only when there is a file to parse.
import {
  getLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import * as z from 'zod';
import { BUILT_IN_TOOL_NAMES } from '../../../domain/agent/built-in-tools.js';
import { Failure } from '../../../domain/base/failure.js';
import { oneLine } from '../../../domain/base/text/cut.js';
import { nearestName } from '../../../domain/base/text/nearest-name.js';
import { denyRuleFromBelow, parseRule, toolMeantBy } from '../../../domain/permissions/rule.js';
import { presetOf } from '../../../domain/setup/presets.js';
import { notUtf8 } from '../../../domain/workspace/file-failures.js';
import { REPLACEMENT_CHARACTER } from '../../../domain/workspace/line-endings.js';
import type { McpServer } from '../../../ports/configuration.js';
import { readHooks } from './hook-entries.js';
import { problemOf, ProjectFile, type ProjectRules, UserFile } from './schema.js';
import { readServers } from './server-entries.js';

type KeyPath = readonly PropertyKey[];

const SYNTAX: Readonly<Record<string, string>> = {
  InvalidSymbol: 'this is not JSON. Put names and text in straight double quotes',
  InvalidNumberFormat: 'this is not a number',
  PropertyNameExpected: 'a name in double quotes is missing',
  ValueExpected: 'a value is missing',
  ColonExpected: 'a colon is missing',
  CommaExpected: 'a comma is missing before this',
  CloseBraceExpected: 'a closing } is missing',
  CloseBracketExpected: 'a closing ] is missing',
  EndOfFileExpected: 'the file goes on after its closing }',
  UnexpectedEndOfComment: 'a comment is never closed',
  UnexpectedEndOfString: 'a closing quote is missing',
  InvalidEscapeCharacter: 'a backslash in text must be doubled',
  InvalidUnicode: 'a backslash in text must be doubled',
};

/** Text and comments, or else a blank that JSON does not know, as copying from the web leaves. */
const ODD_BLANK =
  /("[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$))|[^\S \t\r\n]|\u200b/g;

function nameOf(path: KeyPath): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));

  return oneLine(parts.join('').replace(/^\./, ''), 200);
}

/** The name and the value of each of an object's properties, as written. */
function propertiesOf(node: Node | undefined): readonly (readonly [string, Node])[] {
  if (node?.type !== 'object') return [];

  return (node.children ?? []).flatMap(({ children: [name, value] = [] }) =>
    name && value ? [[String(name.value), value] as const] : [],
  );
}

/** JSON with comments and trailing commas, which knows the line of each key. */
export class JsonDocument {
  readonly text: string;
  /** Undefined if there are only blanks and comments. */
  readonly root: Node | undefined;

  /** Throws at the first mistake in the syntax. */
  constructor(
    readonly file: string,
    text: string,
  ) {
    const errors: ParseError[] = [];
    this.text = text.replace(ODD_BLANK, (_match, kept?: string) => kept ?? ' ');

    try {
      this.root = parseTree(this.text, errors, {
        allowTrailingComma: true,
        allowEmptyContent: true,
      });
    } catch (error) {
      throw new Failure('configuration', `${file} is nested too deeply.`, { cause: error });
    }

    if (errors[0]) throw this.syntaxMistake(errors[0]);
  }

  /** "file, line N: key", to begin a message. A missing key takes the line of what holds it. */
  locate(path: KeyPath): string {
    let node = this.root;

    for (const key of path) {
      const child =
        typeof key === 'number'
          ? node?.children?.[key]
          : propertiesOf(node).findLast(([name]) => name === key)?.[1];

      if (!child) break;
      node = child;
    }

    const start = node?.parent?.type === 'property' ? node.parent : node;

    return `${this.lineAt(start?.offset ?? 0)}: ${path.length > 0 ? `"${nameOf(path)}"` : 'the file'}`;
  }

  /** `problem` completes a sentence that starts with the key. */
  mistake(path: KeyPath, problem: string): Failure {
    return new Failure('configuration', `${this.locate(path)} ${problem.replace(/\.$/, '')}.`);
  }

  private syntaxMistake({ error, offset }: ParseError): Failure {
    const problem = SYNTAX[printParseErrorCode(error)] ?? 'this is not JSON';
    const key = nameOf(getLocation(this.text, offset).path.filter((part) => part !== ''));
    const near = key === '' ? '' : `, near "${key}"`;

    return new Failure('configuration', `${this.lineAt(offset)}${near}: ${problem}.`);
  }

  private lineAt(offset: number): string {
    return `${this.file}, line ${this.text.slice(0, offset).split(/\r\n?|\n/).length}`;
  }
}

const MOST_WARNINGS = 20;

export interface ParsedFile<Value> {
  readonly value: Value;
  readonly warnings: readonly string[];
  readonly document: JsonDocument;
}

type StrayKey =
  | { readonly kind: 'unknown'; readonly path: KeyPath; readonly known: readonly string[] }
  | { readonly kind: 'repeated'; readonly path: KeyPath };

/** The keys that validation passes over in silence: unknown ones, and those given twice. */
function* strayKeys(
  schema: unknown,
  node: Node | undefined,
  parents: KeyPath = [],
): Generator<StrayKey> {
  const inner: unknown = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
  const fields = new Map<string, unknown>(
    inner instanceof z.ZodObject ? Object.entries(inner.shape) : [],
  );
  const seen = new Set<string>();

  for (const [name, value] of propertiesOf(node)) {
    const path = [...parents, name];
    const field = inner instanceof z.ZodRecord ? inner.valueType : fields.get(name);

    if (seen.has(name)) yield { kind: 'repeated', path };
    seen.add(name);

    if (inner instanceof z.ZodUnknown) yield* strayKeys(inner, value, path);
    else if (field === undefined) yield { kind: 'unknown', path, known: [...fields.keys()] };
    else yield* strayKeys(field, value, path);
  }
}

/** A rule about a tool that does not exist would silently do nothing. */
function misspeltRules(document: JsonDocument, rules: UserFile['permissions'] = {}): string[] {
  const misspelt = Object.entries(rules).flatMap(([effect, texts]) =>
    texts.flatMap((text, index) => {
      const meant = toolMeantBy(parseRule(text).tool, BUILT_IN_TOOL_NAMES);

      return meant ? [{ path: ['permissions', effect, index], meant }] : [];
    }),
  );

  return misspelt
    .slice(0, MOST_WARNINGS)
    .map(
      ({ path, meant }) =>
        `${document.locate(path)} names no built-in tool. The nearest name is "${meant}".`,
    );
}

function parse<Value extends Pick<UserFile, 'permissions'>>(
  document: JsonDocument,
  schema: z.ZodType<Value>,
  unknownKey: (name: string, known: readonly string[]) => string,
): ParsedFile<Value> {
  const result = schema.safeParse(document.root ? getNodeValue(document.root) : {});

  if (!result.success) {
    const [issue] = result.error.issues;
    throw document.mistake(issue?.path ?? [], issue ? problemOf(issue) : 'is not valid');
  }

  const remark = (stray: StrayKey): string =>
    stray.kind === 'repeated'
      ? 'is given more than once. Only the last counts.'
      : unknownKey(String(stray.path.at(-1)), stray.known);

  const warnings = [...strayKeys(schema, document.root)]
    .slice(0, MOST_WARNINGS)
    .map((stray) => `${document.locate(stray.path)} ${remark(stray)}`);

  warnings.push(...misspeltRules(document, result.data.permissions));
  if (document.text.includes(REPLACEMENT_CHARACTER)) warnings.push(notUtf8(document.file));

  return { value: result.data, warnings, document };
}

export type UserSettings = Omit<UserFile, 'mcpServers'> & {
  readonly mcpServers?: readonly McpServer[];
};

export function parseUserFile(file: string, text: string): ParsedFile<UserSettings> {
  const parsed = parse(
    new JsonDocument(file, text),
    // A mistake in the entry of a server or a hook costs only that.
    UserFile.extend({ mcpServers: z.unknown().optional(), hooks: z.unknown().optional() }),
    (name, known) =>
      `is unknown, and is ignored. The nearest name is "${nearestName(name, known)}".`,
  );

  for (const [id, { baseUrl }] of Object.entries(parsed.value.providers ?? {})) {
    if (baseUrl === undefined && !presetOf(id)) {
      throw parsed.document.mistake(['providers', id], 'is no preset, so it needs a "baseUrl"');
    }
  }

  const { document, value } = parsed;
  const { servers, warnings } = readServers(value.mcpServers, 'user', (path) =>
    document.locate(['mcpServers', ...path]),
  );

  const hooks = readHooks(value.hooks, (path) => document.locate(['hooks', ...path]));

  // Like a deny rule, a guard is relied on.
  if (hooks.brokenGuard !== undefined) throw new Failure('configuration', hooks.brokenGuard);

  return {
    document,
    value: { ...value, mcpServers: servers, hooks: hooks.hooks },
    warnings: [...parsed.warnings, ...warnings, ...hooks.warnings],
  };
}

/** `levelsUp` is how far above the session's folder the file's project is. */
export function parseProjectFile(
  file: string,
  text: string,
  levelsUp: number,
): ParsedFile<ProjectRules> {
  const parsed = parse(
    new JsonDocument(file, text),
    ProjectFile,
    () => 'is ignored: a project can set only "permissions.deny", "permissions.ask" and "hooks".',
  );

  const { ask = [], deny = [] } = parsed.value.permissions ?? {};
  const fromBelow = (rule: string): string => denyRuleFromBelow(rule, levelsUp);

  return { ...parsed, value: { ask: ask.map(fromBelow), deny: deny.map(fromBelow) } };
}

/** Mistakes in the other settings are passed over. */
export function parseStoreAddress(file: string, text: string): string | undefined {
  const schema = UserFile.pick({ store: true });
  const document = new JsonDocument(file, text);
  const { data, error } = schema.safeParse(document.root ? getNodeValue(document.root) : {});
  const issue = error?.issues[0];
  if (issue) throw document.mistake(issue.path, problemOf(issue));

  return data?.store?.trim() || undefined;
}
