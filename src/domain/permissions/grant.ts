import type { Grant, Scope } from '../../ports/grant-store.js';
import { oneLine } from '../base/text/cut.js';
import { displayPath } from '../workspace/paths.js';

export type CommandScope = Extract<Scope, { type: 'command' }>;

const LINE_CHARACTERS = 80;
const PATH_LIMITS = '(no secret or outside paths)';

function subjectOf(scope: Scope): unknown {
  switch (scope.type) {
    case 'command':
      return scope.pattern ? [scope.words, scope.pattern] : scope.words;
    case 'line':
      return scope.line;
    case 'read':
    case 'edit':
      return scope.path;
    case 'host':
      return scope.host;
    case 'tool':
      return scope.name;
  }
}

/** Equal for equal grants, and only for those. */
export function keyOf({ effect, scope }: Grant): string {
  return JSON.stringify([effect, scope.type, subjectOf(scope)]);
}

function describeCommand(
  effect: Grant['effect'],
  { words, pattern }: CommandScope,
  quote: (text: string) => string,
): string {
  const parts = (pattern ?? words).map((part) => (/^\S+$/.test(part) ? part : `'${part}'`));
  const command = quote(oneLine(parts.join(' '), LINE_CHARACTERS));

  if (effect === 'deny') return `${command} with any arguments`;
  if (!pattern) return `${command} with paths, numbers or quoted messages ${PATH_LIMITS}`;
  if (pattern.some((part) => /<paths?>$/.test(part))) return `${command} ${PATH_LIMITS}`;

  return `${command} with no further arguments`;
}

/** The scope in words that follow "allow" or "reject". `quote` sets off names and commands. */
export function describeScope(
  { effect, scope }: Grant,
  project: string,
  quote: (text: string) => string,
): string {
  switch (scope.type) {
    case 'command':
      return describeCommand(effect, scope, quote);
    case 'line':
      return `exactly ${quote(oneLine(scope.line, LINE_CHARACTERS))}`;
    case 'read':
      return `reading ${quote(scope.path)}`;
    case 'edit':
      return `edits to ${quote(displayPath(project, scope.path))}`;
    case 'host':
      return `fetches from ${quote(scope.host)}`;
    case 'tool': {
      const [name = '', projectEntry] = scope.name.split('@');

      return `the tool ${quote(name)}${projectEntry ? ' from .mcp.json' : ''}`;
    }
  }
}
