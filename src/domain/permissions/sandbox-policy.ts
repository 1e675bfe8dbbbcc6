// What a confined command may read and write, by the rules that judge the file tools.
import type { Grant, Scope } from '../../ports/grant-store.js';
import type { SandboxPolicy } from '../../ports/sandbox.js';
import { coversFile, namesSecret } from './judge.js';
import { publicPartOf, publicVariables, TOOL_SETTINGS } from './public-parts.js';
import type { Rule } from './rule.js';
import { RunsLater } from './runs-later.js';
import { scopesOf } from './verdict.js';
import type { FileUse, WorkspaceRules } from './workspace-rules.js';

type FileScope = Extract<Scope, { readonly path: string }>;

/** A rule without a pattern is about a tool, and not about any file. */
function aboutPaths(rules: readonly Rule[]): Rule[] {
  return rules.filter(({ pattern }) => pattern?.type === 'path');
}

function aboutFiles(scopes: readonly Scope[]): FileScope[] {
  return scopes.filter((scope) => 'path' in scope);
}

export async function sandboxPolicy(
  rules: WorkspaceRules,
  grants: readonly Grant[],
  holdsSecret: (text: string) => boolean,
): Promise<SandboxPolicy> {
  const { paths } = rules;
  const runsLater = new RunsLater(rules);

  // Nobody can be asked about a file that a program opens, so a rule that asks shuts it too.
  const shutting = (use: FileUse): Rule[] =>
    aboutPaths(
      (['deny', 'ask'] as const).flatMap((effect) => rules.aboutFiles(effect, use, `${use}_file`)),
    );

  const [readRules, editRules] = [shutting('read'), shutting('edit')];
  const allowRules = aboutPaths(rules.aboutFiles('allow', 'read', 'read_file'));
  const rejected = aboutFiles(scopesOf(grants, 'deny'));
  const allowed = aboutFiles(scopesOf(grants, 'allow')).filter(({ type }) => type === 'read');

  const [denyingRead, denyingEdit, ruled, granted, allowing] = await Promise.all([
    rules.finder('deny', readRules),
    rules.finder('deny', editRules),
    rules.placesOf('deny', [...readRules, ...editRules]),
    rules.placesOf('allow', allowRules),
    Promise.all(allowRules.map((rule) => rules.finder('allow', [rule]))),
  ]);

  // As for `read_file`, rejecting a folder around the project does not shut the project.
  const isDenied = (path: string): boolean =>
    denyingRead(path) !== undefined ||
    (rejected.some((scope) => coversFile(scope, 'read', path)) &&
      (!paths.contains(path) || paths.isSecret(path)));

  const isAllowedSecret = (path: string): boolean =>
    allowed.some((scope) => coversFile(scope, 'read', path, false)) ||
    allowing.some((find) => {
      const rule = find(path);

      return rule !== undefined && namesSecret(rule, path, rules);
    });

  return {
    key: JSON.stringify([
      paths.realRoots,
      readRules,
      editRules,
      allowRules,
      rejected,
      allowed,
      rules.startedLines(),
    ]),
    roots: paths.realRoots,
    namedRoots: paths.workspace.roots,
    granted: [...granted, ...allowed.map(({ path }) => path)],
    ruled: [...ruled, ...rejected.map(({ path }) => path)],

    isHidden: (path) =>
      isDenied(path) ||
      (paths.isSecret(path) && !isAllowedSecret(path)) ||
      (TOOL_SETTINGS.test(path) && !paths.contains(path)),

    isProtected: (path) =>
      runsLater.isNamed(path) ||
      denyingEdit(path) !== undefined ||
      rejected.some((scope) => coversFile(scope, 'edit', path)),

    gitPlaces: (folders) => runsLater.gitPlaces(folders),
    linkedPlaces: () => runsLater.linkedPlaces(),
    publicPartOf: (path) => (isDenied(path) ? undefined : publicPartOf(path)),
    publicVariables: (environment) => publicVariables(environment, holdsSecret),
  };
}
