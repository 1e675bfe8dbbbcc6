import type { Hook } from '../../../ports/configuration.js';
import { parseRule, type Rule } from '../../permissions/rule.js';

/** A hook's `match` as a rule. Undefined if it matches all. Throws if it cannot be parsed. */
export function ruleOfHook({ on, match }: Hook): Rule | undefined {
  if (match === undefined || (on === 'before_tool' && match.trim() === '*')) return undefined;

  return parseRule(on === 'before_tool' ? match : `edit_file(${match})`);
}
