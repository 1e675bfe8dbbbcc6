import type { Scope } from '../../ports/grant-store.js';
import {
  ALLOWED,
  askAbout,
  type Case,
  type Finding,
  REFUSED_FOR_GOOD,
  scopesOf,
} from './finding.js';

/** Berth cannot see what such a tool does, so it is allowed or refused as a whole. */
export async function judgeExternal(context: Case): Promise<Finding> {
  const { rules, toolName, mode } = context;
  const grants = await context.grants();
  const isCovered = (scope: Scope): boolean => scope.type === 'tool' && scope.name === toolName;
  if (scopesOf(grants, 'deny').some(isCovered)) return REFUSED_FOR_GOOD;

  const isAllowed =
    mode === 'yolo' ||
    scopesOf(grants, 'allow').some(isCovered) ||
    rules.about('allow', [toolName]).some(({ pattern }) => pattern === undefined);

  return isAllowed ? ALLOWED : askAbout({ type: 'tool', name: toolName });
}
