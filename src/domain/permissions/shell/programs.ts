// What Berth knows about particular programs. An unknown one gets the narrow treatment.

function names(list: string): ReadonlySet<string> {
  return new Set(list.trim().split(/\s+/));
}

/** They run the shell code that they are given. */
export const SHELLS = names('sh bash dash zsh ksh ash fish csh tcsh pwsh powershell cmd eval su');

/** They run the command that follows their own arguments. */
export const WRAPPERS = names(`
  env sudo doas pkexec runuser xargs parallel nohup nice ionice chrt taskset time timeout watch
  command builtin exec setsid stdbuf unbuffer flock chroot unshare nsenter strace ltrace script
  caffeinate busybox ssh wsl npx pnpx bunx uvx cross-env dotenv`);

/** They change what later commands in the line mean. */
export const SHELL_STATE = names(`
  export declare typeset local readonly unset set shopt alias unalias hash enable trap source .
  read mapfile readarray getopts let bind complete compgen fc`);

export const INTERPRETERS = names(`
  node nodejs deno bun tsx ts-node python pypy py perl ruby php lua luajit java groovy julia r rscript
  tclsh expect osascript awk gawk mawk sed ed ex vi vim nvim emacs gdb sqlite psql mysql`);

export const DESTRUCTIVE = names(`
  rm rmdir unlink shred truncate dd mkfs fdisk parted wipefs mv cp ln install tee rsync scp tar chmod
  chown chgrp kill pkill killall shutdown reboot halt mount umount crontab curl wget nc del erase rd
  format`);

/** Subcommands, of any program, that destroy something or run whatever they are given. */
export const DRASTIC_SUBCOMMANDS = names(`
  rm remove delete destroy prune purge clean reset restore checkout push publish config exec x dlx
  eval run foreach bisect filter-branch`);

/** They have no subcommands: their first argument is as good as any other. */
export const WITHOUT_SUBCOMMANDS = names(`
  ls cat head tail wc grep egrep fgrep rg fd find tree sort cut tr diff cmp stat file du df pwd cd
  echo printf true false exit sleep which whoami uname basename dirname realpath jq mkdir
  pytest jest vitest mocha tsc eslint mypy`);

/** Their subcommand is two words long. */
export const COMMAND_GROUPS =
  /^(?:(?:npm|pnpm|yarn) run(?:-script)?|git (?:stash|remote|worktree|submodule)|(?:docker|podman) (?:compose|container|image|volume|network|system)|(?:gh|aws|az|gcloud) \S+|(?:go mod|uv pip))$/;

/** Options by which a program, or a program with its subcommand, runs another or writes a file. */
const ESCAPES = new Map<string, RegExp>([
  ['find', /^-(?:exec|ok|delete|fprint|fls)/],
  ['fd', /^(?:-[^-]*[xX]|--exec)/],
  ['rg', /^--(?:pre|hostname-bin)(?:=|$)/],
  ['sort', /^(?:-[^-]*o|--o|--co)/],
  ['tree', /^-[^-]*o/],
  ['tar', /^(?:-[^-]*[IF]|--(?:to-c|use-c|checkpoint-a|rsh|info-s|new-v))/],
  ['rsync', /^(?:-[^-]*e|--rsh|--rsync-path)/],
  ['make', /^(?:-[^-]*[fE]|--(?:ev|file|makefile)|\w+[:+?!]*=)/],
  ['go', /^--?(?:exec|toolexec|vettool|ldflags)/],
  ['cargo', /^--config/],
  ['printf', /^-v/],
  ['test', /^-v$/],
  ['[', /^-v$/],
  ['git grep', /^(?:-[^-]*O|--op)/],
  ['git rebase', /^(?:-[^-]*x|--ex)/],
  ['git difftool', /^(?:-[^-]*x|--ex)/],
  ['git clone', /^(?:-[^-]*[uc]|--(?:up|co|te)|ext::)/],
  ['git submodule', /^foreach$/],
  ['git bisect', /^run$/],
  ...['npm', 'pnpm', 'yarn'].map(
    (name) => [name, /^(?:exec$|x$|dlx$|--(?:script-sh|node-op|git=|git$|userc|globalc))/] as const,
  ),
  ...['diff', 'log', 'show'].map((name) => [`git ${name}`, /^--(?:output(?:=|$)|ext-d)/] as const),
  ...['fetch', 'pull', 'push', 'ls-remote', 'archive'].map(
    (name) => [`git ${name}`, /^(?:--(?:upl|rece|ex)|ext::)/] as const,
  ),
]);

/** Before git's subcommand, these set any configuration, and so any program. */
const GIT_SETTINGS = /^(?:-c|--config-env|--exec-path)/;

/** The name that a program goes by, wherever it is installed and whatever its version. */
export function programOf(word: string): string {
  const file = word.slice(Math.max(word.lastIndexOf('/'), word.lastIndexOf('\\')) + 1);

  return file.toLowerCase().replace(/\.(?:exe|cmd|bat)$/, '');
}

/** `python3.12` and `mkfs.ext4` belong to `python` and `mkfs`. */
export function familyOf(word: string): string {
  return /^[a-z-]+(?=[\d.]|$)/.exec(programOf(word))?.[0] ?? programOf(word);
}

/** The patterns of the arguments that would let this command do more than its name says. */
export function escapesOf([first = '', ...args]: readonly string[]): RegExp[] {
  const program = programOf(first);
  const hasGitOptions = program === 'git' && args[0]?.startsWith('-') === true;
  const subcommands = hasGitOptions ? args : args.slice(0, 1);

  return [program, ...new Set(subcommands.map((word) => `${program} ${word}`))]
    .map((key) => ESCAPES.get(key))
    .concat(hasGitOptions ? [GIT_SETTINGS] : [])
    .filter((pattern) => pattern !== undefined);
}
