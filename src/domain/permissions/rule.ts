import { distance } from 'fastest-levenshtein';
import { Failure } from '../base/failure.js';
import { nearestName } from '../base/text/nearest-name.js';
import { isAbsolute } from '../workspace/paths.js';

type RulePattern =
  | { readonly type: 'path'; readonly glob: string }
  | { readonly type: 'command'; readonly words: readonly string[] }
  /** A command's text, with `*` for anything. It only denies or asks. */
  | { readonly type: 'line'; readonly text: string }
  /** A skill's or a subagent's. */
  | { readonly type: 'name'; readonly name: string }
  | { readonly type: 'host'; readonly host: string; readonly port?: string };

export interface Rule {
  /** As it was written. */
  readonly text: string;
  /** A tool's name, or the start of some followed by `*`. */
  readonly tool: string;
  /** Without one, the rule is about every use of the tool. */
  readonly pattern?: RulePattern;
}

type Reject = (mistake: string) => never;

const SHAPE = /^([\w.-]+\*?)\s*(?:\((.*)\))?$/s;
const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;
const HOST = /^(\*\.)?([^\s/:@*?#[\]\\]+|\[[\da-f:.]+\])(?::(\d+))?$/i;

const LONGEST_GLOB = 4096;

function pathPattern(glob: string, reject: Reject): RulePattern {
  const count = (character: string): number => glob.split(character).length;

  if (glob.length > LONGEST_GLOB) reject(`a glob has at most ${LONGEST_GLOB} characters`);
  if (glob.startsWith('!')) reject('a glob cannot be negated');
  if (count('[') !== count(']') || count('{') !== count('}')) reject('a bracket is not closed');

  return { type: 'path', glob };
}

function commandPattern(given: string, reject: Reject): RulePattern {
  const [, line] = /^line:\s+(.+)$/s.exec(given) ?? [];
  if (line !== undefined) return { type: 'line', text: line };

  // Further arguments are always covered, so a star that says so adds nothing.
  const text = given.replace(/(?:^|[\s:])\*$/, '');
  const unquoted = text.replace(QUOTED, '');

  if (/["']/.test(unquoted)) reject('a quote is not closed');
  if (/[|&;<>`()\n]/.test(unquoted)) reject('it must be the leading words of a single command');
  if (/\w\*/.test(unquoted)) reject('a command is matched by whole words, without wildcards');

  const words = (text.match(WORD) ?? []).map((word) => word.replace(QUOTED, '$1$2'));

  return { type: 'command', words };
}

/** A host as URLs spell it: in lower case, in ASCII and without a final dot. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/\.$/, '');
}

/** The port is left out if it is the scheme's own. */
export function hostAndPortOf(url: URL): string {
  return hostOf(url) + (url.port && `:${url.port}`);
}

function hostPattern(text: string, reject: Reject): RulePattern {
  if (text === '*') return { type: 'host', host: text };

  const [, wildcard = '', name, port] = HOST.exec(text) ?? [];

  if (name === undefined || !URL.canParse(`http://${name}`)) {
    return reject('it must name a host, such as example.com or *.example.com, not a URL');
  }

  return { type: 'host', host: wildcard + hostOf(new URL(`http://${name}`)), port };
}

function namePattern(name: string, reject: Reject): RulePattern {
  if (/[\s*,]/.test(name)) reject('it must be one name, without wildcards');

  return { type: 'name', name: name.toLowerCase() };
}

const PATTERNS = new Map([
  ['read_file', pathPattern],
  ['edit_file', pathPattern],
  ['write_file', pathPattern],
  ['search', pathPattern],
  ['find_files', pathPattern],
  ['run_command', commandPattern],
  ['fetch_url', hostPattern],
  ['delegate', namePattern],
  ['use_skill', namePattern],
]);

/** As MCP tools are named: without odd characters. A server alone stands for all of its tools. */
export function mcpNameOf(name: string): string | undefined {
  if (!/^mcp__[^*]*\*?$/.test(name)) return undefined;

  const valid = name.replace(/\.\*$/, '*').replace(/[^\w*-]/g, '_');
  const isServer = !valid.endsWith('*') && valid.split('__').length === 2;

  return isServer ? `${valid}__*` : valid;
}

/** Reads `tool` or `tool(pattern)`. Throws `configuration`, naming the mistake. */
export function parseRule(text: string): Rule {
  const reject: Reject = (mistake) => {
    throw new Failure(
      'configuration',
      `The permission rule ${JSON.stringify(text)} cannot be used: ${mistake}.`,
    );
  };

  const [, tool, inner] = SHAPE.exec(text.trim()) ?? [];
  if (tool === undefined) {
    reject('write it as tool or tool(pattern), such as run_command(npm test)');
  }
  if (inner === undefined) return { text, tool: mcpNameOf(tool) ?? tool };

  const parse = PATTERNS.get(tool);

  if (!parse) {
    const tools = [...PATTERNS.keys()];
    const meant = toolMeantBy(tool, tools);
    const hint = meant ? `. The nearest name is "${meant}"` : '';

    reject(`only ${tools.join(', ')} take a pattern${hint}`);
  }

  if (inner.trim() === '') reject('its pattern is empty. Leave out the brackets to mean every use');

  const pattern = parse(inner.trim(), reject);
  const meansAll = pattern.type === 'command' && pattern.words.length === 0;

  return meansAll ? { text, tool } : { text, tool, pattern };
}

/** Whether a deny rule with this glob is tied to no folder. */
export function matchesAtAnyDepth(glob: string): boolean {
  return glob.startsWith('**/') || !/\/.|^(~|\.\.?)?\/?$/s.test(glob);
}

/** The rule that denies, for a session some levels below a folder, what this one does there. */
export function denyRuleFromBelow(text: string, levels: number): string {
  const { tool, pattern } = parseRule(text);
  if (levels === 0 || pattern?.type !== 'path') return text;

  const { glob } = pattern;
  const isRelative = !isAbsolute(glob) && !/^~([/\\]|$)/.test(glob);
  const isAnchored = !matchesAtAnyDepth(glob.replaceAll('\\', '/'));

  return isRelative && isAnchored ? `${tool}(${'../'.repeat(levels)}${glob})` : text;
}

export function namesTool({ tool }: Pick<Rule, 'tool'>, toolName: string): boolean {
  return tool.endsWith('*') ? toolName.startsWith(tool.slice(0, -1)) : tool === toolName;
}

/** An MCP tool's name that was too long for providers: what is kept of it, and then a digest. */
const SHORTENED = /^(mcp__.{52})_\w{6}$/;

/** For rules that restrict. They also hold if they go on with what was cut off the tool's name. */
export function restrictsTool(rule: Pick<Rule, 'tool'>, toolName: string): boolean {
  const kept = SHORTENED.exec(toolName)?.[1];
  const wasCut = kept !== undefined && rule.tool.startsWith(kept) && !SHORTENED.test(rule.tool);

  return wasCut || namesTool(rule, toolName);
}

/** Swapping two letters counts as two. */
const MOST_SLIPS = 2;

/**
 * The one of `tools` that a rule's name was meant to be, if it is only nearly one. Any other name
 * may be that of an MCP server's tool or an embedder's.
 */
export function toolMeantBy(name: string, tools: readonly string[]): string | undefined {
  if (name.endsWith('*') || tools.includes(name)) return undefined;

  const typed = name.toLowerCase();
  const nearest = nearestName(typed, tools);
  if (distance(typed, nearest) <= MOST_SLIPS) return nearest;

  // Other agents call their tools `Read` and `Edit`.
  return tools.find((tool) => tool.startsWith(`${typed}_`));
}
