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

/** Package and version managers, which may run a program: `uv run pytest`, `yarn prisma`. */
export const RUNNERS = names(`
  uv poetry pipenv pipx pdm hatch rye pixi conda mamba micromamba bundle composer yarn pnpm bun
  mise asdf pyenv rbenv`);

/** The option by which a wrapper runs its command in another folder, which may be attached. */
export const WRAPPER_FOLDER: ReadonlyMap<string, RegExp> = new Map([
  ['env', /^(?:-[iv]*C|--ch[dir]*=?)(.*)$/s],
  ['sudo', /^(?:-[EHn]*D|--chdir=?)(.*)$/s],
  ['unshare', /^(?:-[a-zA-Z]*?w|--wd=?)(.*)$/s],
  ['nsenter', /^(?:-w|--wd=)(.+)$/s],
  ['parallel', /^--(?:wd|work-?dir)=?(.*)$/s],
  ['wsl', /^--cd=?(.*)$/s],
  ['pnpm', /^(?:-C|--dir(?:=|$))(.*)$/s],
  ...['uv', 'uvx', 'poetry'].map((name) => [name, /^(?:-C|--directory=?)(.*)$/s] as const),
  ...['yarn', 'bun', 'conda'].map((name) => [name, /^--cwd=?(.*)$/s] as const),
]);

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

/** Further words and options that mark a command as one that destroys or overwrites. */
const DRASTIC_WORD =
  /^(?:drop|kill|terminate|uninstall|unpublish|erase|wipe|flush|del|rmi|apply|am|close|merge|rollback|revert)$|^(?:-D|--(?:force|hard|delete|discard)[\w-]*)$/;

/** Programs beside `DESTRUCTIVE` and `INTERPRETERS` that do as much with other paths or text. */
const DRASTIC_PROGRAMS = names(`
  rimraf trash patch unzip gzip gunzip dropdb duckdb mongo mongosh redis-cli sqlcmd mariadb pdb
  concurrently hyperfine tmux screen`);

// Each of the next few is tried on a command's words, joined by spaces.

/** They run the program that is named next, with the arguments that follow it. */
const RUNNER =
  /^(?:npx|pnpx|bunx|uvx|time|timeout \d+[sm]?|(?:uv|poetry) run|(?:bundle|pnpm) exec|python[\d.]* -m(?= (?:pytest|unittest|mypy|ruff|black) ))(?= [a-z][\w-]*(?: |$))/;

/** Interpreters that are given tests to run or files to check, and no script. */
export const RUNS_TESTS =
  /^(?:node(?: --[\w-]+(?:=\S+)?)* --(?:test|check)|(?:deno|bun) test)(?: |$)/;

/** Whatever is no option is a file, even one that is not there. */
export const TAKES_ONLY_FILES =
  /^(?:ls|cat|head|tail|wc|stat|file|du|cd|mkdir|touch|git add)(?: |$)/;

/** They have no verbs of their own, so a word that names a file means that file. */
const TAKES_FILES =
  /^(?:[ef]?grep|rg|fd|find|tree|sort|cut|diff|cmp|pytest|jest|mocha|eslint|prettier|mypy|black|flake8|pylint|rspec|gofmt|shellcheck|node)(?: |$)/;

export const TAKES_FILES_AFTER_VERB =
  /^(?:git (?:add|diff|log|status|blame|ls-files)|(?:go|deno|bun|npm|pnpm|yarn) test|go (?:vet|build)|ruff (?:check|format)|vitest run)(?: |$)/;

/** What they are given in quotes is text to print or to look for. */
export const TAKES_TEXT = /^(?:echo|printf|[ef]?grep|rg)(?: |$)/;

/** A package can be called `chart.js`. */
export const TAKES_PACKAGES = / (?:install|i|add|get|require) /;

export const ONLY_READS =
  /^(?:ls|cat|head|tail|wc|stat|du|cd|echo|[ef]?grep|rg|ag|ack|diff|cmp|git (?:add|diff|log|status|blame))(?: |$)/;

/** They show what is in the files below a folder. */
export const READS_FOLDERS =
  /^(?:rg|ag|ack|diff|git diff|git log(?=.* (?:-p|-u|--patch)\b))(?: |$)|^[ef]?grep(?= )(?:.* )?(?:-[a-zA-Z]*[rRd]|--(?:rec|der|dir))/s;

export const MESSAGE_OPTION =
  /^(?:-[a-z]*m|--(?:message|title|body|description|notes|comment|subject|grep|test-name-pattern))$/;

export const CODE_OPTION =
  /^(?:-[ce]|--(?:eval|exec|execute|command|cmd|run|script|sql|query)|query)$/;

/** The command's other paths start at the folder that it gives. */
export const FOLDER_OPTION = /^(?:-C|--?(?:cwd|chdir|prefix|dir|directory|git-dir|work-tree))$/;

export const FILE_EXTENSION =
  /\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|kt|swift|php|[cho]|cc|[ch]pp|cs|css|html|md|txt|json|ya?ml|toml|xml|csv|log|out|png|svg|pdf)$/;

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

/** Before git's subcommand, these take the next word. */
export const GIT_VALUED_OPTION = /^(?:-[Cc]|--git-dir|--work-tree)$/;

/** The name that a program goes by, wherever it is installed and whatever its version. */
export function programOf(word: string): string {
  if (/^[a-z\d_-]*$/.test(word)) return word;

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

/** Which of Git's arguments is its subcommand, or -1. */
export function gitVerbAt(args: readonly string[]): number {
  return args.findIndex(
    (word, at) => !word.startsWith('-') && !GIT_VALUED_OPTION.test(args[at - 1] ?? ''),
  );
}

/** Which word names the program that does the work: in `npx jest a.js`, the second. */
export function programAt(words: readonly string[]): number {
  const runner = RUNNER.exec(words.join(' '))?.[0].split(' ') ?? [];

  return runner.every((word, index) => word === words[index]) ? runner.length : 0;
}

export function takesFiles(command: string): boolean {
  return [TAKES_ONLY_FILES, TAKES_FILES, TAKES_FILES_AFTER_VERB].some((list) => list.test(command));
}

/** Whether other paths or numbers in this command would destroy other things, or run other code. */
export function isDrastic([program = '', ...args]: readonly string[]): boolean {
  const runsByName = /^(?:npm|pnpm|yarn|vitest) run$/.test(`${programOf(program)} ${args[0]}`);

  return (
    DRASTIC_PROGRAMS.has(programOf(program)) ||
    args.slice(runsByName ? 1 : 0).some((word) => {
      // As in `delete-bucket` and `db:drop`.
      const verbs = word.startsWith('-') ? [word] : word.split(/[-:]/);

      return verbs.some((verb) => DRASTIC_SUBCOMMANDS.has(verb) || DRASTIC_WORD.test(verb));
    })
  );
}

/** Whether quoted text reads as a sentence, and not as a verb, a command or a query. */
export function isProse(text: string): boolean {
  const [first = '', ...more] = text.trim().split(/\s+/);
  const isProgram = [SHELLS, WRAPPERS, INTERPRETERS, DESTRUCTIVE].some((group) => group.has(first));

  return (
    more.length > 0 &&
    !isProgram &&
    !/^(?:select|insert|update|delete|drop|alter|create|truncate)$/i.test(first) &&
    !/[;|&$`(){}<>=*\\]|\s-\S/.test(text)
  );
}
