// Which of a line's commands only look. Every doubt here counts against a command.
import { isAbsolute, isWindowsPath, resolvePath } from '../../workspace/paths.js';
import type { CommandAccess } from '../access.js';
import type { JudgeContext } from '../verdict.js';
import {
  type CommandLine,
  parseCommandLine,
  type ShellWord,
  type SimpleCommand,
} from './command-line.js';
import { seeFolder } from './looking-folders.js';
import { followGit } from './looking-git.js';
import {
  type Arguments,
  type Looker,
  hasOption,
  PROGRAMS,
  readArguments,
  readExpression,
} from './looking-programs.js';
import { insist, type Shown, Sight } from './looking-sight.js';

const MOST_COMMANDS = 32;
const MOST_FOLDERS = 8;

/** What bash, PowerShell and cmd all read in the same way. */
const PORTABLE_LINE = /^[\w ./:=+,&|-]*$/;

/** `denied`, `secret` and `outside` only look too, but into such a file or outside the roots. */
export type Look = 'looks' | 'denied' | 'secret' | 'outside' | 'other';

/** Whether the line does nothing but run its commands, whichever shell gets it. */
export function isClear(text: string, line: CommandLine, project: string): boolean {
  const isMisread = isWindowsPath(project) && !PORTABLE_LINE.test(text);

  return line.isPlain && !isMisread && line.commands.length > 0;
}

/** Whether the `PATH` may lead to a file of the project for this name, or for the shell. */
async function isShadowed(
  program: string,
  folder: string,
  { rules, disk, environment }: Sight,
): Promise<boolean> {
  const { paths } = rules;
  const path = environment.PATH ?? environment.Path;

  // Git starts its helpers, such as `git-lfs`, by the same way.
  const shadow = new RegExp(
    `^(?:bash|${program})(?:$|\\.(?:exe|com|bat|cmd)$${program === 'git' ? '|-lfs' : ''})`,
    'i',
  );

  const found = (path?.split(isWindowsPath(folder) ? ';' : ':') ?? []).map(async (entry) => {
    const real = await paths.realOrGiven(resolvePath(folder, entry));
    if (isAbsolute(entry) && !paths.contains(real)) return false;

    return (await disk.list(real)).some((name) => shadow.test(name));
  });

  return (await Promise.all(found)).includes(true);
}

/** The files and folders that a program reads, and what it shows of them. */
function readBy(
  program: string,
  looker: Looker,
  given: Arguments,
  isFed: boolean,
): { files: readonly string[]; shown: Shown } {
  const listsFiles = hasOption(given, '--files');
  const leading = listsFiles || hasOption(given, '-e', '--regexp') ? undefined : looker.leading;
  insist(!leading || leading.test(given.operands[0] ?? ''));

  // To BSD's `uniq`, what follows its file is one to write.
  insist(given.trailing.length <= (looker.mostOperands ?? Infinity));

  const shown = listsFiles || looker.shows === 'names' ? 'names' : 'contents';
  const named = (looker.leading ? given.operands : given.trailing).slice(leading ? 1 : 0);
  const readsFolder =
    shown === 'names' ||
    (program === 'grep' && hasOption(given, '-r')) ||
    (program === 'rg' && !isFed);

  return { files: named.length === 0 && readsFolder ? ['.'] : named, shown };
}

/** Follows the commands of one line, in their order. */
class LineFollower {
  /** Where a command may run. */
  private folders: readonly string[];
  /** A command has run that may have changed any file, or the folder. */
  private isDisturbed = false;

  constructor(
    private readonly text: string,
    private readonly line: CommandLine,
    private readonly start: { readonly given: string; readonly real: string },
    /** False if it only matters that nothing is changed, and not what is shown. */
    private readonly sees: boolean,
  ) {
    this.folders = [start.real];
  }

  async lookOf(command: SimpleCommand, sight: Sight): Promise<Look> {
    try {
      const moved: string[] = [];

      for (const folder of this.folders) moved.push(...(await this.follow(command, folder, sight)));
      insist(!sight.showsDenied || sight.guarded.size > 0);
      if (moved.length > 0) this.move(command, moved);
      if (sight.showsDenied) return 'denied';

      return sight.showsSecret ? 'secret' : sight.leavesRoots ? 'outside' : 'looks';
    } catch {
      // Whatever went wrong, it is not certain.
      sight.signal.throwIfAborted();
      this.isDisturbed = true;

      return 'other';
    }
  }

  /** Unless all that follows depends on it, a `cd` may fail or be in a subshell. */
  private move({ words }: SimpleCommand, moved: readonly string[]): void {
    const isCertain = this.line.vital.has(words);

    this.folders = [...new Set(isCertain ? moved : [...this.folders, ...moved])];
    insist(this.folders.length <= MOST_FOLDERS);
  }

