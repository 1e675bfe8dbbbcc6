import type { Allowance } from '../base/events/interactions.js';
import type { Mode } from '../base/events/values.js';
import { displayPath, isAbsolute, isWindowsPath } from '../workspace/paths.js';
import type { JudgedAccess } from './access.js';
import { judge } from './judge.js';
import { hostAndPortOf } from './rule.js';
import type { ShellWord } from './shell/command-line.js';
import type { JudgeContext } from './verdict.js';

/** The most careful first. For all but a command, `auto` is the same as `auto-edit`. */
const FREER_MODES: readonly Mode[] = ['auto-edit', 'yolo'];

const FILE_TOOLS = ['read_file', 'search', 'find_files', 'edit_file', 'write_file'];

/** Nobody would type more rules for one line, or a longer word in one. */
const MOST_RULES = 8;
const TYPABLE_WORD = /^[^\p{C}]{0,200}$/u;

/** Globs for one path. What cannot be escaped in a rule is left to `?`. */
function globsFor(real: string, project: string): string[] {
  const shown = displayPath(project, real);
  const slashed = isWindowsPath(project) ? shown.replaceAll('\\', '/') : shown;
  const path = isAbsolute(shown) || !/^[!~\s]/.test(shown) ? slashed : `./${slashed}`;
  const printable = (glob: string): string => glob.replace(/\p{C}|\s$/gu, '?');

  return [path.replace(/[*?[\]{}]/g, '\\$&'), path.replace(/[*[\]{}\\]/g, '?')].map(printable);
}

function quoted(word: string): string {
  if (/^[\w@%+=:,./~-]+$/.test(word)) return word;

  return `"${word.replaceAll('"', `"'"'"`)}"`;
}

/** The rule that spells out as much of a command as a rule can. */
function commandRule(words: readonly ShellWord[]): string {
  const end = words.findIndex(({ value, isLiteral }) => !isLiteral || !TYPABLE_WORD.test(value));
  const leading = words.slice(0, end < 0 ? undefined : end).map(({ value }) => quoted(value));

  return leading.length > 0 ? `run_command(${leading.join(' ')})` : 'run_command';
}

/** Sets of rules that may allow the access, the narrowest first. */
async function candidatesFor(
  access: JudgedAccess,
  { toolName, rules }: JudgeContext,
): Promise<string[][]> {
  switch (access.type) {
    case 'read':
    case 'edit': {
      const tool = FILE_TOOLS.includes(toolName) ? toolName : `${access.type}_file`;
      const real = await rules.paths.real(access.path);

      return globsFor(real, rules.paths.project).map((glob) => [`${tool}(${glob})`]);
    }

    case 'command': {
      const { parseCommandLine } = await import('./shell/command-line.js');
      const { commands } = parseCommandLine(access.command);
      const each = [...new Set(commands.map(({ words }) => commandRule(words)))];

      return each.length > MOST_RULES ? [['run_command']] : [each, ['run_command']];
    }

    case 'fetch':
      return [[`fetch_url(${hostAndPortOf(new URL(access.url))})`]];

    case 'external':
      return [[toolName]];
  }
}

/** Whether a command that asks now would run unasked in `auto`, given a sandbox. */
export async function wouldRunInAuto(
  access: JudgedAccess,
  context: JudgeContext,
): Promise<boolean> {
  if (access.type !== 'command' || access.unsandboxed || context.mode === 'auto') return false;

  const verdict = await judge({ ...access, confined: true }, { ...context, mode: 'auto' });

  return verdict.type === 'allow';
}

/**
 * The narrowest rules, or else the most careful mode, under which an access would not ask. Each is
 * put to the judge, so the answer holds whatever the judge's reasons are.
 */
export async function allowanceFor(
  access: JudgedAccess,
  context: JudgeContext,
  runsInAuto: boolean,
): Promise<Allowance | undefined> {
  const isAllowedWith = async (supposed: Partial<JudgeContext>): Promise<boolean> =>
    (await judge(access, { ...context, ...supposed })).type === 'allow';

  const suffice = async (rules: readonly string[]): Promise<boolean> => {
    try {
      return await isAllowedWith({ rules: context.rules.allowing(rules) });
    } catch {
      // Not every name can be written in a rule.
      return false;
    }
  };

  for (let rules of await candidatesFor(access, context)) {
    // A sandbox allows less than a rule for every command does.
    if (runsInAuto && rules.includes('run_command')) break;
    if (!(await suffice(rules))) continue;

    // Some of a line's commands may be allowed already.
    for (const rule of rules.length > 1 ? rules : []) {
      const others = rules.filter((other) => other !== rule);
      if (await suffice(others)) rules = others;
    }

    return { rules };
  }

  if (runsInAuto) return { mode: 'auto' };

  for (const mode of FREER_MODES) {
    if (await isAllowedWith({ mode })) return { mode };
  }

  return undefined;
}
