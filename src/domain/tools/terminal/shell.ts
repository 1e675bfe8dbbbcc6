// What every terminal adapter needs to know about the shell that runs a command.
import { Failure } from '../../base/failure.js';

export interface Program {
  readonly file: string;
  readonly args: readonly string[];
}

/** Variables that keep pagers, editors and prompts from waiting for a person. */
export const UNATTENDED_VARIABLES: Readonly<Record<string, string>> = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  MANPAGER: 'cat',
  AWS_PAGER: 'cat',
  PSQL_PAGER: 'cat',
  SYSTEMD_PAGER: 'cat',
  LESS: '-FRX',
  EDITOR: 'false',
  VISUAL: 'false',
  // Git then takes a prepared message, as for a merge, and refuses an empty one.
  GIT_EDITOR: 'true',
  GIT_SEQUENCE_EDITOR: 'true',
  // Or `git status` would rewrite the index, and take its lock from the user's own Git.
  GIT_OPTIONAL_LOCKS: '0',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  GH_PROMPT_DISABLED: '1',
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
  DEBIAN_FRONTEND: 'noninteractive',
  PIP_NO_INPUT: '1',
  PYTHONUNBUFFERED: '1',
};

/**
 * Bash on Windows. Permissions are judged by Bash's grammar, so no other shell may run a command.
 * `bash` on the `PATH` is usually WSL's, whereas a Git alias runs in Git's own wherever that is
 * installed. Git starts an alias in the repository's root, which this undoes.
 */
export const GIT_BASH: Program = {
  file: 'git',
  args: [
    '-c',
    'alias.berth=!cd "./$GIT_PREFIX" && unset GIT_DIR GIT_PREFIX GIT_CONFIG_PARAMETERS && exec bash',
    'berth',
  ],
};

export const INSTALL_GIT =
  'Install Git for Windows (https://git-scm.com/download/win) with git on the PATH, then restart the editor or terminal.';

export function gitIsMissing(): Failure {
  return new Failure(
    'terminal_failed',
    `On Windows, commands run in Git Bash, and Git was not found. ${INSTALL_GIT}`,
  );
}
