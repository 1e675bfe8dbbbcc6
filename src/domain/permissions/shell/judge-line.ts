import type { Grant, Scope } from '../../../ports/grant-store.js';
import { code } from '../../base/text/format.js';
import { displayPath } from '../../workspace/paths.js';
import { type CommandAccess, lineInFolder } from '../access.js';
import type { CommandScope } from '../grant.js';
import type { Rule } from '../rule.js';
import { RunsLater } from '../runs-later.js';
import {
  ALLOWED,
  type JudgeContext,
  type Verdict,
  REFUSED_FOR_GOOD,
  refusedBy,
  scopesOf,
} from '../verdict.js';
import type { WorkspaceRules } from '../workspace-rules.js';
import { type CommandLine, parseCommandLine, type SimpleCommand } from './command-line.js';
import { secretInHistory } from './confined-history.js';
import { type ConfinedLine, lossBy } from './confined.js';
import { covers, prefixToReject } from './coverage.js';
import { fitsLine } from './line-rule.js';
import { isClear, type Look, looksOf } from './looking.js';
import { ruleForNamedFile } from './named-files.js';
import { isCovered, Patterns, scopeOf } from './pattern.js';
import { PossibleCommands } from './possible-commands.js';
import { DESTRUCTIVE, programOf } from './programs.js';

/** More would not fit the label of an option. */
const MOST_SCOPES = 3;

const ONLY_LOOKS: Verdict = { type: 'allow', onlyLooks: true };

const REFUSED_IN_PLAN_MODE: Verdict = {
  type: 'refuse',
  reason: 'Plan mode allows only commands that certainly just look.',
  advice:
    'Use read_file, search and find_files, or ls, cat, head, grep, find and git status, diff, log or show with common options, on named paths in the project, without variables or redirects. Then present the plan with exit_plan_mode.',
};

/** Such as `./build.sh` or `notes.txt`, but not Go's `./...`. */
const RELATIVE_PATH = /^(?:--?[\w-]+=)?(?![-<~/]|\.\/\.{3}$)[^=]*[./]/;

/** What was allowed in the project's folder would run or destroy other files in another. */
function dependsOnFolder([program = '', ...args]: readonly string[]): boolean {
  const destroysNamed =
    DESTRUCTIVE.has(programOf(program)) && args.some((arg) => /^[^-/]/.test(arg));

  return destroysNamed || /^[^/].*\//.test(program) || args.some((arg) => RELATIVE_PATH.test(arg));
}

function wordsOf({ pattern }: Rule): readonly string[] {
  return pattern?.type === 'command' ? pattern.words : [];
}

/** Whether a line runs what a deny or ask rule is about. */
function meets(rule: Rule, line: string, possible: PossibleCommands): 'yes' | 'maybe' | 'no' {
  const { pattern } = rule;
  if (pattern?.type !== 'line') return pattern ? possible.runs(wordsOf(rule)) : 'yes';
  if (fitsLine(pattern.text, line, possible)) return 'yes';

  return possible.isKnown ? 'no' : 'maybe';
}

function commandsOf(scopes: readonly Scope[]): CommandScope[] {
  return scopes.filter((scope) => scope.type === 'command');
}

function doubtedBy(rule: Rule): Verdict {
  return {
    type: 'refuse',
    reason: `Berth cannot tell whether this line breaks the deny rule ${rule.text}.`,
    advice: 'Write out the programs and arguments that it runs.',
  };
}

/** Rejecting a line of several commands says nothing against each of them. */
function scopeToReject(commands: readonly SimpleCommand[], exact: Scope): Scope {
  const [words, ...others] = commands.map((command) => prefixToReject(command.words));
  const isOne = words && others.every((other) => other?.join(' ') === words.join(' '));

  return isOne ? { type: 'command', words } : exact;
}

/** A line and the real folder that it starts in. */
interface Located {
  readonly folder: string;
  /** Allowing a line holds for one folder. */
  readonly exact: Scope;
  /** Rejecting it holds for all. */
  readonly anywhere: Scope;
}

/** Allows a plain line whose commands are all covered, or else says what would cover the rest. */
async function judgeCommands(
  { commands }: CommandLine,
  looks: readonly Look[],
  { exact, anywhere, folder }: Located,
  allowed: Pick<ConfinedLine, 'isRuled'> & { readonly scopes: readonly CommandScope[] },
  rules: WorkspaceRules,
): Promise<Verdict> {
  if (commands.every(({ words }) => allowed.isRuled(words))) return ALLOWED;

  const patterns = new Patterns(rules, folder);
  const missing: SimpleCommand[] = [];
  const scopes = new Map<string, Scope>();

  for (const [at, command] of commands.entries()) {
    await patterns.follow(command);
    if (looks[at] === 'looks' || allowed.isRuled(command.words)) continue;

    // A grant for `git diff` is none for the secret that it would show today.
    const isGuarded = looks[at] === 'secret' || looks[at] === 'denied';
    const found = isGuarded ? undefined : await patterns.of(command);
    const holdsHere = found && (folder === rules.paths.project || !dependsOnFolder(found.parts));
    const pattern = holdsHere ? found : undefined;
    if (pattern && allowed.scopes.some((scope) => isCovered(scope, pattern))) continue;

    const scope = pattern?.isGrantable ? scopeOf(pattern) : undefined;

    missing.push(command);
    scopes.set(JSON.stringify(scope?.pattern ?? []), scope ?? exact);
  }

  if (missing.length === 0) return ALLOWED;

  const wanted = [...scopes.values()];

  return {
    type: 'ask',
    scopes: wanted.length > MOST_SCOPES || wanted.includes(exact) ? [exact] : wanted,
    rejects: [scopeToReject(missing, anywhere)],
  };
}

