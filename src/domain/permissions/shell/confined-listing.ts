// The files that a pipeline may name to a destructive command, as in `git grep -l a | xargs sed -i …`.
// No pattern is tried: every file that is searched counts. Whatever is not certain throws.
import { namesBelow, resolvePath } from '../../workspace/paths.js';
import type { JudgeContext } from '../verdict.js';
import { type CommandLine, parseCommandLine, type ShellWord } from './command-line.js';
import { WILDCARD } from './confined-operands.js';
import {
  type Effect,
  effectsOf,
  findSelection,
  literal,
  takesOnlyFiles,
} from './confined-programs.js';
import { seeFolder } from './looking-folders.js';
import { trackedFiles } from './looking-git.js';
import {
  type Arguments,
  GIT_COMMANDS,
  hasOption,
  PROGRAMS,
  readArguments,
  readExpression,
} from './looking-programs.js';
import { insist, Sight } from './looking-sight.js';
import type { PossibleCommands } from './possible-commands.js';

type Words = readonly ShellWord[];

/** For one line. Each may walk a tree. */
const MOST_LISTINGS = 16;

const SEARCH =
  '-Filsw -e= --regexp= --files-with-matches --ignore-case --fixed-strings --word-regexp --null';

/** The options with which each prints nothing but names of files. */
const LISTERS: ReadonlyMap<string, string> = new Map([
  ['git grep', `${SEARCH} -EILPz --name-only`],
  ['git ls-files', '-cmz --cached --modified'],
  ['grep', `${SEARCH} -EILPZr --include= --exclude= --exclude-dir=`],
  ['rg', `${SEARCH} -0PSU -Tgt= --glob= --type= --type-not= --files --smart-case`],
]);

const ONLY_NAMES = ['-l', '-L', '--files-with-matches', '--name-only', '--files'];

/** The options with which each passes on some of its lines as they are. */
const FILTERS: ReadonlyMap<string, string> = new Map([
  ['grep', '-EFivw'],
  ['sort', '-ru'],
  ['uniq', ''],
  ['head', '-NUMBER -n='],
  ['tail', '-NUMBER -n='],
]);

/** The words of `xargs` before its program, joined by spaces. */
const PLAIN_XARGS = /^xargs(?: (?:-[0rt]+|--null|--no-run-if-empty|-[nP] ?\d+|-I ?\{\}))*$/;

/** Where a line names these, it may change what Git or ripgrep lists. */
const LISTING_VARIABLE = /^(?:GIT_|RIPGREP_|XDG_|HOME$)/;
const IGNORE_FILE = /\.\w*ignore|\.git\b/;

interface Listing {
  /** The command that lists, then those that filter. */
  readonly stages: readonly Words[];
  /** Who cuts the names at white space, if anyone. The shell also expands their wildcards. */
  readonly splitter?: 'xargs' | 'shell';
}

const valuesIn = (words: Words): string[] => words.map(({ value }) => value);

function isFilter([name, ...args]: Words): boolean {
  const options = FILTERS.get(name?.value ?? '');
  const given = options === undefined ? undefined : readArguments(valuesIn(args), options);

  return (
    given?.operands.length === (name?.value === 'grep' ? 1 : 0) &&
    args.every(({ isLiteral }) => isLiteral)
  );
}

/** The stages of a word that is one substitution of one pipeline. */
function substituted({ value, isLiteral }: ShellWord): Listing | undefined {
  const script = isLiteral ? undefined : /^\$\(([^&]*)\)$/.exec(value)?.[1];
  if (script === undefined) return undefined;

  const line = parseCommandLine(script);
  const last = line.commands.at(-1)?.words;
  const stages = last ? [...(line.feeders.get(last) ?? []), last] : [];

  return line.isPlain &&
    stages.length === line.commands.length &&
    /^(?:git|grep|rg|find)$/.test(stages[0]?.[0]?.value ?? '')
    ? { stages, splitter: 'shell' }
    : undefined;
}

