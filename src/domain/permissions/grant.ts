import { oneLine } from '../text/cut.js';
import { displayPath } from '../workspace/paths.js';

/** What an "always" answer covers. Paths are real paths. */
export type Scope =
  /** Commands that start with these words. */
  | { readonly type: 'command'; readonly words: readonly string[] }
  | { readonly type: 'line'; readonly line: string }
  /** A file, or a folder with all that is in it. */
  | { readonly type: 'read'; readonly path: string }
  | { readonly type: 'edit'; readonly path: string }
  | { readonly type: 'host'; readonly host: string }
  | { readonly type: 'tool'; readonly name: string };

export interface Grant {
  readonly effect: 'allow' | 'deny';
  readonly scope: Scope;
}

const LINE_CHARACTERS = 80;

function subjectOf(scope: Scope): string | readonly string[] {
  switch (scope.type) {
    case 'command':
      return scope.words;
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

/** The scope in words that follow "allow" or "reject". `quote` sets off names and commands. */
export function describeScope(
  scope: Scope,
  project: string,
  quote: (text: string) => string,
): string {
  switch (scope.type) {
    case 'command':
      return `${quote(scope.words.join(' '))} with any arguments`;
    case 'line':
      return `exactly ${quote(oneLine(scope.line, LINE_CHARACTERS))}`;
    case 'read':
      return `reading ${quote(scope.path)}`;
    case 'edit':
      return `edits to ${quote(displayPath(project, scope.path))}`;
    case 'host':
      return `fetches from ${quote(scope.host)}`;
    case 'tool':
      return `the tool ${quote(scope.name)}`;
  }
}
