// Claude Code's names for tools, and its permission rules, as Berth's.
import { Failure } from '../base/failure.js';
import { isInside, resolvePath } from '../workspace/paths.js';
import { denyRuleFromBelow, mcpNameOf, parseRule } from './rule.js';

const TOOLS = new Map(
  Object.entries({
    read: 'read_file',
    write: 'write_file',
    edit: 'edit_file',
    multiedit: 'edit_file',
    grep: 'search',
    glob: 'find_files',
    ls: 'find_files',
    bash: 'run_command',
    bashoutput: 'command_output',
    taskoutput: 'command_output',
    killbash: 'stop_command',
    killshell: 'stop_command',
    taskstop: 'stop_command',
    webfetch: 'fetch_url',
    skill: 'use_skill',
    task: 'delegate',
    agent: 'delegate',
    sendmessage: 'send_message',
    todowrite: 'update_plan',
    askuserquestion: 'ask_user',
    exitplanmode: 'exit_plan_mode',
  }),
);

/** Berth's tools for notebooks are those for all files. */
const NOTEBOOK_TOOLS = new Map([
  ['notebookread', 'read_file'],
  ['notebookedit', 'edit_file'],
]);

const WITHOUT_COUNTERPART =
  /^(?:WebSearch|Notebook\w+|TodoRead|Task(?:Create|Get|List|Update)|SlashCommand|PowerShell|LSP|Monitor|ToolSearch|Enter\w+|ExitWorktree|Team\w+|Cron\w+|\w+McpResources?(?:Tool)?)$/i;

const SHAPE = /^([^\s(:]+)\s*(?:\((.*)\)|:\*)?$/s;

interface ToolUse {
  readonly name: string;
  /** What is in brackets after the name, unless that means every use. */
  readonly specifier?: string;
}

/** Reads `Tool` or `Tool(specifier)`. */
export function toolUseIn(text: string): ToolUse | undefined {
  const [, name, inner = ''] = SHAPE.exec(text.trim()) ?? [];
  if (name === undefined) return undefined;

  return { name, specifier: /^\s*:?\*?\s*$/.test(inner) ? undefined : inner.trim() };
}

/** Berth's name for the tool, which may end in `*` as in a rule. */
export function counterpartOf(name: string): string | undefined {
  return mcpNameOf(name) ?? TOOLS.get(name.toLowerCase());
}

/** Whether it is one of Claude Code's tools that Berth does not have. */
export function lacksCounterpart(name: string): boolean {
  return WITHOUT_COUNTERPART.test(name);
}

/** Where a settings file lies. */
export interface Origin {
  readonly userHome?: string;
  readonly claudeHome?: string;
  /** How far above the session's folder its project is. Absent for the user's own file. */
  readonly levelsUp?: number;
}

/** There, `//` starts an absolute path, and `/` one below the settings' own folder. */
function globsOf(path: string, { userHome = '', claudeHome, levelsUp }: Origin): string[] {
  if (path.startsWith('//')) return [path.slice(1)];
  if (!path.startsWith('/')) return [path];

  // People do forget the second slash, and no project has a copy of their home folder.
  if (userHome.length > 1 && isInside(userHome, resolvePath(userHome, path))) return [path];

  if (levelsUp !== undefined) return [`.${path}`];

  const isMoved = claudeHome !== undefined && claudeHome !== resolvePath(userHome, '.claude');

  return [`.${path}`, (isMoved ? claudeHome.replaceAll('\\', '/') : '~/.claude') + path];
}

function pathRules(tool: string, path: string, origin: Origin): string[] {
  return globsOf(path, origin).flatMap((glob) => {
    const rule = `${tool}(${glob})`;
    const fromProject = denyRuleFromBelow(rule, origin.levelsUp ?? 0);

    // Without a slash in front, it is also about the folder that the session is in.
    return path.startsWith('/') ? [fromProject] : [fromProject, rule];
  });
}

function isRule(text: string): boolean {
  try {
    return parseRule(text).pattern !== undefined;
  } catch {
    return false;
  }
}

/** Leading words are seen through wrappers and reordered options, so they serve where they can. */
function commandRules(specifier: string): string[] {
  const line = specifier.replace(/(?<==):\*$/, '*').replace(/[\s:]\*$/, '');
  const words = line.replace(/\*$/, '');
  const byWords = `run_command(${words})`;
  const byLine = `run_command(line: ${line})`;

  if (words.includes('*') || !isRule(byWords)) return [byLine];
  if (words !== line) return [byWords, byLine];

  // `npm run deploy:*` is also meant for the script `deploy:live`.
  return /\srun \S+:\*$/.test(specifier) ? [byWords, `run_command(line: ${specifier})`] : [byWords];
}

function refuse(reason: string): never {
  throw new Failure('configuration', reason);
}

function rulesFor(tool: string, specifier: string, origin: Origin): string[] {
  switch (tool) {
    case 'run_command':
      return commandRules(specifier);
    case 'fetch_url':
      return [`${tool}(${specifier.replace(/^domain:\s*/, '')})`];
    case 'use_skill':
      return [`${tool}(${specifier.replace(/[\s:]\*$/, '')})`];
    case 'delegate':
      return specifier.includes(':') ? refuse('it names no subagent') : [`${tool}(${specifier})`];
    default:
      return pathRules(tool, specifier, origin);
  }
}

/** The deny or ask rules that stand for one of Claude Code's. Throws if there are none that do. */
export function fromClaudeRule(text: string, origin: Origin): string[] {
  const { name, specifier } = toolUseIn(text) ?? refuse('it is not Tool or Tool(pattern)');
  const forNotebooks = NOTEBOOK_TOOLS.get(name.toLowerCase());
  if (forNotebooks) return rulesFor(forNotebooks, specifier ?? '*.ipynb', origin);
  if (lacksCounterpart(name)) return [];

  const tool = counterpartOf(name) ?? refuse('it names no tool that Berth knows');
  const rules = specifier === undefined ? [tool] : rulesFor(tool, specifier, origin);

  return rules.map((rule) => parseRule(rule).text);
}
