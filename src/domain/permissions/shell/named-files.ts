import { compileGlob } from '../../base/glob.js';
import { baseName, parentOf, resolvePath } from '../../workspace/paths.js';
import type { Rule } from '../rule.js';
import type { JudgeContext } from '../verdict.js';
import type { FileUse, WorkspaceRules } from '../workspace-rules.js';
import type { ShellWord } from './command-line.js';
import type { PossibleCommands } from './possible-commands.js';
import { gitVerbAt, programOf } from './programs.js';

/** Their arguments are text, even where a file has that name. */
const PRINTERS = /^(?:echo|printf)$/;

/** Their arguments are files that they change. */
const CHANGERS = /^(?:rm|mv|tee|truncate|shred|unlink|touch)$/;

/** They open no file, so it is no matter what else a wildcard brings them. */
const LISTERS = /^(?:ls|du|stat)$/;

/** Every name is looked up in each of them. */
const MOST_FOLDERS = 8;

/** A name with stars or question marks, and nothing else that a glob could read differently. */
const WILDCARD_NAME = /^(?=.*[*?])[\p{L}\p{N}_.*?-]{1,255}$/u;

/** Only the shell knows where `~user` leads, or `..` after what may be a symlink. */
export const UNCLEAR_PATH = /^~[^/]|(?:^|\/)(?!\.\.?\/)[^/]+\/(?:\.?\/)*\.\.(?:\/|$)/;

