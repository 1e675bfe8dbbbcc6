// The scripts that Berth itself starts outside the sandbox: hooks, MCP servers and key commands.
import { parseCommandLine } from './shell/command-line.js';
import { workingFolders } from './shell/named-files.js';
import { PossibleCommands } from './shell/possible-commands.js';
import { familyOf } from './shell/programs.js';
import type { StartedLine } from './started-lines.js';
import type { WorkspaceRules } from './workspace-rules.js';

const RUNS_SCRIPT =
  /^(?:(?:a|ba|da|k|z)?sh|fish|pwsh|source|\.|node(?:js)?|deno|bun|tsx|ts-node|py|python|pypy|uv|go|perl|ruby|php|lua|java)$/;

/** What follows is code, a module or files to check. */
const NO_SCRIPT = /^(?:-[cm]|--(?:test|check|eval)|test|fmt|lint|check|vet|build)$/;

const SCRIPT_NAME = /\.(?:(?:ba|z)?sh|fish|ps1|[cm]?[jt]s|py|go|pl|rb|php|lua|jar)$/;

/** Installing packages must be able to write there. */
const INSTALLED = /[\\/](?:node_modules|\.?venv)[\\/]/;

const PROJECT_VARIABLE = /^\$\{?(?:PWD|CLAUDE_PROJECT_DIR|workspaceFolder|workspaceRoot)\b\}?/;
const HOME_VARIABLE = /^\$\{?(?:HOME|userHome)\b\}?/;

function pathOf(word: string, folder: string, rules: WorkspaceRules): string {
  const name = word.replace(PROJECT_VARIABLE, () => rules.paths.project);

  return rules.resolve(folder, name.replace(HOME_VARIABLE, '~'));
}

/** The program if it is given by a path, or else the script of each interpreter among the words. */
async function scriptsIn(
  words: readonly string[],
  folder: string,
  rules: WorkspaceRules,
): Promise<string[]> {
  const scripts: string[] = [];
  let wantsScript = false;

  for (const [at, word] of words.entries()) {
    const path = pathOf(word, folder, rules);
    const isInterpreter = RUNS_SCRIPT.test(familyOf(word));

    if (at === 0 && /[\\/]/.test(word)) scripts.push(path);
    if (NO_SCRIPT.test(word)) wantsScript = false;
    wantsScript ||= isInterpreter;
    if (!wantsScript || isInterpreter || word.startsWith('-')) continue;

    const kind = await rules.paths.workspace.disk?.kindOf(path).catch(() => undefined);
    if (kind !== 'file' && !SCRIPT_NAME.test(word)) continue;

    scripts.push(path);
    wantsScript = false;
  }

  return scripts;
}

/** Those in the roots that the lines name, also where they lead. What a script loads is unseen. */
export async function startedScripts(
  lines: readonly StartedLine[],
  rules: WorkspaceRules,
): Promise<string[]> {
  const { paths } = rules;
  const found: string[] = [];

  for (const { line, cwd = '.' } of lines) {
    const possible = new PossibleCommands(parseCommandLine(line));
    const start = pathOf(cwd, paths.project, rules);

    for (const [folder, since] of workingFolders(possible, [start], rules)) {
      for (const command of possible.commands.slice(since)) {
        const words = command.map(({ value }) => value);

        found.push(...(await scriptsIn(words, folder, rules)));
      }
    }
  }

  const named = found.filter((path) => !INSTALLED.test(path));
  const real = await Promise.all(named.map((path) => paths.realOrGiven(path)));

  return [...new Set([...named, ...real])].filter((path) => paths.contains(path));
}
