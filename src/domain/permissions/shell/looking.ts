// Which of a line's commands only look. Every doubt here counts against a command.
import type { LocalDiskPort } from '../../../ports/local-disk.js';
import { compileGlob } from '../../base/glob.js';
import { KIB } from '../../base/limits.js';
import { isAbsolute, isWindowsPath, parentOf, resolvePath } from '../../workspace/paths.js';
import type { CommandAccess } from '../access.js';
import type { JudgeContext } from '../verdict.js';
import {
  type CommandLine,
  parseCommandLine,
  type ShellWord,
  type SimpleCommand,
} from './command-line.js';
import { followGit } from './looking-git.js';
import {
  type Arguments,
  hasOption,
  PROGRAMS,
  readArguments,
  readExpression,
  valuesOf,
} from './looking-programs.js';
import { insist, type Shown, Sight } from './looking-sight.js';

const MOST_COMMANDS = 32;
const MOST_FOLDERS = 8;
const IGNORE_FILE_BYTES = 256 * KIB;

/** What bash, PowerShell and cmd all read in the same way. */
const PORTABLE_LINE = /^[\w ./:=+,&|-]*$/;

/** A glob for a name that grep, ripgrep and Berth read alike. */
const NAME_GLOB = /^[\w.*-]{1,100}$/;

/** A line of an ignore file that may let ripgrep into `.git`. */
const UNHIDES_GIT = /^!(?:.*\/)?(?:\.git|\.?\*+)\/?\s*$/m;

/** `asks` only looks too, but at a secret or outside the roots. */
export type Look = 'looks' | 'asks' | 'other';

/** Whether the line does nothing but run its commands, whichever shell gets it. */
export function isClear(text: string, line: CommandLine, project: string): boolean {
  const isMisread = isWindowsPath(project) && !PORTABLE_LINE.test(text);

  return line.isPlain && !isMisread && line.commands.length > 0;
}

function fitsAny(globs: readonly string[]): (name: string) => boolean {
  const tests = globs
    .filter((glob) => NAME_GLOB.test(glob))
    .map((glob) => compileGlob(glob, false));

  return (name) => tests.some((fits) => fits(name));
}

/** A test for the names that these globs certainly leave out. */
function fitsNone(globs: readonly string[]): (name: string) => boolean {
  const fits = fitsAny(globs);
  const areClear = globs.length > 0 && globs.every((glob) => NAME_GLOB.test(glob));

  return (name) => areClear && !fits(name);
}

function walkAsGrep(folder: string, given: Arguments, sight: Sight): Promise<void> {
  const skipsFolder = fitsAny(valuesOf(given, '--exclude-dir'));
  const [included, excluded] = [valuesOf(given, '--include'), valuesOf(given, '--exclude')];
  let skipsFile = excluded.length > 0 ? fitsAny(excluded) : fitsNone(included);

  // Together, their order decides, and not in the same way everywhere.
  if (included.length > 0 && excluded.length > 0) skipsFile = () => false;

  return sight.walk(folder, 'contents', (name, isFolder) =>
    isFolder ? skipsFolder(name) : skipsFile(name),
  );
}

/** Whether ripgrep leaves out at least what Berth's own search does. */
async function honoursIgnoreFiles(start: string, disk: LocalDiskPort): Promise<boolean> {
  for (const name of ['.gitignore', '.ignore', '.rgignore']) {
    const file = await disk.readDocument(resolvePath(start, name), IGNORE_FILE_BYTES);
    if (file && (file.truncated || UNHIDES_GIT.test(file.text))) return false;
  }

  for (let folder = start; folder !== parentOf(folder); folder = parentOf(folder)) {
    if (await disk.kindOf(resolvePath(folder, '.git'))) return true;
  }

  return false;
}

async function walkAsRipgrep(
  folder: string,
  given: Arguments,
  shown: Shown,
  sight: Sight,
): Promise<void> {
  const globs = valuesOf(given, '-g', '--glob').filter((glob) => !glob.startsWith('!'));
  if (!(await honoursIgnoreFiles(folder, sight.disk))) return sight.walk(folder, shown);
  if (globs.length === 0) return sight.walkUnignored(folder, shown);

  // A glob brings back what is ignored.
  const skipsFile = fitsNone(globs);

  return sight.walk(folder, shown, (name, isFolder) => !isFolder && skipsFile(name));
}

