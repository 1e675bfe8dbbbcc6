import type { Token } from './token.js';

/** What an "always" answer covers. Paths are real paths. */
export type Scope =
  /**
   * A rejection covers the commands that start with `words`. An approval covers those that fit
   * `pattern`, such as `git add <paths>`; without one, `words` and then paths, numbers or messages.
   */
  | {
      readonly type: 'command';
      readonly words: readonly string[];
      readonly pattern?: readonly string[];
    }
  | { readonly type: 'line'; readonly line: string }
  /** A file, or a folder with all that is in it but secret files. */
  | { readonly type: 'read'; readonly path: string }
  | { readonly type: 'edit'; readonly path: string }
  | { readonly type: 'host'; readonly host: string }
  | { readonly type: 'tool'; readonly name: string };

export interface Grant {
  readonly effect: 'allow' | 'deny';
  readonly scope: Scope;
}

/**
 * The user's "always" answers, by the real path of the project. Each call sees what other
 * processes have done before it, and changes made at the same time are all kept.
 */
export interface GrantStorePort {
  /** In no particular order. */
  list(project: string): Promise<readonly Grant[]>;

  /** Adding a grant twice keeps one. */
  add(project: string, grant: Grant): Promise<void>;

  /** Succeeds if there is no such grant. */
  remove(project: string, grant: Grant): Promise<void>;
}

export const GrantStorePort: Token<GrantStorePort> = Symbol('GrantStorePort');
