import type { Grant, Scope } from '../../ports/grant-store.js';
import { namesBelow, resolvePath } from '../workspace/paths.js';
import type { PathTest } from './access.js';
import {
  ALLOWED,
  askAbout,
  type Case,
  type Finding,
  REFUSED_FOR_GOOD,
  refusedBy,
  scopesOf,
} from './finding.js';
import type { Rule } from './rule.js';
import type { FileUse, WorkspaceRules } from './workspace-rules.js';

function coversFile(scope: Scope, use: FileUse, real: string, byFolder = true): boolean {
  const names = scope.type === use ? namesBelow(scope.path, real) : undefined;

  return names !== undefined && (names.length === 0 || (use === 'read' && byFolder));
}

/** Whether a rule is about this secret file or its like, and not just about a folder or all files. */
function namesSecret({ pattern }: Rule, real: string, rules: WorkspaceRules): boolean {
  if (pattern?.type !== 'path') return false;

  const { places } = rules;
  const named = rules.resolve(places.project, pattern.glob.replaceAll('*', ''));

  return named === real || places.isSecret(named);
}

/** Whether the user has allowed this use of a file, by an "always" answer or by a rule. */
async function isAllowed(
  use: FileUse,
  real: string,
  isSecret: boolean,
  grants: readonly Grant[],
  { rules, toolName }: Case,
): Promise<boolean> {
  const isGranted = scopesOf(grants, 'allow').some((scope) =>
    coversFile(scope, use, real, !isSecret),
  );
  if (isGranted) return true;

  const candidates = rules
    .aboutFiles('allow', use, toolName)
    .filter((rule) => !isSecret || namesSecret(rule, real, rules));

  return (await rules.finder('allow', candidates))(real) !== undefined;
}

/** Whether its text matches, and how often, tells what a file holds. So such an edit is a read too. */
async function probesSecret(path: string, real: string, context: Case): Promise<boolean> {
  const { places } = context.rules;
  const { disk } = places.workspace;
  if (context.toolName !== 'edit_file' || !places.isSecret(path, real)) return false;

  return !disk || (await disk.kindOf(real)) !== undefined;
}

async function judgeEdit(
  path: string,
  real: string,
  grants: readonly Grant[],
  context: Case,
): Promise<Finding> {
  const { rules, mode } = context;
  const scope: Scope = { type: 'edit', path: real };
  const { RunsLater } = await import('./runs-later.js');

  if (await new RunsLater(rules).has(path, real)) {
    return { verdict: 'ask', scopes: [], rejects: [scope] };
  }

  const isProbe =
    (await probesSecret(path, real, context)) &&
    !(await isAllowed('read', real, true, grants, context));

  if (mode === 'auto-edit' && rules.places.contains(real) && !isProbe) return ALLOWED;

  return (await isAllowed('edit', real, isProbe, grants, context)) ? ALLOWED : askAbout(scope);
}

export async function judgeFile(use: FileUse, path: string, context: Case): Promise<Finding> {
  const { rules, toolName, mode } = context;
  const real = await rules.places.real(path);

  const denying = await rules.finder('deny', rules.aboutFiles('deny', use, toolName));
  const rule = denying(path) ?? denying(real);
  if (rule) return refusedBy(rule);

  const isSecret = rules.places.isSecret(path, real);
  if (use === 'read' && !isSecret && rules.places.contains(real)) return ALLOWED;

  const grants = await context.grants();

  // A secret that may not be read may not be probed with edits either.
  const isRejected = scopesOf(grants, 'deny').some(
    (scope) => coversFile(scope, use, real) || (isSecret && coversFile(scope, 'read', real, false)),
  );

  if (isRejected) return REFUSED_FOR_GOOD;
  if (mode === 'yolo' || context.isPrecheck) return ALLOWED;
  if (use === 'edit') return judgeEdit(path, real, grants, context);

  return (await isAllowed(use, real, isSecret, grants, context))
    ? ALLOWED
    : askAbout({ type: use, path: real });
}

/** Maps the paths below a folder to where they lead, if no further symlink is on the way. */
function realPathsBelow(folder: string, realFolder: string): (path: string) => string {
  return (path) => {
    const names = realFolder === folder ? undefined : namesBelow(folder, path);

    return names ? resolvePath(realFolder, names.join('/')) : path;
  };
}

/** A test for the files below `folder` that may not be shown. */
export async function hiddenBelow(folder: string, context: Case): Promise<PathTest> {
  const { rules, toolName } = context;
  const { places } = rules;
  const denyRules = rules.aboutFiles('deny', 'read', toolName);
  const rejected = scopesOf(await context.grants(), 'deny').filter(({ type }) => type === 'read');

  if (denyRules.length === 0 && rejected.length === 0) return () => false;

  const denying = await rules.finder('deny', denyRules);
  const realOf = realPathsBelow(folder, await places.real(folder));

  return (given) => {
    const path = resolvePath(folder, given);
    const real = realOf(path);

    return (
      denying(path) !== undefined ||
      (real !== path && denying(real) !== undefined) ||
      (rejected.some((scope) => coversFile(scope, 'read', real)) &&
        (!places.contains(real) || places.isSecret(path, real)))
    );
  };
}

export async function secretsBelow(folder: string, context: Case): Promise<PathTest | undefined> {
  if (context.mode === 'yolo') return undefined;

  const { places } = context.rules;
  const realOf = realPathsBelow(folder, await places.real(folder));

  return (path) => places.isSecret(path, realOf(path));
}