/** Takes note of what a program shows of a folder that it is given. */
async function enter(
  program: string,
  folder: string,
  given: Arguments,
  shown: Shown,
  sight: Sight,
): Promise<void> {
  if (shown === 'names' && !sight.hidesNames) return;

  if (program === 'rg') return walkAsRipgrep(folder, given, shown, sight);
  if (program === 'grep' && hasOption(given, '-r')) return walkAsGrep(folder, given, sight);
  if (program === 'find') return sight.walk(folder, shown);
  if (program !== 'ls' || hasOption(given, '-d')) return;

  const skips = (name: string): boolean =>
    name.startsWith('.') && !hasOption(given, '-a', '-A', '--all');
  if (hasOption(given, '-R')) return sight.walk(folder, shown, skips);

  for (const name of await sight.disk.list(folder)) {
    if (!skips(name)) sight.see(resolvePath(folder, name), shown);
  }
}

/** Whether the `PATH` may lead to a file of the project for this name. */
async function isShadowed(
  program: string,
  folder: string,
  { rules, disk }: Sight,
): Promise<boolean> {
  const { environment, paths } = rules;
  const path = environment.PATH ?? environment.Path;

  // Git starts its helpers, such as `git-lfs`, by the same way.
  const shadow = new RegExp(
    `^${program}(?:$|\\.(?:exe|com|bat|cmd)$${program === 'git' ? '|-lfs' : ''})`,
    'i',
  );

  const found = (path?.split(isWindowsPath(folder) ? ';' : ':') ?? []).map(async (entry) => {
    const real = await paths.realOrGiven(resolvePath(folder, entry));
    if (isAbsolute(entry) && !paths.contains(real)) return false;

    return (await disk.list(real)).some((name) => shadow.test(name));
  });

  return (await Promise.all(found)).includes(true);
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
      if (moved.length > 0) this.move(moved);

      return sight.needsPermission ? 'asks' : 'looks';
    } catch {
      // Whatever went wrong, it is not certain.
      sight.signal.throwIfAborted();
      this.isDisturbed = true;

      return 'other';
    }
  }

  /** Unless all that follows depends on it, a `cd` may fail or be in a subshell. */
  private move(moved: readonly string[]): void {
    const isCertain =
      /^cd [^|&]*&&/.test(this.text) &&
      !/[;\n]|\|\||(?<![&>])&(?!&)|\bcd\b.*\bcd\b/.test(this.text);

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
    insist(program !== 'rg' || !sight.rules.environment.RIPGREP_CONFIG_PATH);
    if (looker.shows === 'nothing') return [];
    if (program === 'cd') return this.changeFolder(given, folder, sight);

    const listsFiles = hasOption(given, '--files');
    const leading = listsFiles || hasOption(given, '-e', '--regexp') ? undefined : looker.leading;
    insist(!leading || leading.test(given.operands[0] ?? ''));

    // To BSD's `uniq`, what follows its file is one to write.
    insist(given.trailing.length <= (looker.mostOperands ?? Infinity));

    const shown = listsFiles ? 'names' : looker.shows;
    const named = (looker.leading ? given.operands : given.trailing).slice(leading ? 1 : 0);
    const isFed = this.line.piped.has(command) && !this.text.includes('<');
    const readsFolder =
      shown === 'names' ||
      (hasOption(given, '-r') && program === 'grep') ||
      (program === 'rg' && !isFed);
    const files = named.length === 0 && readsFolder ? ['.'] : named;
    insist(files.length === 0 || !this.isDisturbed);

    // The shell's order may put any of a wildcard's files in the place of the pattern.
    for (const word of this.sees ? new Set([...files, ...expanded]) : []) {
      for (const real of await sight.open(folder, word, shown))
        await enter(program, real, given, shown, sight);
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
    insist(!sight.rules.environment.CDPATH || /^\.{0,2}\//.test(target));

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

    if (!paths.contains(real) || paths.isSecret(given, real)) sight.needsPermission = true;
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
