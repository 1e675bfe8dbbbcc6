import { isWindowsPath } from '../../workspace/paths.js';
import {
  ALLOWED,
  type Case,
  type Finding,
  REFUSED_FOR_GOOD,
  refusedBy,
  scopesOf,
} from '../finding.js';
import type { Grant, Scope } from '../grant.js';
import type { Rule } from '../rule.js';
import { type CommandLine, parseCommandLine } from './command-line.js';
import { covers, grantablePrefix } from './coverage.js';
import { ruleForNamedFile } from './named-files.js';
import { Reach } from './reach.js';

/** More would not fit the label of an option. */
const MOST_SCOPES = 3;

/** What bash, PowerShell and cmd all read in the same way. */
const PORTABLE_LINE = /^[\w ./:=+,&|-]*$/;

function wordsOf({ pattern }: Rule): readonly string[] {
  return pattern?.type === 'command' ? pattern.words : [];
}

function prefixesOf(scopes: readonly Scope[]): (readonly string[])[] {
  return scopes.flatMap((scope) => (scope.type === 'command' ? [scope.words] : []));
}

function doubtedBy(rule: Rule): Finding {
  return {
    verdict: 'refuse',
    reason: `Berth cannot tell whether this line breaks the deny rule ${rule.text}.`,
    advice: 'Write out the programs and arguments that it runs.',
  };
}

/** Allows a plain line whose commands are all covered, or else says what would cover the rest. */
function judgeCommands(
  line: CommandLine,
  allowed: readonly (readonly string[])[],
  exact: Finding,
): Finding {
  const missing = new Map<string, Scope>();

  for (const { words } of line.commands) {
    if (allowed.some((prefix) => covers(prefix, words))) continue;

    const prefix = grantablePrefix(words);
    if (!prefix) return exact;

    missing.set(prefix.join(' '), { type: 'command', words: prefix });
  }

  if (line.commands.length === 0 || missing.size > MOST_SCOPES) return exact;

  return missing.size === 0 ? ALLOWED : { verdict: 'ask', scopes: [...missing.values()] };
}

export async function judgeLine(
  text: string,
  grants: readonly Grant[],
  context: Case,
): Promise<Finding> {
  const { rules, toolName, mode } = context;
  const tools = [toolName, 'run_command'];
  const line = parseCommandLine(text);
  const reach = new Reach(line);

  const denyRules = rules.about('deny', tools);
  const broken =
    denyRules.find((rule) => !rule.pattern || reach.runs(wordsOf(rule)) === 'yes') ??
    (await ruleForNamedFile(reach, context));
  if (broken) return refusedBy(broken);

  const rejected = prefixesOf(scopesOf(grants, 'deny'));
  if (rejected.some((prefix) => reach.runs(prefix) === 'yes')) return REFUSED_FOR_GOOD;

  const granted = scopesOf(grants, 'allow');
  if (granted.some((scope) => scope.type === 'line' && scope.line === text)) return ALLOWED;

  const exact: Finding = { verdict: 'ask', scopes: [{ type: 'line', line: text }] };
  const doubted = denyRules.find((rule) => reach.runs(wordsOf(rule)) === 'maybe');
  if (doubted) return mode === 'yolo' ? doubtedBy(doubted) : exact;

  const allowRules = rules.about('allow', tools);
  if (mode === 'yolo' || allowRules.some(({ pattern }) => !pattern)) return ALLOWED;

  const isMisread = isWindowsPath(rules.places.project) && !PORTABLE_LINE.test(text);
  if (!line.isPlain || isMisread) return exact;

  return judgeCommands(line, [...allowRules.map(wordsOf), ...prefixesOf(granted)], exact);
}
