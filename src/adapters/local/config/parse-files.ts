// Loaded only when there is a file to parse.
import type { Node } from 'jsonc-parser';
import * as z from 'zod';
import { Failure } from '../../../domain/base/failure.js';
import { nearestName } from '../../../domain/base/text/nearest-name.js';
import { denyRuleFromBelow, parseRule } from '../../../domain/permissions/rule.js';
import { presetOf } from '../../../domain/setup/presets.js';
import type { McpServer } from '../../../ports/configuration.js';
import { builtInMeantBy, readHooks } from './hook-entries.js';
import { JsonDocument, type KeyPath, MOST_WARNINGS, propertiesOf } from './json-document.js';
import { mistakeIn, ProjectFile, type ProjectRules, UserFile, validate } from './schema.js';
import { readServers } from './server-entries.js';

/** No setting lies deeper, and each level makes a key costlier to name. */
const DEEPEST_KEY = 8;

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
  if (parents.length >= DEEPEST_KEY) return;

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
      const meant = builtInMeantBy(parseRule(text).tool);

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

function valueOf<Value>(document: JsonDocument, schema: z.ZodType<Value>): Value {
  const result = validate(schema, document.value);
  if (!result.success) throw document.failure(mistakeIn(result.error));

  return result.data;
}

function parse<Value extends Pick<UserFile, 'permissions'>>(
  document: JsonDocument,
  schema: z.ZodType<Value>,
  unknownKey: (name: string, known: readonly string[]) => string,
): ParsedFile<Value> {
  const value = valueOf(document, schema);

  const remark = (stray: StrayKey): string =>
    stray.kind === 'repeated'
      ? 'is given more than once. Only the last counts.'
      : unknownKey(String(stray.path.at(-1)), stray.known);

  const warnings = [...strayKeys(schema, document.root)]
    .slice(0, MOST_WARNINGS)
    .map((stray) => `${document.locate(stray.path)} ${remark(stray)}`);

  warnings.push(...misspeltRules(document, value.permissions), ...document.encodingWarnings);

  return { value, warnings, document };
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
      throw parsed.document.failure({
        path: ['providers', id],
        problem: 'is no preset, so it needs a "baseUrl"',
      });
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
  const { store } = valueOf(new JsonDocument(file, text), UserFile.pick({ store: true }));

  return store?.trim() || undefined;
}
