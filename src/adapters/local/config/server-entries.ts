// MCP servers as their makers' pages give them, which is in the spelling of one agent or another.
import * as z from 'zod';
import { nearestName } from '../../../domain/base/text/nearest-name.js';
import { isObject, type JsonObject, objectOf } from '../../../domain/base/text/json.js';
import type { McpServer, ServerSource } from '../../../ports/configuration.js';
import { httpUrl } from './base-url.js';
import { type KeyPath, type Locate, type Mistake, MOST_WARNINGS } from './json-document.js';
import { McpEntry, mistakeIn, validate } from './schema.js';

type Entry = z.infer<typeof McpEntry>;

/** Each field's names, Berth's own first. A dot leads into an object. */
const SPELLINGS: Readonly<Record<Exclude<keyof Entry, 'disabled'>, readonly string[]>> = {
  type: ['type', 'transport.type', 'transport', 'transportType'],
  command: ['command.path', 'command', 'cmd', 'transport.command'],
  args: ['args', 'command.args', 'transport.args'],
  env: ['env', 'environment', 'envs', 'command.env', 'transport.env'],
  cwd: ['cwd', 'workingDirectory', 'working_directory'],
  url: ['httpUrl', 'url', 'serverUrl', 'serverURL', 'baseUrl', 'uri', 'transport.url'],
  headers: [
    'headers',
    'http_headers',
    'requestInit.headers',
    'requestOptions.headers',
    'transport.headers',
  ],
  oauth: ['oauth'],
};

/** By their letters alone, in lower case. */
const TYPES: Readonly<Record<string, McpServer['transport']>> = {
  local: 'stdio',
  stdio: 'stdio',
  http: 'http',
  httpstream: 'http',
  remote: 'http',
  streamable: 'http',
  streamablehttp: 'http',
  url: 'http',
  sse: 'sse',
};

/** The value with which each of these keys turns a server off. */
const SWITCHES = { disabled: true, enabled: false, isActive: false };

/** They mean something to another agent only. Those that approve calls there grant nothing here. */
const PASSED_OVER = [
  ...['alwaysAllow', 'autoApprove', 'trust'],
  ...['timeout', 'startup_timeout_sec', 'tool_timeout_sec', 'initTimeout', 'watchPaths'],
  'start_on_launch',
  ...['name', 'description', 'icon', 'source', 'settings', 'gallery', 'version', 'dev', 'note'],
];

const KNOWN = [
  ...Object.values(SPELLINGS).flatMap((names) => names.map((name) => name.replace(/\..*/, ''))),
  ...Object.keys(SWITCHES),
  ...PASSED_OVER,
];

const ENABLED_TOOLS = /^(?:(?:enabled|included?|allowed)_?)?tools$/i;
const DISABLED_TOOLS = /^(?:disabled|excluded?|disallowed|blocked)_?tools$/i;

const ToolNames = z.array(z.string());

const WORD = /(?:"[^"]*"|'[^']*'|\$\{[^{}]*\}|\S)+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;
const NEEDS_SHELL = /^(?:[|&;]+|\d?[<>].*|.*;)$/;

class BadEntry extends Error implements Mistake {
  constructor(
    readonly path: KeyPath,
    readonly problem: string,
  ) {
    super(problem);
  }
}

/** A blank in a path may be part of it, so that is split only before what cannot continue it. */
function wordsOf(command: string, path: KeyPath): string[] {
  const words = [...(command.match(WORD) ?? [])];
  const [first = '', second = ''] = words;
  const isLine = /^["']|^[^\\/]*$/.test(first) || /^[-/~$"']|^\.\//.test(second);
  if (!isLine) return [command.trim()];

  if (/^\w+=/.test(first) || words.some((word) => NEEDS_SHELL.test(word))) {
    throw new BadEntry(path, 'is a line for a shell. Give "sh", and "-c" and the line as "args"');
  }

  return words.map((word) => word.replace(QUOTED, '$1$2'));
}

function textsOf(values: Entry['env'] = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value === null ? [] : [[name, String(value)]],
    ),
  );
}

function oauthOf(oauth: Entry['oauth']): Pick<Extract<McpServer, { url: string }>, 'oauth'> {
  if (typeof oauth !== 'object') return {};

  const { clientId, clientSecret, callbackPort, scope, scopes = scope } = oauth;
  const list = typeof scopes === 'string' ? (scopes.match(/\S+/g) ?? []) : scopes;

  return { oauth: { clientId, clientSecret, callbackPort, scopes: list } };
}

/** The names in all of the entry's lists of one kind. Undefined if it has none. */
function toolsUnder(keys: RegExp, written: JsonObject): string[] | undefined {
  const lists = Object.entries(written).flatMap(([key, value]) => {
    if (!keys.test(key) || value === null) return [];

    const names = typeof value === 'string' ? value.split(',') : ToolNames.safeParse(value).data;
    if (names) return [names.map((name) => name.trim())];

    // A catalogue's entry describes its tools under this key.
    if (key === 'tools' && Array.isArray(value) && value.every(isObject)) return [];

    throw new BadEntry([key], "must be a list of tools' names");
  });

  return lists.length > 0 ? lists.flat() : undefined;
}

