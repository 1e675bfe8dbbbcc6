import type { Grant, Scope } from '../../../ports/grant-store.js';
import { isWindowsPath } from '../../workspace/paths.js';
import type { CommandScope } from '../grant.js';
import type { Rule } from '../rule.js';
import {
  ALLOWED,
  askAbout,
  type JudgeContext,
  type Verdict,
  REFUSED_FOR_GOOD,
  refusedBy,
  scopesOf,
} from '../verdict.js';
import type { WorkspaceRules } from '../workspace-rules.js';
import { type CommandLine, parseCommandLine, type SimpleCommand } from './command-line.js';
import { covers, prefixToReject } from './coverage.js';
import { ruleForNamedFile } from './named-files.js';
import { isCovered, Patterns, scopeOf } from './pattern.js';
import { PossibleCommands } from './possible-commands.js';

/** More would not fit the label of an option. */
const MOST_SCOPES = 3;

/** What bash, PowerShell and cmd all read in the same way. */
const PORTABLE_LINE = /^[\w ./:=+,&|-]*$/;

function wordsOf({ pattern }: Rule): readonly string[] {
  return pattern?.type === 'command' ? pattern.words : [];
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

/** Allows a plain line whose commands are all covered, or else says what would cover the rest. */
async function judgeCommands(
  { commands }: CommandLine,
  exact: Scope,
  allowed: { readonly rules: readonly Rule[]; readonly scopes: readonly CommandScope[] },
  rules: WorkspaceRules,
): Promise<Verdict> {
  const isRuled = ({ words }: SimpleCommand): boolean =>
    allowed.rules.some((rule) => covers(wordsOf(rule), words));
  if (commands.every(isRuled)) return ALLOWED;

  const patterns = new Patterns(rules);
  const missing: SimpleCommand[] = [];
  const scopes = new Map<string, Scope>();

  for (const command of commands) {
    await patterns.follow(command);
    if (isRuled(command)) continue;

    const pattern = await patterns.of(command);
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
    rejects: [scopeToReject(missing, exact)],
  };
}

export async function judgeLine(
  text: string,
  grants: readonly Grant[],
  context: JudgeContext,
): Promise<Verdict> {
  const { rules, toolName, mode } = context;
  const tools = [toolName, 'run_command'];
  const line = parseCommandLine(text);
  const possible = new PossibleCommands(line);

  const denyRules = rules.about('deny', tools);
  const broken =
    denyRules.find((rule) => !rule.pattern || possible.runs(wordsOf(rule)) === 'yes') ??
    (await ruleForNamedFile(possible, context));
  if (broken) return refusedBy(broken);

  const rejected = commandsOf(scopesOf(grants, 'deny'));
  if (rejected.some(({ words }) => possible.runs(words) === 'yes')) return REFUSED_FOR_GOOD;

  const granted = scopesOf(grants, 'allow');
  if (granted.some((scope) => scope.type === 'line' && scope.line === text)) return ALLOWED;

  const exact: Scope = { type: 'line', line: text };
  const question = askAbout(exact);
  const doubted = denyRules.find((rule) => possible.runs(wordsOf(rule)) === 'maybe');
  if (doubted) return mode === 'yolo' ? doubtedBy(doubted) : question;

  const allowRules = rules.about('allow', tools);
  if (mode === 'yolo' || allowRules.some(({ pattern }) => !pattern)) return ALLOWED;

  const isMisread = isWindowsPath(rules.paths.project) && !PORTABLE_LINE.test(text);
  if (!line.isPlain || isMisread || line.commands.length === 0) return question;

  return judgeCommands(line, exact, { rules: allowRules, scopes: commandsOf(granted) }, rules);
}
