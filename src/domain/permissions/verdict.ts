import type { VariablesPort } from '../../ports/variables.js';
import type { Doomed, Gap } from '../../ports/checkpoints.js';
import type { Grant, Scope } from '../../ports/grant-store.js';
import type { Mode } from '../base/events/values.js';
import type { Rule } from './rule.js';
import type { WorkspaceRules } from './workspace-rules.js';

/** All that an access is judged by. */
export interface JudgeContext {
  readonly toolName: string;
  readonly mode: Mode;
  readonly rules: WorkspaceRules;
  /** Only a refusal matters, so the disk is not searched to tell whether an edit would ask. */
  readonly isPrecheck?: boolean;
  /** Tells what a command will run with, which may be more than `rules.environment`. */
  readonly variables?: VariablesPort;
  /** The call's. */
  readonly signal?: AbortSignal;
  /** Asks the call's checkpoint which of these files it could not bring back. */
  readonly firstUncovered?: (doomed: readonly Doomed[]) => Promise<Gap | undefined>;

  /** The project's remembered answers. They are read only when they matter. */
  grants(): Promise<readonly Grant[]>;
}

/** What the two "always" answers would cover. One that covers nothing is not offered. */
export interface Always {
  readonly scopes: readonly Scope[];
  readonly rejects: readonly Scope[];
}

export type Verdict =
  /** `onlyLooks` is set for a command that was found to change nothing. */
  | { readonly type: 'allow'; readonly onlyLooks?: boolean }
  /** `advice` is for the model alone. */
  | { readonly type: 'refuse'; readonly reason: string; readonly advice?: string }
  /** `why` is for the user, where the mode would let one expect no question. */
  | ({ readonly type: 'ask'; readonly why?: string } & Always);

export const ALLOWED: Verdict = { type: 'allow' };

export const REFUSED_FOR_GOOD: Verdict = {
  type: 'refuse',
  reason: 'The user chose to always reject this, and can take that back with /grants.',
};

export function askAbout(scope: Scope): Verdict {
  return { type: 'ask', scopes: [scope], rejects: [scope] };
}

export function refusedBy(rule: Rule): Verdict {
  return {
    type: 'refuse',
    reason: `The deny rule ${rule.text} forbids this.`,
    advice: 'Do not look for another way to do it.',
  };
}

export function scopesOf(grants: readonly Grant[], effect: Grant['effect']): Scope[] {
  return grants.filter((grant) => grant.effect === effect).map(({ scope }) => scope);
}