/** The entry under Berth's names, and where each of those was written. */
function respell(written: JsonObject): { entry: Entry; pathOf: (field: PropertyKey) => KeyPath } {
  const valueAt = (path: readonly string[]): unknown =>
    path.reduce<unknown>((holder, key) => objectOf(holder)[key], written) ?? undefined;

  const found = Object.entries(SPELLINGS).flatMap(([field, names]) => {
    const path = names
      .map((name) => name.split('.'))
      .find((each) => {
        const value = valueAt(each);

        // An object of this name holds other fields, and need not hold a type.
        return (
          value !== undefined && value !== '' && !(each.join() === 'transport' && isObject(value))
        );
      });

    return path ? [[field, path] as const] : [];
  });

  const pathOf = (field: PropertyKey): KeyPath => found.find(([name]) => name === field)?.[1] ?? [];
  const { data, error } = validate(
    McpEntry,
    Object.fromEntries(found.map(([field, path]) => [field, valueAt(path)])),
  );
  if (data) return { entry: data, pathOf };

  const { path, problem } = mistakeIn(error);
  const [field = '', ...below] = path;

  throw new BadEntry([...pathOf(field), ...below], problem);
}

function serverOf(name: string, written: unknown): McpServer {
  if (!isObject(written)) throw new BadEntry([], 'must be an object in { }');

  const { entry, pathOf } = respell(written);
  const { command, url, type = url === undefined ? 'stdio' : 'http' } = entry;
  const letters = type.toLowerCase().replace(/[^a-z]/g, '');
  const transport = Object.hasOwn(TYPES, letters) ? TYPES[letters] : undefined;

  const common = {
    name,
    enabledTools: toolsUnder(ENABLED_TOOLS, written),
    disabledTools: toolsUnder(DISABLED_TOOLS, written),
  };

  if ((command === undefined) === (url === undefined)) {
    throw new BadEntry([], 'must have either "command" or "url"');
  }

  if (transport === 'stdio' && command !== undefined) {
    const [program, ...leading] =
      typeof command === 'string' ? wordsOf(command, pathOf('command')) : command.map(String);
    if (!program) throw new BadEntry(pathOf('command'), 'must name a program');

    const args = [...leading, ...(entry.args ?? []).map(String)];

    return {
      ...common,
      transport,
      command: program,
      args,
      env: textsOf(entry.env),
      cwd: entry.cwd,
    };
  }

  if (transport === undefined || transport === 'stdio' || url === undefined) {
    throw new BadEntry(
      pathOf('type'),
      'must be "stdio" with a command, and "http" or "sse" with a url',
    );
  }

  const address = httpUrl(url) ?? (/\$\{|\{env:/.test(url) ? url.trim() : undefined);
  if (!address) throw new BadEntry(pathOf('url'), 'must be an http:// or https:// address');

  return {
    ...common,
    transport,
    url: address,
    headers: textsOf(entry.headers),
    ...oauthOf(entry.oauth),
  };
}

function isOff(written: unknown): boolean {
  return Object.entries(SWITCHES).some(([key, off]) =>
    [off, String(off)].some((form) => objectOf(written)[key] === form),
  );
}

/** What to say of a key that has no effect, if its user would expect one. */
function remarkOn(key: string): string | undefined {
  if (KNOWN.includes(key) || /^(?:[_$#]|\/\/)/.test(key)) return undefined;
  if (ENABLED_TOOLS.test(key) || DISABLED_TOOLS.test(key)) return undefined;

  return key === 'envFile'
    ? 'is ignored. Export its variables in your shell, or give them in "env".'
    : `is unknown, and is ignored. The nearest name is "${nearestName(key, KNOWN)}".`;
}

interface ServerEntries {
  /** Those that are on, with their variables as written. A bad entry has its `problem`. */
  readonly servers: readonly McpServer[];
  readonly warnings: readonly string[];
}

/**
 * Reads a map of servers entry by entry, and never throws. `locate` begins a message about what
 * is at a path below the map.
 */
export function readServers(
  map: unknown,
  owner: ServerSource['owner'],
  locate: Locate,
): ServerEntries {
  if (map !== undefined && !isObject(map)) {
    return { servers: [], warnings: [`${locate([])} must be an object in { }, and is ignored.`] };
  }

  const entries = Object.entries(map ?? {}).filter(([, written]) => !isOff(written));

  const servers = entries.map(([name, written]): McpServer => {
    const source = { owner, place: locate([name]), written };

    try {
      return { ...serverOf(name, written), source };
    } catch (error) {
      if (!(error instanceof BadEntry)) throw error;

      const problem = `${locate([name, ...error.path])} ${error.problem}.`;

      return { name, transport: 'stdio', command: '', args: [], env: {}, source, problem };
    }
  });

  const remarks = entries.flatMap(([name, written]) =>
    Object.keys(objectOf(written)).flatMap((key) => {
      const remark = remarkOn(key);

      return remark ? [{ path: [name, key], remark }] : [];
    }),
  );

  return {
    servers,
    warnings: remarks
      .slice(0, MOST_WARNINGS)
      .map(({ path, remark }) => `${locate(path)} ${remark}`),
  };
}
