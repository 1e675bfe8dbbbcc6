// What "always" covers: a command's words and options, with its paths, numbers and messages left
// open. Every doubt here keeps a word as it is, or leaves only the exact line.
import { baseName, resolvePath } from '../../workspace/paths.js';
import type { CommandScope } from '../grant.js';
import { RunsLater } from '../runs-later.js';
import type { WorkspaceRules } from '../workspace-rules.js';
import type { ShellWord, SimpleCommand } from './command-line.js';
import { covers, isSpecial } from './coverage.js';
import { expansionsOf, UNCLEAR_PATH } from './named-files.js';
import * as programs from './programs.js';

const MOST_WORDS = 256;
const MOST_FOLDERS = 8;
/** Of a wildcard's files, or of those below a folder that is read whole. */
const MOST_FILES = 2000;

const OPEN_PART = /^<(?:paths?|number|message)>$/;
const NUMBER = /^(-[a-zA-Z]?|\+|--?[\w-]+=)?\d+(?:\.\d+)?$/;
const OPTION_WITH_VALUE = /^(--?[\w-]+=)?(.*)$/s;

/** No program takes these characters for a wildcard, a revision, a list or an address. */
const PLAIN_PATH = /^[\p{L}\p{N}_.~/][\p{L}\p{N}_./ -]*$/u;
const LAST_NAME_WILDCARD = /^(?:[\w.~-]*\/)*(?!\.)[\w.*?-]+$/;
const PATH_START = /^(?:\.\.?|~)(?:\/|$)|^\//;

/** A command that names no secret and nothing outside the roots. */
interface Pattern {
  readonly words: readonly ShellWord[];
  /** One for each word. */
  readonly parts: readonly string[];
  /** False if only the exact line may be remembered. */
  readonly isGrantable: boolean;
}

/** `git add a b` is `git add <paths>`, like `git add a`. */
function joined(parts: readonly string[]): string[] {
  return parts.filter((part, index) => part !== '<paths>' || parts[index - 1] !== part);
}

/** A bare word may be a verb, as in `make clean`, even where a file has that name. */
function isFileName(value: string, exists: boolean, command: string): boolean {
  if (exists) return /[./]/.test(value) || programs.takesFiles(command);
  if (!PLAIN_PATH.test(value)) return false;
  if (PATH_START.test(value) || programs.TAKES_ONLY_FILES.test(command)) return true;
  if (programs.TAKES_PACKAGES.test(command) || value.includes(' ')) return false;

  return programs.FILE_EXTENSION.test(value);
}

export function scopeOf({ words, parts }: Pattern): CommandScope {
  const end = words.findIndex((word, at) => !word.isLiteral || parts[at]?.endsWith('<message>'));
  const leading = end < 0 ? words : words.slice(0, end);

  return { type: 'command', words: leading.map(({ value }) => value), pattern: joined(parts) };
}

export function isCovered(scope: CommandScope, { words, parts }: Pattern): boolean {
  if (JSON.stringify(scope.pattern) === JSON.stringify(joined(parts))) return true;
  if (!covers(scope.words, words)) return false;

  const rest = parts.slice(scope.words.length);
  if (!scope.pattern) return rest.every((part) => OPEN_PART.test(part));

  // The same words are covered also once a file that one of them names has come or gone.
  return rest.length === 0 && scope.pattern.length <= words.length;
}

/** Finds the patterns of one line's commands. It must `follow` each of them, in their order. */
export class Patterns {
  /** Where a command may run. A `cd` can fail or be in a subshell, so none is dropped. */
  private folders: readonly string[];
  private isLost = false;
  private readonly runsLater: RunsLater;

  constructor(
    private readonly rules: WorkspaceRules,
    start: string,
  ) {
    this.folders = [start];
    this.runsLater = new RunsLater(rules);
  }

  /** Undefined if no grant but one for the exact line may cover the command. */
  async of({ words, input }: SimpleCommand): Promise<Pattern | undefined> {
    if (this.isLost || words.length > MOST_WORDS || input.length > 0) return undefined;

    const values = words.map(({ value }) => value);
    const start = programs.programAt(values);
    const command = [programs.programOf(values[start] ?? ''), ...values.slice(start + 1)].join(' ');
    const parts = values.slice(0, start + 1);
    if (words.slice(0, parts.length).some(({ isLiteral }) => !isLiteral)) return undefined;

    const first = parts.length + (programs.TAKES_FILES_AFTER_VERB.test(command) ? 1 : 0);

    for (const [index, word] of words.entries()) {
      if (index <= start) continue;

      const isVerb = index < first;
      const part = isVerb ? word.value : await this.partOf(word, values[index - 1] ?? '', command);
      if (part === undefined) return undefined;

      parts.push(part);
    }

    if (await this.readsSecrets(words, parts, command)) return undefined;

    const isGrantable =
      (programs.RUNS_TESTS.test(command) || !isSpecial(words.slice(start))) &&
      !programs.isDrastic(parts.slice(start));

    return { words, parts: isGrantable ? parts : values, isGrantable };
  }