/** As in `HEAD:a`, `:0:a` and `@{1}:./a`, but not the pathspecs `:!a` and `:(exclude)a`. */
const FILE_IN_COMMIT = /^(?::\d|[^:-][^:]*)?:([^!^(/].*)$/;

/** A word that may name a file, and how many commands start before it. */
type Name = Omit<ShellWord, 'isQuoted'> & { readonly position: number };

function isOperand({ value }: Pick<ShellWord, 'value'>): boolean {
  return value !== '' && !value.startsWith('-');
}

function changedBy(program: string, args: readonly ShellWord[]): readonly ShellWord[] {
  if (CHANGERS.test(program)) return args;

  if (program === 'cp') {
    const option = args.findIndex(({ value }) => value === '-t');

    return option < 0 ? args.slice(-1) : args.slice(option + 1, option + 2);
  }

  const isInPlace = program === 'sed' && args.some(({ value }) => /^-[Enr]*i|^--in/.test(value));

  // The first operand is the script.
  return isInPlace ? args.filter(isOperand).slice(1) : [];
}

function readBy(program: string, args: readonly ShellWord[]): readonly ShellWord[] {
  if (LISTERS.test(program)) return args.filter(({ value }) => !/[*?]/.test(value));

  return PRINTERS.test(program) || CHANGERS.test(program) ? [] : args;
}

function namedFiles({ commands, redirects }: PossibleCommands, use: FileUse): Name[] {
  const usedBy = use === 'edit' ? changedBy : readBy;

  const redirected = redirects
    .filter(({ writes }) => writes === (use === 'edit'))
    .map(({ path, position }) => ({ value: path, isLiteral: true, position }));

  // After a wrapper, one word is part of many commands. The last may run in the most folders.
  const positions = new Map<ShellWord, number>();

  for (const [position, [first, ...args]] of commands.entries()) {
    for (const word of usedBy(programOf(first?.value ?? ''), args)) positions.set(word, position);
  }

  const given = [...positions].map(([{ value, isLiteral }, position]) => ({
    value: value.replace(/^[\w-]+=/, ''),
    isLiteral,
    position,
  }));

  return [...redirected, ...given].filter(isOperand);
}

/**
 * Where the line's commands may run, each with the position from which they may. A `cd` can fail
 * or be in a subshell, so no earlier folder is dropped.
 */
export function workingFolders(
  { commands }: PossibleCommands,
  starts: readonly string[],
  rules: WorkspaceRules,
): Map<string, number> {
  const folders = new Map(starts.map((start) => [start, 0]));

  for (const [position, words] of commands.entries()) {
    if (words[0]?.value !== 'cd' && words[0]?.value !== 'pushd') continue;

    const target = words.slice(1).at(-1)?.value ?? '~';

    for (const from of [...folders.keys()].reverse()) {
      const folder = rules.resolve(from, target);

      if (!folders.has(folder) && folders.size < MOST_FOLDERS) folders.set(folder, position + 1);
    }
  }

  return folders;
}

/** The files that the shell would put in place of a wildcard in the path's last name. */
export async function expansionsOf(path: string, { paths }: WorkspaceRules): Promise<string[]> {
  const [folder, glob] = [parentOf(path), baseName(path)];
  if (!WILDCARD_NAME.test(glob)) return [];

  const fits = compileGlob(glob, false);
  const names = (await paths.workspace.disk?.list(folder).catch(() => undefined)) ?? [];

  return names
    .filter((name) => fits(name) && (glob.startsWith('.') || !name.startsWith('.')))
    .map((name) => resolvePath(folder, name));
}

async function namedPaths(
  possible: PossibleCommands,
  use: FileUse,
  cwd: string | undefined,
  rules: WorkspaceRules,
): Promise<Set<string>> {
  const names = namedFiles(possible, use);

  // Starting in a folder names it, as `cd` would. Its `..` is that of where it really is.
  const named = cwd === undefined ? [] : [cwd, await rules.paths.realOrGiven(cwd)];
  const starts = cwd === undefined ? [rules.paths.workspace.cwd] : named;
  const paths = new Set(use === 'read' ? named : []);

  for (const [folder, since] of workingFolders(possible, starts, rules)) {
    for (const { value, isLiteral } of names.filter(({ position }) => position >= since)) {
      const path = rules.resolve(folder, value);
      const expansions = isLiteral ? [] : await expansionsOf(path, rules);

      for (const each of [path, ...expansions]) paths.add(each);
    }
  }

  return paths;
}

/** The names of the files whose contents Git is told to take from its objects. */
function shownByGit(verb: string, args: readonly string[]): string[] {
  const isPatch = args.some((word) => /^(?:-[puUL]|--patch)/.test(word));
  if (
    !/^(?:show|cat-file|diff|grep|blame|annotate|archive)$/.test(verb) &&
    !(verb === 'log' && isPatch)
  )
    return [];

  // Elsewhere, a word may as well be a pattern or the value of an option.
  const separator = args.indexOf('--');
  const takesFiles = /^(?:blame|annotate|archive)$/.test(verb);

  return args.flatMap((word, at) => {
    if (takesFiles || (separator >= 0 && at > separator)) return /^[-:]/.test(word) ? [] : word;

    return verb === 'grep' ? [] : (FILE_IN_COMMIT.exec(word)?.[1] ?? []);
  });
}

async function topOf(start: string, { paths }: WorkspaceRules): Promise<string> {
  for (let folder = start; folder !== parentOf(folder); folder = parentOf(folder)) {
    if (await paths.workspace.disk?.kindOf(resolvePath(folder, '.git'))) return folder;
  }

  return start;
}

/** The files that a line plainly names in a commit. They need not be on the disk. */
export async function committedPaths(
  possible: PossibleCommands,
  cwd: string | undefined,
  rules: WorkspaceRules,
  skips: (words: readonly ShellWord[]) => boolean = () => false,
): Promise<string[]> {
  const folders = workingFolders(possible, [cwd ?? rules.paths.workspace.cwd], rules);
  const paths: string[] = [];

  for (const [position, words] of possible.commands.entries()) {
    if (programOf(words[0]?.value ?? '') !== 'git' || skips(words)) continue;

    const args = words.slice(1).map(({ value }) => value);
    const at = gitVerbAt(args);
    const names = shownByGit(args[at] ?? '', args.slice(at + 1));
    const move = args.find((_, index) => index < at && args[index - 1] === '-C') ?? '.';

    for (const [start, since] of folders) {
      if (names.length === 0 || position < since) continue;

      const folder = rules.resolve(start, move);
      const top = await topOf(folder, rules);

      // A name after a colon starts at the repository's top, unless it starts with dots.
      for (const name of names) {
        const isFromTop = !args.includes(name) && !/^\.\.?\//.test(name);

        paths.push(resolvePath(isFromTop ? top : folder, name));
      }
    }
  }

  return paths;
}

/** The rule for a file that the line plainly names. What a program opens by itself is unseen. */
export async function ruleForNamedFile(
  possible: PossibleCommands,
  cwd: string | undefined,
  context: JudgeContext,
  effect: 'ask' | 'deny' = 'deny',
): Promise<Rule | undefined> {
  const { rules, toolName } = context;
  const { paths } = rules;
  const { disk } = paths.workspace;

  for (const use of ['read', 'edit'] as const) {
    const patterned = rules
      .aboutFiles(effect, use, toolName)
      .filter(({ pattern }) => pattern?.type === 'path');
    if (patterned.length === 0) continue;

    const denying = await rules.finder('deny', patterned);

    const committed = use === 'read' ? await committedPaths(possible, cwd, rules) : [];
    const broken = committed.map(denying).find(Boolean);
    if (broken) return broken;

    for (const path of await namedPaths(possible, use, cwd, rules)) {
      const rule = denying(path) ?? denying(await paths.realOrGiven(path));
      if (!rule) continue;

      // A word that no file is called by is just a word.
      if (use === 'edit' || !disk || (await disk.kindOf(path)) !== undefined) return rule;
    }
  }

  return undefined;
}