  /** Resolves to the folder that the command changes to, if any. */
  private async follow(command: SimpleCommand, folder: string, sight: Sight): Promise<string[]> {
    const [name, ...args] = command.words;
    const program = name?.isLiteral ? name.value : '';
    const looker = PROGRAMS.get(program);
    insist((looker ?? program === 'git') && command.input.length === 0);
    insist(!(await isShadowed(program, folder, sight)));

    const { words, expanded } = await this.expand(args, folder, sight);

    if (!looker) {
      insist(!this.isDisturbed);
      if (this.sees) await sight.open(folder, '.', 'names');
      await followGit(words, folder, sight, this.sees);

      return [];
    }

    const given = (program === 'find' ? readExpression : readArguments)(
      program === 'echo' ? [] : words,
      looker.options,
    );
    insist(given && given.operands.length <= (looker.mostOperands ?? Infinity));
    insist(program !== 'rg' || !sight.environment.RIPGREP_CONFIG_PATH);
    if (looker.shows === 'nothing') return [];
    if (program === 'cd') return this.changeFolder(given, folder, sight);

    const isFed = this.line.piped.has(command) && !this.text.includes('<');
    const { files, shown } = readBy(program, looker, given, isFed);
    insist(files.length === 0 || !this.isDisturbed);

    // The shell's order may put any of a wildcard's files in the place of the pattern.
    for (const word of this.sees ? new Set([...files, ...expanded]) : []) {
      for (const real of await sight.open(folder, word, shown))
        await seeFolder(program, real, given, shown, sight);
    }

    return [];
  }

  private async expand(
    args: readonly ShellWord[],
    folder: string,
    sight: Sight,
  ): Promise<{ words: string[]; expanded: string[] }> {
    const words: string[] = [];
    const expanded: string[] = [];

    for (const { value, isLiteral } of args) {
      const isText = isLiteral || (/^[\w :=]*\$\?$/.test(value) && this.isDisturbed);
      insist(isText || !this.isDisturbed);

      const found = isText ? [] : await sight.expand(folder, value);

      for (const word of this.sees ? found : []) sight.see(resolvePath(folder, word), 'names');
      words.push(...(found.length > 0 ? found : [value]));
      expanded.push(...found);
    }

    return { words, expanded };
  }

  private async changeFolder(
    { operands: [target] }: Arguments,
    folder: string,
    sight: Sight,
  ): Promise<string[]> {
    insist(target !== undefined && !/^[-~]/.test(target) && !this.isDisturbed);
    insist(!sight.environment.CDPATH || /^\.{0,2}\//.test(target));

    const path = resolvePath(folder, target);
    const [real] = await sight.open(folder, target, 'names');

    // The shell's `..` leads back through a symlink, and the disk's does not.
    const goesUp = this.line.commands.some(
      ({ words }) => words[0]?.value === 'cd' && words.some(({ value }) => value.includes('..')),
    );
    insist(real && (!goesUp || (real === path && this.start.given === this.start.real)));

    return [real];
  }
}

/** How each command of a line is to be taken. `sees` is false to ask only whether it changes nothing. */
export async function looksOf(
  text: string,
  line: CommandLine,
  cwd: string | undefined,
  context: JudgeContext,
  sees = true,
): Promise<Look[]> {
  const { paths } = context.rules;
  const { disk } = paths.workspace;
  const { commands } = line;

  if (
    !disk ||
    !isClear(text, line, paths.project) ||
    line.isIntricate ||
    commands.length > MOST_COMMANDS
  )
    return ['other'];

  const given = cwd ?? paths.workspace.cwd;
  const real = cwd === undefined ? paths.project : await paths.real(cwd);
  const follower = new LineFollower(text, line, { given, real }, sees);
  const looks: Look[] = [];

  for (const command of commands) {
    const sight = await Sight.of(disk, context);

    sight.leavesRoots = !paths.contains(real);
    sight.showsSecret = paths.isSecret(given, real);
    looks.push(await follower.lookOf(command, sight));
  }

  // What is piped into another kind of command may be its program, as in `cat a | sh`.
  for (const [at, command] of [...commands.entries()].reverse()) {
    if (line.piped.has(command) && looks[at] === 'other') looks[at - 1] = 'other';
  }

  return looks;
}

/** Whether a line leaves every file as it is, whatever it shows. */
export async function changesNothing(
  { command, cwd }: CommandAccess,
  context: JudgeContext,
): Promise<boolean> {
  const text = command.trim();
  const line = parseCommandLine(text);
  const isListed = ({ words: [name] }: SimpleCommand): boolean =>
    name?.value === 'git' || PROGRAMS.has(name?.value ?? '');

  return (
    line.commands.every(isListed) &&
    !(await looksOf(text, line, cwd, context, false)).includes('other')
  );
}
