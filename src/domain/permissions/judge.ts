import type { Grant, Scope } from '../../ports/grant-store.js';
import { namesBelow, resolvePath } from '../workspace/paths.js';
import type { CommandAccess, JudgedAccess, PathTest } from './access.js';
import { keyOf } from './grant.js';
import { hostAndPortOf, hostOf, type Rule } from './rule.js';
import {
  ALLOWED,
  askAbout,
  type JudgeContext,
  REFUSED_FOR_GOOD,
  refusedBy,
  scopesOf,
  type Verdict,
} from './verdict.js';
import type { FileUse, WorkspaceRules } from './workspace-rules.js';

export function coversFile(scope: Scope, use: FileUse, real: string, byFolder = true): boolean {
  const names = scope.type === use ? namesBelow(scope.path, real) : undefined;

  return names !== undefined && (names.length === 0 || (use === 'read' && byFolder));
}

/** Whether a rule is about this secret file or its like, and not just about a folder or all files. */
export function namesSecret({ pattern }: Rule, real: string, rules: WorkspaceRules): boolean {
  if (pattern?.type !== 'path') return false;

  const { paths } = rules;
  const named = rules.resolve(paths.project, pattern.glob.replaceAll('*', ''));

  return named === real || paths.isSecret(named);
}

/** Whether the user has allowed this use of a file, by an "always" answer or by a rule. */
async function isAllowed(
  use: FileUse,
  real: string,
  isSecret: boolean,
  grants: readonly Grant[],
  { rules, toolName }: JudgeContext,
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
async function probesSecret(path: string, real: string, context: JudgeContext): Promise<boolean> {
  const { paths } = context.rules;
  const { disk } = paths.workspace;
  if (context.toolName !== 'edit_file' || !paths.isSecret(path, real)) return false;

  return !disk || (await disk.kindOf(real)) !== undefined;
}

async function judgeEdit(
  path: string,
  real: string,
  grants: readonly Grant[],
  context: JudgeContext,
): Promise<Verdict> {
  const { rules, mode } = context;
  const scope: Scope = { type: 'edit', path: real };
  const { RunsLater } = await import('./runs-later.js');

  if (await new RunsLater(rules).has(path, real)) {
    return { type: 'ask', scopes: [], rejects: [scope] };
  }

  const isProbe =
    (await probesSecret(path, real, context)) &&
    !(await isAllowed('read', real, true, grants, context));

  const editsFreely = mode === 'auto-edit' || mode === 'auto';
  if (editsFreely && rules.paths.contains(real) && !isProbe) return ALLOWED;

  return (await isAllowed('edit', real, isProbe, grants, context)) ? ALLOWED : askAbout(scope);
}

async function judgeFile(use: FileUse, path: string, context: JudgeContext): Promise<Verdict> {
  const { rules, toolName, mode } = context;
  const real = await rules.paths.real(path);

  const denying = await rules.denying(use, toolName);
  const rule = denying(path) ?? denying(real);
  if (rule) return refusedBy(rule);

  const isSecret = rules.paths.isSecret(path, real);
  if (use === 'read' && !isSecret && rules.paths.contains(real)) return ALLOWED;
  if (use === 'read' && (await rules.paths.isKeptOutput(real))) return ALLOWED;

  const grants = await context.grants();

  // A secret that may not be read may not be probed with edits either.
  const isRejected = scopesOf(grants, 'deny').some(
    (scope) => coversFile(scope, use, real) || (isSecret && coversFile(scope, 'read', real, false)),
  );

  if (isRejected) return REFUSED_FOR_GOOD;
  if (mode === 'yolo' || context.isPrecheck) return ALLOWED;
  if (use === 'edit') return judgeEdit(path, real, grants, context);
  if (!isSecret && (await rules.paths.isSkillFile(path, real))) return ALLOWED;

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
export async function hiddenBelow(folder: string, context: JudgeContext): Promise<PathTest> {
  const { rules, toolName } = context;
  const { paths } = rules;
  const denyRules = rules.aboutFiles('deny', 'read', toolName);
  const rejected = scopesOf(await context.grants(), 'deny').filter(({ type }) => type === 'read');

  if (denyRules.length === 0 && rejected.length === 0) return () => false;

  const denying = await rules.finder('deny', denyRules);
  const realFolder = await paths.real(folder);
  const realOf = realPathsBelow(folder, realFolder);
  const isKept = await paths.isKeptOutput(realFolder);

  return (given) => {
    const path = resolvePath(folder, given);
    const real = realOf(path);

    return (
      denying(path) !== undefined ||
      (real !== path && denying(real) !== undefined) ||
      (!isKept &&
        rejected.some((scope) => coversFile(scope, 'read', real)) &&
        (!paths.contains(real) || paths.isSecret(path, real)))
    );
  };
}

export async function secretsBelow(
  folder: string,
  context: JudgeContext,
): Promise<PathTest | undefined> {
  if (context.mode === 'yolo') return undefined;

  const { rules, toolName } = context;
  const realFolder = await rules.paths.real(folder);
  const realOf = realPathsBelow(folder, realFolder);
  const asking = await rules.finder('deny', rules.aboutFiles('ask', 'read', toolName));

  // A file that would ask is left out as a secret is, unless the folder itself has asked.
  const hasAsked = (asking(folder) ?? asking(realFolder)) !== undefined;

  return (path) => {
    const real = realOf(path);

    return (
      rules.paths.isSecret(path, real) ||
      (!hasAsked && (asking(path) ?? asking(real)) !== undefined)
    );
  };
}

/** Most lines meet no deny rule at all, so `yolo` needs no shell parser for them. */
async function judgeCommand(access: CommandAccess, context: JudgeContext): Promise<Verdict> {
  const { rules, toolName, mode } = context;
  const line = access.command.trim();
  const grants = await context.grants();
  const rejected = scopesOf(grants, 'deny');

  if (rejected.some((scope) => scope.type === 'line' && scope.line === line)) {
    return REFUSED_FOR_GOOD;
  }

  const mayBeRefused =
    rejected.some(({ type }) => type === 'command') ||
    rules.about('deny', ['run_command']).length > 0 ||
    rules.aboutFiles('deny', 'edit', toolName).length > 0;

  if (mode === 'yolo' && !mayBeRefused) return ALLOWED;

  const { judgeLine } = await import('./shell/judge-line.js');

  return judgeLine(line, access, grants, context);
}

/** Whether a command changes nothing. Its first word settles that for most, without the parser. */
export async function onlyLooks(access: CommandAccess, context: JudgeContext): Promise<boolean> {
  const { PROGRAMS } = await import('./shell/looking-programs.js');
  const [program = ''] = /\w+/.exec(access.command) ?? [];
  if (program !== 'git' && !PROGRAMS.has(program)) return false;

  return (await import('./shell/looking.js')).changesNothing(access, context);
}

function matchesHost({ pattern }: Rule, url: URL): boolean {
  if (pattern?.type !== 'host') return pattern === undefined;

  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const isNamed = pattern.host.startsWith('*')
    ? hostOf(url).endsWith(pattern.host.slice(1))
    : hostOf(url) === pattern.host;

  return isNamed && (pattern.port ?? port) === port;
}

async function judgeFetch(address: string, context: JudgeContext): Promise<Verdict> {
  if (!URL.canParse(address)) return { type: 'refuse', reason: 'That is not a valid URL.' };

  const { rules, toolName } = context;
  const url = new URL(address);
  const tools = [toolName, 'fetch_url'];

  const rule = rules.about('deny', tools).find((candidate) => matchesHost(candidate, url));
  if (rule) return refusedBy(rule);

  const isAllowedByRule = rules.about('allow', tools).some((each) => matchesHost(each, url));

  return judgeWhole({ type: 'host', host: hostAndPortOf(url) }, isAllowedByRule, context);
}

/** For an access that is allowed or refused as a whole: a host, or a tool whose effects are unseen. */
async function judgeWhole(
  scope: Scope,
  isAllowedByRule: boolean,
  context: JudgeContext,
): Promise<Verdict> {
  const grants = await context.grants();

  const isGranted = (effect: Grant['effect']): boolean =>
    grants.some((grant) => keyOf(grant) === keyOf({ effect, scope }));

  if (isGranted('deny')) return REFUSED_FOR_GOOD;

  return context.mode === 'yolo' || isGranted('allow') || isAllowedByRule
    ? ALLOWED
    : askAbout(scope);
}

function judgeExternal(projectEntry: string | undefined, context: JudgeContext): Promise<Verdict> {
  const { rules, toolName } = context;
  const isAllowedByRule = rules.about('allow', [toolName]).some(({ pattern }) => !pattern);

  const name = projectEntry === undefined ? toolName : `${toolName}@${projectEntry}`;

  return judgeWhole({ type: 'tool', name }, isAllowedByRule, context);
}

const REFUSED_IN_PLAN_MODE: Verdict = {
  type: 'refuse',
  reason: 'Plan mode allows no edits or external tools.',
  advice: 'Finish the plan by reading and searching, then present it with exit_plan_mode.',
};

function judgeByKind(access: JudgedAccess, context: JudgeContext): Promise<Verdict> {
  const isForbidden = access.type === 'edit' || access.type === 'external';
  if (context.mode === 'plan' && isForbidden) return Promise.resolve(REFUSED_IN_PLAN_MODE);

  switch (access.type) {
    case 'read':
    case 'edit':
      return judgeFile(access.type, access.path, context);
    case 'command':
      return judgeCommand(access, context);
    case 'fetch':
      return judgeFetch(access.url, context);
    case 'external':
      return judgeExternal(access.projectEntry, context);
  }
}

export async function isAskedFor(access: JudgedAccess, context: JudgeContext): Promise<boolean> {
  const { rules, toolName } = context;

  switch (access.type) {
    case 'read':
    case 'edit': {
      const candidates = rules.aboutFiles('ask', access.type, toolName);
      if (candidates.length === 0) return false;

      const asking = await rules.finder('deny', candidates);

      return (asking(access.path) ?? asking(await rules.paths.real(access.path))) !== undefined;
    }

    case 'command':
      return (await import('./shell/judge-line.js')).meetsAskRule(access, context);

    case 'fetch':
      return rules
        .about('ask', [toolName, 'fetch_url'])
        .some((rule) => matchesHost(rule, new URL(access.url)));

    case 'external':
      return rules.about('ask', [toolName]).some(({ pattern }) => !pattern);
  }
}

/** Whether the mode, the rules and the remembered answers allow an access, refuse it, or ask. */
export async function judge(access: JudgedAccess, context: JudgeContext): Promise<Verdict> {
  const verdict = await judgeByKind(access, context);
  const isSettled = verdict.type === 'refuse' || context.mode === 'yolo' || context.isPrecheck;
  if (isSettled || !(await isAskedFor(access, context))) return verdict;

  // An ask rule beats a remembered answer too, so "always allow" is not offered.
  return { type: 'ask', scopes: [], rejects: verdict.type === 'ask' ? verdict.rejects : [] };
}
