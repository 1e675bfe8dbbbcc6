import type { Grant } from '../domain/permissions/grant.js';
import type { Token } from './token.js';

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