/** What is allowed in the project is not thereby allowed outside it, among secrets or in `.git`. */
async function isOrdinaryFolder(real: string, rules: WorkspaceRules): Promise<boolean> {
  const { paths } = rules;

  return (
    paths.contains(real) && !paths.isSecret(real) && !(await new RunsLater(rules).has(real, real))
  );
}

/** Whether an ask rule is about something that the line runs, may run, or plainly names. */
export async function meetsAskRule(
  { command, cwd }: CommandAccess,
  context: JudgeContext,
): Promise<boolean> {
  const { rules, toolName } = context;
  const asking = rules.about('ask', [toolName, 'run_command']);
  const aboutFiles = (['read', 'edit'] as const).flatMap((use) =>
    rules.aboutFiles('ask', use, toolName),
  );
  if (asking.length + aboutFiles.length === 0) return false;

  const possible = new PossibleCommands(parseCommandLine(command));

  return (
    asking.some((rule) => meets(rule, command, possible) !== 'no') ||
    (await ruleForNamedFile(possible, cwd, context, 'ask')) !== undefined
  );
}

export async function judgeLine(
  text: string,
  { cwd, confined, background }: CommandAccess,
  grants: readonly Grant[],
  context: JudgeContext,
): Promise<Verdict> {
  const { rules, toolName, mode } = context;
  const tools = [toolName, 'run_command'];
  const line = parseCommandLine(text);
  const possible = new PossibleCommands(line);

  const denyRules = rules.about('deny', tools);
  const broken =
    denyRules.find((rule) => meets(rule, text, possible) === 'yes') ??
    (await ruleForNamedFile(possible, cwd, context));
  if (broken) return refusedBy(broken);

  const rejected = commandsOf(scopesOf(grants, 'deny'));
  if (rejected.some(({ words }) => possible.runs(words) === 'yes')) return REFUSED_FOR_GOOD;

  const { paths } = rules;
  const folder = cwd === undefined ? paths.project : await paths.real(cwd);
  const isElsewhere = folder !== paths.project;
  const located = lineInFolder(text, isElsewhere ? folder : undefined, paths.project);

  const names = (scope: Scope): boolean => scope.type === 'line' && scope.line === located;
  if (scopesOf(grants, 'deny').some(names)) return REFUSED_FOR_GOOD;

  const exact: Scope = { type: 'line', line: located };
  const anywhere: Scope = { type: 'line', line: text };
  const question = { type: 'ask', scopes: [exact], rejects: [anywhere] } as const;
  const doubted = denyRules.find((rule) => meets(rule, text, possible) === 'maybe');

  if (mode === 'plan') {
    const looks = await looksOf(text, line, cwd, context);
    if (doubted || looks.includes('other') || looks.includes('denied')) return REFUSED_IN_PLAN_MODE;
    if (looks.every((look) => look === 'looks')) return ONLY_LOOKS;
  }

  const granted = scopesOf(grants, 'allow');
  if (granted.some(names)) return ALLOWED;
  if (mode === 'plan') return question;
  if (doubted) return mode === 'yolo' ? doubtedBy(doubted) : question;

  const allowRules = rules.about('allow', tools).filter(({ pattern }) => pattern?.type !== 'line');
  if (mode === 'yolo' || allowRules.some(({ pattern }) => !pattern)) return ALLOWED;

  const isRuled = (words: SimpleCommand['words']): boolean =>
    allowRules.some(
      (rule) => (!isElsewhere || !dependsOnFolder(wordsOf(rule))) && covers(wordsOf(rule), words),
    );

  if (mode === 'auto' && confined) {
    if (context.isPrecheck) return ALLOWED;

    const confinedLine = { text, parsed: line, possible, folder, background, isRuled };
    const secret = await secretInHistory(confinedLine, context);
    const why = secret
      ? `Git would show ${code(displayPath(paths.project, secret))}, which the sandbox cannot hide.`
      : await lossBy(confinedLine, context);

    return why ? { ...question, why } : ALLOWED;
  }

  if (context.isPrecheck || !isClear(text, line, paths.project)) return question;

  const looks = await looksOf(text, line, cwd, context);
  if (looks.every((look) => look === 'looks')) return ONLY_LOOKS;

  if (isElsewhere && !(await isOrdinaryFolder(folder, rules))) return question;

  return judgeCommands(
    line,
    looks,
    { folder, exact, anywhere },
    { isRuled, scopes: commandsOf(granted) },
    rules,
  );
}
