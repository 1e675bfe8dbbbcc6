import type { Hook } from '../../../ports/configuration.js';
import { denyRuleFromBelow, parseRule, type Rule } from '../../permissions/rule.js';

/** A hook's `match` as a rule. Undefined if it matches all. Throws if it cannot be parsed. */
export function ruleOfHook({ on, match }: Hook): Rule | undefined {
  if (match === undefined || (on === 'before_tool' && match.trim() === '*')) return undefined;

  return parseRule(on === 'before_tool' ? match : `edit_file(${match})`);
}

/** The hook that does, for a session some levels below a folder, what this one does there. */
export function hookFromBelow(hook: Hook, folder: string, levels: number): Hook {
  if (levels === 0) return hook;

  const rule = ruleOfHook(hook);
  const text = rule && denyRuleFromBelow(rule.text, levels);
  const match = hook.on === 'before_tool' ? text : text?.slice('edit_file('.length, -1);

  return { ...hook, match, cwd: folder };
}