  /** Takes note of a command that changes the folder. Once that may leave the roots, nothing fits. */
  async follow({ words: [first, target, ...more] }: SimpleCommand): Promise<void> {
    if (!/^(?:cd|pushd|popd)$/.test(first?.value ?? '')) return;

    const isPlain = target?.isLiteral && more.length === 0 && !/^[-+]/.test(target.value);
    const paths = isPlain ? this.pathsOf(target.value) : undefined;

    if (paths && paths.length * 2 <= MOST_FOLDERS && (await this.areOrdinary(paths, 'cd'))) {
      const real = await Promise.all(paths.map((path) => this.rules.paths.real(path)));

      this.folders = [...new Set([...this.folders, ...real])];
    } else {
      this.isLost = true;
    }
  }

  private async partOf(
    word: ShellWord,
    previous: string,
    command: string,
  ): Promise<string | undefined> {
    if (!word.isLiteral) return this.partOfExpansion(word.value, command);

    const [, option = '', value = ''] = OPTION_WITH_VALUE.exec(word.value) ?? [];
    const paths = this.pathsOf(value);
    if (!paths) return undefined;

    const existing = await this.existing(paths);
    const number = NUMBER.exec(word.value);
    const introducer = option.slice(0, -1) || previous;
    if (!(await this.areOrdinary(existing, command))) return undefined;

    if (number) return `${number[1] ?? ''}<number>`;
    if (/^(?:-\S|$)/.test(value) || value === '-') return word.value;
    if (programs.FOLDER_OPTION.test(introducer)) return undefined;

    const isText =
      word.isQuoted &&
      (programs.MESSAGE_OPTION.test(introducer) || programs.TAKES_TEXT.test(command));
    const isPath = isText
      ? existing.length > 0 && !programs.MESSAGE_OPTION.test(introducer)
      : isFileName(value, existing.length > 0, command);

    const mayBePath = isPath || PATH_START.test(value);

    if (mayBePath && !(await this.areOrdinary(paths, command))) return undefined;
    if (isPath) return !option && programs.takesFiles(command) ? '<paths>' : `${option}<path>`;

    const isProse =
      word.isQuoted && !programs.CODE_OPTION.test(introducer) && programs.isProse(value);

    return isText || isProse ? `${option}<message>` : word.value;
  }

  private async partOfExpansion(value: string, command: string): Promise<string | undefined> {
    if (/^[\w :=]*\$\?$/.test(value) && programs.TAKES_TEXT.test(command)) return value;

    const globs = LAST_NAME_WILDCARD.test(value) ? this.pathsOf(value) : undefined;
    if (!globs || !programs.takesFiles(command)) return undefined;

    const paths = (await Promise.all(globs.map((glob) => expansionsOf(glob, this.rules)))).flat();
    const arePlain =
      paths.length > 0 &&
      paths.length <= MOST_FILES &&
      paths.every((path) => !baseName(path).startsWith('-'));

    return arePlain && (await this.areOrdinary(paths, command)) ? '<paths>' : undefined;
  }

  /** Whether a command that shows all that is in a folder may come upon a secret there. */
  private async readsSecrets(
    words: readonly ShellWord[],
    parts: readonly string[],
    command: string,
  ): Promise<boolean> {
    if (!programs.READS_FOLDERS.test(command)) return false;

    const { disk } = this.rules.paths.workspace;
    const named = words.filter((_, index) => parts[index] === '<paths>');
    if (named.some(({ isLiteral }) => !isLiteral)) return true;

    // A search without a path is in the working folder, and a lone path may be what it looks for.
    const operands = parts.slice(1).filter((part) => /^(?!-|<number>)/.test(part));
    const isAllNamed =
      command.startsWith('git ') || (parts.at(-1) === '<paths>' && operands.length > 1);
    const names = [...named.map(({ value }) => value), ...(isAllNamed ? [] : ['.'])];
    const queue = names.flatMap((name) => this.pathsOf(name) ?? []);

    for (const path of queue) {
      if (!disk || queue.length > MOST_FILES) return true;
      if (!(await this.areOrdinary([path], command))) return true;
      if (baseName(path) === '.git' || (await disk.kindOf(path)) !== 'folder') continue;

      const entries = await disk.list(path).catch(() => []);
      for (const name of entries) queue.push(resolvePath(path, name));
    }

    return false;
  }

  /** What a word names in each of the folders. Undefined if that is not clear. */
  private pathsOf(value: string): string[] | undefined {
    if (UNCLEAR_PATH.test(value)) return undefined;
    if (value.startsWith('~') && this.rules.userHome === undefined) return undefined;

    return this.folders.map((folder) => this.rules.resolve(folder, value));
  }

  private async existing(paths: readonly string[]): Promise<string[]> {
    const { disk } = this.rules.paths.workspace;
    const kinds = await Promise.all(paths.map(async (path) => disk?.kindOf(path)));

    return paths.filter((_, index) => kinds[index] !== undefined);
  }

  /** Whether they are in the roots, hold no secrets and, if they may be written, do not run later. */
  private async areOrdinary(named: readonly string[], command: string): Promise<boolean> {
    const { paths } = this.rules;
    const mayWrite = !programs.ONLY_READS.test(command);

    for (const path of named) {
      const real = await paths.real(path).catch(() => undefined);

      if (real === undefined || !paths.contains(real) || paths.isSecret(path, real)) return false;
      if (mayWrite && (await this.runsLater.has(path, real))) return false;
    }

    return true;
  }
}
