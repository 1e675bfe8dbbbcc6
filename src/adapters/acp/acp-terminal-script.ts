import type { CreateTerminalRequest } from '@agentclientprotocol/sdk/unstable';
import { PRESETS } from '../../domain/setup/presets.js';
import { GIT_BASH, UNATTENDED_VARIABLES, type Program } from '../../domain/tools/terminal/shell.js';
import { isWindowsPath } from '../../domain/workspace/paths.js';

const POSIX_SHELL: Program = { file: '/bin/sh', args: [] };
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/** The editor's own environment, which its terminals inherit, may hold these. */
const PROVIDER_KEYS = [
  ...PRESETS.map(({ keyVariable }) => keyVariable),
  'ANTHROPIC_AUTH_TOKEN',
  'GOOGLE_API_KEY',
  'GOOGLE_GENERATIVE_AI_API_KEY',
];

/** One line of POSIX shell that takes the command as `$0` and the folder from a variable. */
function wrapper(keyVariables: readonly string[]): string {
  const keys = new Set([...PROVIDER_KEYS, ...keyVariables]);

  return [
    'berth_cwd=$BERTH_CWD',
    `unset BERTH_RUN BERTH_CWD ${[...keys].filter((name) => VARIABLE_NAME.test(name)).join(' ')}`,
    // On a real terminal, a prompt then reads the end of input, and a pager sees one tall page.
    '[ -t 1 ] && (trap "" TTOU; stty -icanon min 0 time 0 rows 1000 <&1) 2>/dev/null',
    'berth_shell=$(command -v bash) || berth_shell=/bin/sh',
    // Zed runs a command in a folder of its own when the given one is missing.
    'cd -- "$berth_cwd" && "$berth_shell" -c -- "$0" </dev/null 2>&1',
    'berth_status=$?',
    // Zed can lose all output of a process that ends at once.
    'sleep 0.05 2>/dev/null',
    'exit $berth_status',
  ].join('; ');
}

/**
 * How an editor is asked to run a command. Folder and command are never part of a script, so they
 * stay literal. Zed heads the card with the arguments, so the wrapper travels in a variable.
 */
export function terminalInvocation(
  command: string,
  cwd: string,
  keyVariables: readonly string[],
): Pick<CreateTerminalRequest, 'command' | 'args' | 'env' | 'cwd'> {
  const shell = isWindowsPath(cwd) ? GIT_BASH : POSIX_SHELL;
  const variables = { ...UNATTENDED_VARIABLES, BERTH_RUN: wrapper(keyVariables), BERTH_CWD: cwd };

  return {
    command: shell.file,
    args: [...shell.args, '-c', 'eval "${BERTH_RUN?}"', command],
    env: Object.entries(variables).map(([name, value]) => ({ name, value })),
    cwd,
  };
}
