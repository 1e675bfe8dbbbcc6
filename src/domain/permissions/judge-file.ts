import { isInside, namesBelow, resolvePath } from '../workspace/paths.js';
import {
  ALLOWED,
  type Case,
  type Finding,
  REFUSED_FOR_GOOD,
  refusedBy,
  scopesOf,
} from './finding.js';
import type { Scope } from './grant.js';
import type { FileUse } from './workspace-rules.js';

function coversFile(scope: Scope, use: FileUse, real: string): boolean {
  if (scope.type === 'edit') return use === 'edit' && namesBelow(scope.path, real)?.length === 0;

  return scope.type === 'read' && use === 'read' && isInside(scope.path, real);
}

export async function judgeFile(use: FileUse, path: string, context: Case): Promise<Finding> {
  const { rules, toolName, mode } = context;
  const real = await rules.places.real(path);

  const denying = await rules.finder('deny', rules.aboutFiles('deny', use, toolName));
  const rule = denying(path) ?? denying(real);
  if (rule) return refusedBy(rule);

  const isInRoots = rules.places.contains(real);
  if (use === 'read' && isInRoots) return ALLOWED;

  const grants = await context.grants();
  const isCovered = (scope: Scope): boolean => coversFile(scope, use, real);

  if (scopesOf(grants, 'deny').some(isCovered)) return REFUSED_FOR_GOOD;
  if (mode === 'yolo' || scopesOf(grants, 'allow').some(isCovered)) return ALLOWED;

  const question: Finding = { verdict: 'ask', scopes: [{ type: use, path: real }] };
  if (use === 'edit' && rules.places.isGuarded(path, real)) return question;
  if (mode === 'auto-edit' && isInRoots) return ALLOWED;

  const allowing = await rules.finder('allow', rules.aboutFiles('allow', use, toolName));

  return allowing(real) ? ALLOWED : question;
}

/** A test for the files below `folder` that may not be shown. */
export async function hiddenBelow(
  folder: string,
  context: Case,
): Promise<(path: string) => boolean> {
  const { rules, toolName } = context;
  const { places } = rules;
  const realFolder = await places.real(folder);
  const denyRules = rules.aboutFiles('deny', 'read', toolName);
  const rejected = places.contains(realFolder) ? [] : scopesOf(await context.grants(), 'deny');

  if (denyRules.length === 0 && rejected.length === 0) return () => false;

  const denying = await rules.finder('deny', denyRules);

  return (given) => {
    const path = resolvePath(folder, given);
    const names = realFolder === folder ? undefined : namesBelow(folder, path);
    const real = names ? resolvePath(realFolder, names.join('/')) : path;

    return (
      denying(path) !== undefined ||
      (real !== path && denying(real) !== undefined) ||
      rejected.some((scope) => coversFile(scope, 'read', real) && !places.contains(real))
    );
  };
}