/** The words that a command gets for one listed name. */
function wordsFor(name: string, { splitter }: Listing): ShellWord[] {
  insist(!name.includes('\ufffd') && (splitter !== 'xargs' || !/["'\\]/.test(name)));

  // In quotes, or with `-I`, it stays whole.
  const pieces = new Set([name, ...(splitter ? name.split(/[ \t\n]+/) : [])]);

  return [...pieces].filter(Boolean).map((piece) => {
    insist(!/^[-~]/.test(piece));

    return { ...literal(piece), isLiteral: splitter !== 'shell' || !WILDCARD.test(piece) };
  });
}

/** Each file and folder that the sight has walked below an operand, as a program prints it. */
function walkedBelow(real: string, operand: string, sight: Sight): [string, boolean][] {
  const start = operand === '' || operand.endsWith('/') ? operand : `${operand}/`;
  const walked = [...sight.walked];

  sight.walked.clear();

  return walked.map(([path, isFolder]) => [
    start + (namesBelow(real, path) ?? []).join('/'),
    isFolder,
  ]);
}

async function searchedBy(
  program: string,
  given: Arguments,
  operands: readonly string[],
  folder: string,
  sight: Sight,
): Promise<string[]> {
  insist(program !== 'rg' || !sight.environment.RIPGREP_CONFIG_PATH);

  const names: string[][] = [];

  for (const operand of operands.length > 0 ? operands : ['']) {
    const [real] = await sight.open(folder, operand || '.', 'names');

    if (real) await seeFolder(program, real, given, 'contents', sight);
    names.push(
      real
        ? walkedBelow(real, operand, sight).flatMap(([name, isFolder]) => (isFolder ? [] : name))
        : [operand],
    );
  }

  return names.flat();
}

async function foundBy(args: readonly string[], folder: string, sight: Sight): Promise<string[]> {
  const given = readExpression(args, PROGRAMS.get('find')?.options ?? '');
  insist(given);

  const tests = args.slice(given.operands.length);
  const printAt = tests.findIndex((word) => word.startsWith('-print'));

  // Without a `-print` at the end, what is pruned is printed too.
  insist(printAt < 0 ? !tests.includes('-prune') : printAt === tests.length - 1);

  const selects = findSelection(tests.map(literal), false);
  const onlyFiles = takesOnlyFiles(tests.slice(0, printAt < 0 ? undefined : -1).map(literal));
  const names: string[] = [];

  for (const operand of given.operands.length > 0 ? given.operands : ['.']) {
    const [real] = await sight.open(folder, operand, 'names');
    if (real) await sight.walk(real, 'names');

    const below = real ? walkedBelow(real, operand, sight) : [];

    for (const [name, isFolder] of [[operand, real !== undefined] as const, ...below]) {
      if (!(isFolder && onlyFiles) && (selects?.(name, []) ?? true)) names.push(name);
    }
  }

  return names;
}

/** The listings of one line. */
export class Listings {
  /** The words that stand for what `xargs` reads. */
  private readonly inputs = new Map<ShellWord, Listing>();
  private readonly programs = new Set<string>();
  private followed = 0;

  constructor(
    private readonly line: { text: string; parsed: CommandLine; possible: PossibleCommands },
    private readonly context: JudgeContext,
  ) {}

  /** What an `xargs` that only removes or edits its input destroys, if that comes from a pipeline. */
  effectsOfXargs(words: Words): Effect[] | undefined {
    const stages = this.line.parsed.feeders.get(words);
    if (!stages) return undefined;

    const start = words.findIndex(({ value }) => /^(?:rm|sed|perl)$/.test(value));
    const xargs = valuesIn(words.slice(0, start)).join(' ');
    if (start < 0 || !PLAIN_XARGS.test(xargs)) return undefined;

    const input = literal('{}');
    const given = words.slice(start);
    const command = xargs.includes('-I')
      ? given.map((word) => (word.value === '{}' ? input : word))
      : [...given, input];
    const effects = effectsOf(command);
    const isOperand = effects.some((it) => it.type === 'remove' && it.operands.includes(input));
    const isInWord = xargs.includes('-I') && valuesIn(given).some((it) => /.\{\}|\{\}./s.test(it));
    if (!isOperand || isInWord) return undefined;

    const isWhole = / -[rt]*0| --null/.test(xargs);

    this.inputs.set(input, { stages, splitter: isWhole ? undefined : 'xargs' });

    return effects;
  }

  /** Undefined if the word is no listing. */
  listingOf(word: ShellWord): Listing | undefined {
    return this.inputs.get(word) ?? substituted(word);
  }

  /** The words that it may become in a real folder. */
  async wordsOf(listing: Listing, folder: string): Promise<ShellWord[]> {
    const [lister = [], ...filters] = listing.stages;
    const { disk } = this.context.rules.paths.workspace;
    insist(disk && filters.every(isFilter) && ++this.followed <= MOST_LISTINGS);

    const names = await this.namesFrom(lister, folder, await Sight.of(disk, this.context));

    return names.flatMap((name) => wordsFor(name, listing));
  }

  private async namesFrom(lister: Words, folder: string, sight: Sight): Promise<string[]> {
    const words: string[] = [];

    for (const { value, isLiteral } of lister) {
      const found = isLiteral ? [] : await sight.expand(folder, value);

      words.push(...(found.length > 0 ? found : [value]));
    }

    const length = words[0] === 'git' ? 2 : 1;
    const [program, args] = [words.slice(0, length).join(' '), words.slice(length)];

    this.checkSteady(program);
    if (program === 'find') return foundBy(args, folder, sight);

    const options = LISTERS.get(program);
    const given = options === undefined ? undefined : readArguments(args, options);
    insist(given);
    if (program === 'git ls-files') return trackedFiles(given.operands, folder, sight);

    const patterns = hasOption(given, '-e', '--regexp', '--files') ? 0 : 1;
    const operands = given.operands.slice(patterns);
    insist(hasOption(given, ...ONLY_NAMES));
    if (program !== 'git grep') return searchedBy(program, given, operands, folder, sight);

    // What is no file may be a commit, unless it follows the pattern and `--`.
    for (const word of given.separator === patterns ? [] : operands)
      insist(word.includes('*') || (await sight.disk.kindOf(resolvePath(folder, word))));

    return trackedFiles(operands, folder, sight);
  }

  /** Throws if the line may itself change what is tracked or ignored. */
  private checkSteady(program: string): void {
    const { text, possible } = this.line;
    const changesIndex = ([name, verb]: Words): boolean =>
      name?.value === 'git' && !GIT_COMMANDS.has(verb?.value ?? '');

    this.programs.add(program);
    insist(!possible.variables.some(({ name }) => LISTING_VARIABLE.test(name)));
    insist(!program.startsWith('git') || !possible.commands.some(changesIndex));
    insist(!this.programs.has('rg') || (this.programs.size === 1 && !IGNORE_FILE.test(text)));
  }
}
