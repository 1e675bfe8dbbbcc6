// What a command destroys, by its words alone.
import type { GitState } from '../../../ports/checkpoints.js';
import type { ShellWord } from './command-line.js';
import { escapes } from './coverage.js';
import { GIT_VALUED_OPTION, gitVerbAt, programOf } from './programs.js';

type Words = readonly ShellWord[];

/** Picks files by the names that lead to them from an operand, which is given as it was written. */
type Selection = (operand: string, names: readonly string[]) => boolean;

export interface Removal {
  readonly type: 'remove';
  readonly operands: Words;
  /** It writes to where a symlink leads. */
  readonly follows?: boolean;
  /** It puts a command's output there. */
  readonly isOutput?: boolean;
  /** Such a file is mostly new, so a name that cannot be known is no reason to ask. */
  readonly isMostlyNew?: boolean;
  readonly selects?: Selection;
  readonly states?: readonly GitState[];
  /** The operands start at these folders, one within the other. */
  readonly within?: Words;
}

export interface Transfer {
  readonly type: 'move' | 'copy' | 'link';
  readonly sources: Words;
  readonly destination: ShellWord;
  /** The destination is the new name, even if it is a folder. */
  readonly isExact: boolean;
}

export interface Link extends Omit<Transfer, 'type'> {
  /** Its sources start at the link's own folder. */
  readonly isFromLink: boolean;
}

export type Effect = Removal | Transfer | { readonly type: 'unknown' };

const UNKNOWN: Effect = { type: 'unknown' };
const FIND_ACTION = /^-(?:delete|exec|execdir|ok|okdir)$/;

/** Wrappers that start one program with the words after it, and hand no line to a shell. */
const PLAIN_WRAPPER = /^(?:xargs|timeout|time|env|nice|nohup|command|-exec|-execdir)$/;

/** A word of such a wrapper's own. One that takes the next as its value is not among them. */
const WRAPPER_OPTION = /^(?:-[0rv]+|-[nLP]\d*|-I\{\}|\{\}|\d[\d.]*[smh]?|\w+=.*)$/s;

/** To these, `rm` or `install` is text, a file or a subcommand of their own. */
const RUNS_NO_ARGUMENT = /^(?:[ef]?grep|rg|echo|printf|cat|wc|ls|git|npm|pip3?|cargo|go|make)$/;

/** Each replaces a file by a packed one with this suffix, or the reverse. */
const PACKERS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    '.gz': 'gzip gunzip pigz unpigz',
    '.bz2': 'bzip2 bunzip2 pbzip2 lbzip2',
    '.xz': 'xz unxz',
    '.lzma': 'lzma unlzma',
    '.lz': 'lzip',
    '.Z': 'compress uncompress',
    '.zst': 'zstd unzstd',
    '.lz4': 'lz4 unlz4',
    '.br': 'brotli',
  }).flatMap(([suffix, names]) => names.split(' ').map((name) => [name, suffix] as const)),
);

export function literal(value: string): ShellWord {
  return { value, isLiteral: true, isQuoted: false };
}

interface Arguments {
  readonly operands: Words;
  readonly has: (option: RegExp) => boolean;
  readonly valuesOf: (option: RegExp) => Words;
}

/** `valued` matches the options whose value is the next word. */
function read(args: Words, valued = /^$/): Arguments {
  const operands: ShellWord[] = [];
  const options: { name: string; value?: ShellWord }[] = [];
  const rest = [...args];

  for (let word = rest.shift(); word; word = rest.shift()) {
    const [, name, value] = /^(--[\w-]+)=(.*)$/s.exec(word.value) ?? [];

    if (word.value === '--') operands.push(...rest.splice(0));
    else if (!/^-./.test(word.value)) operands.push(word);
    else if (name) options.push({ name, value: { ...word, value: value ?? '' } });
    else
      options.push({ name: word.value, value: valued.test(word.value) ? rest.shift() : undefined });
  }

  return {
    operands,
    has: (pattern: RegExp): boolean => options.some(({ name }) => pattern.test(name)),
    valuesOf: (pattern: RegExp): ShellWord[] =>
      options.flatMap(({ name, value }) => (value && pattern.test(name) ? value : [])),
  };
}

function remove(operands: Words, more?: Partial<Removal>): Effect[] {
  return [{ type: 'remove', operands, ...more }];
}

/** What `>` does to these files. */
export function output(files: Words): Effect[] {
  return files.flatMap((file) =>
    remove([file], { follows: true, isOutput: true, isMostlyNew: true }),
  );
}

/** `short` is the option's letter, after those that may share its dash. */
function outputOption(args: Words, short: string, long: string): Effect[] {
  const option = new RegExp(`^(?:-${short}|--${long})$`);
  const withValue = new RegExp(`^-${short}(.+)$`, 's');

  const attached = args.flatMap((word) => {
    const value = withValue.exec(word.value)?.[1];

    return value ? { ...word, value } : [];
  });

  return output([...read(args, option).valuesOf(option), ...attached]);
}

function pack(program: string, suffix: string, args: Words): Effect[] {
  const { operands, has } = read(args, /^(?:-[STop]|--suffix|--threads)$/);
  if (has(/^-[a-zA-Z\d]*[clt]|^--(?:stdout|to-stdout|list|test)/)) return [];

  const keeps = /zst|lz4|br/.test(suffix) ? !has(/^--rm$/) : has(/^-\w*k|^--keep/);
  const unpacks = /^[bg]?un/.test(program) || has(/^-\w*d|^--(?:de|un)compress/);
  const results = operands.map((word) => ({
    ...word,
    value: unpacks ? word.value.replace(/\.\w+$/, '') : word.value + suffix,
  }));

  return [...(keeps ? [] : remove(operands)), ...(has(/^-\w*f|^--force/) ? output(results) : [])];
}

/** The links that a command makes. They destroy nothing, but later commands reach through them. */
export function linkOf([first, ...args]: Words): Link | undefined {
  const program = programOf(first?.value ?? '');
  if (program !== 'ln' && program !== 'cp') return undefined;

  const { operands, has } = read(args);
  const isSymbolic = has(/^-[a-zA-Z]*s|^--sym/);
  if (program === 'cp' && !isSymbolic && !has(/^-[a-zA-Z]*l|^--link/)) return undefined;

  const here = operands.length === 1 ? [literal('.')] : [];
  const [made] = transfer('ln', [literal('-f'), ...args, ...here]);

  return made?.type === 'link'
    ? { ...made, isFromLink: isSymbolic && !has(/^-[a-zA-Z]*r|^--relative/) }
    : undefined;
}

function transfer(program: string, args: Words): Effect[] {
  const { operands, has, valuesOf } = read(args, /^(?:-[a-z]*t|-[Smog]|--target-directory)$/);
  const [folder] = valuesOf(/^(?:-[a-z]*t|--target-directory)$/);
  const sources = folder ? operands : operands.slice(0, -1);
  const destination = folder ?? operands.at(-1);
  const isForced = has(/^-\w*f|^--force/);
  const isIdle =
    (program === 'ln' && !isForced) ||
    (program === 'cp' && !isForced && has(/^-[a-zA-Z]*n|^--no-clobber/)) ||
    (program === 'install' && has(/^-d/));
  if (!destination || sources.length === 0 || isIdle) return [];

  const isExact = has(/^-\w*T|^--no-target/) || (program === 'ln' && has(/^-\w*n/));

  const type = program === 'mv' ? 'move' : program === 'ln' ? 'link' : 'copy';

  return [{ type, sources, destination, isExact }];
}

function rsync(args: Words): Effect[] {
  const { operands, has } = read(args, /^(?:-[ef]|--(?:exclude|include|filter)(?:-from)?)$/);
  const [sources, destination] = [operands.slice(0, -1), operands.at(-1)];
  if (!destination || sources.length === 0 || has(/^-[a-zA-Z]*n|^--dry-run/)) return [];

  return [
    { type: has(/^--remove-s/) ? 'move' : 'copy', sources, destination, isExact: false },
    ...(has(/^--del/) ? remove([destination], { follows: true }) : []),
  ];
}

function inPlace(args: Words): Effect[] {
  const script = /^(?:-[a-zA-Z]*[ef]|--expression|--file)$/;
  const { operands, has } = read(args, script);
  if (!has(/^-[Eanprsuzlw\d]*i|^--in-place/)) return [];

  // The script may be attached, as in `-e's/a/b/'`. BSD's `-i ''` has its empty suffix as a word.
  const hasScript = has(script) || has(/^-(?=\w*[eE])\w+[^\w.]|^-[ef]./);
  const files = operands.filter(({ value }) => value !== '').slice(hasScript ? 0 : 1);

  return remove(files, { follows: has(/^--follow/) });
}

function git(args: Words): Effect[] {
  const at = gitVerbAt(args.map(({ value }) => value));
  const within = read(args.slice(0, at), GIT_VALUED_OPTION).valuesOf(/^(?:-C|--work-tree)$/);
  const { operands, has } = read(args.slice(at + 1), /^(?:-[esbB]|--source|--exclude)$/);
  const isForced = has(/^-[a-z]*f|^--(?:force|hard|discard)/);

  // Git reads wildcards and `:/` in its own way, so they stand for everything.
  const isPlain = operands.length > 0 && !operands.some(({ value }) => /^:|[*?[$`]/.test(value));
  const named = isPlain ? operands : [literal('.')];
  const everywhere = [literal('.'), literal('/')];
  const changes = (paths: Words): Effect[] => remove(paths, { states: ['changed'], within });

  switch (args[at]?.value) {
    case 'clean': {
      const untracked: GitState[] = has(/^-[a-z]*X/) ? [] : ['untracked'];
      const ignored: GitState[] = has(/^-[a-z]*[xX]/) ? ['ignored'] : [];
      const states = [...untracked, ...ignored];

      return has(/^-[a-zA-Z]*n|^--dry-run/) ? [] : remove(named, { states, within });
    }
    case 'reset':
    case 'switch':
      return isForced ? changes(everywhere) : [];
    case 'checkout':
      return isForced ? changes(everywhere) : has(/^-[bB]/) ? [] : changes(named);
    case 'restore':
      return has(/^(?:-S|--staged)$/) && !has(/^(?:-W|--worktree)$/) ? [] : changes(named);
    case 'rm':
      return isForced && !has(/^--cached/) ? changes(named) : [];
    default:
      return [];
  }
}

/** A pattern of `find`, in which a star also stands for slashes. Undefined if it is too involved. */
function findPattern({ value, isLiteral }: ShellWord): RegExp | undefined {
  if (!isLiteral || /[[\\]/.test(value) || value.split('*').length > 4) return undefined;

  const source = value
    .replace(/[^\w*?]/g, '\\$&')
    .replace(/[*?]/g, (it) => (it === '*' ? '.*' : '.'));

  return new RegExp(`^${source}$`, 's');
}

/** The words of `find` that are in no brackets. */
function outermost(tests: Words): Words {
  let depth = 0;

  return tests.filter(
    ({ value }) => (depth += Number(value === '(') - Number(value === ')')) === 0,
  );
}

/** Tests that are not understood are left out, which can only select more. */
export function findSelection(tests: Words, takesFolders: boolean): Selection | undefined {
  const text = tests.map(({ value }) => value).join(' ');
  if (/(?:!|-not) (?:\(|!|-not)| , /.test(text)) return undefined;

  const alternatives: ((path: string) => boolean)[][] = [[]];
  const outer = new Set(outermost(tests));

  for (const [at, word] of tests.entries()) {
    const { value } = word;
    const next = tests[at + 1];
    const pattern = /^-(?:name|path)$/.test(value) && next && findPattern(next);
    const isWanted = !/^(?:!|-not)$/.test(tests[at - 1]?.value ?? '');
    const holdsNoData = value === '-empty' && isWanted;
    const part = (path: string): string => (value === '-name' ? path.replace(/^.*\//s, '') : path);

    if (/^-or?$/.test(value)) alternatives.push([]);
    else if (pattern) alternatives.at(-1)?.push((path) => pattern.test(part(path)) === isWanted);
    else if (
      holdsNoData ||
      (value === '-prune' && outer.has(word) && /^-or?$/.test(next?.value ?? ''))
    ) {
      alternatives.at(-1)?.push(() => false);
    }
  }

  return (operand, names) => {
    const steps = [operand.replace(/\/$/, ''), ...names];
    const paths = steps.map((_name, at) => steps.slice(0, at + 1).join('/'));

    return paths
      .slice(takesFolders ? 0 : -1)
      .some((path) => alternatives.some((all) => all.every((test) => test(path))));
  };
}

/** The words that a wrapper passes to a program which runs none of them, as in `xargs grep rm`. */
export function passedArguments(words: Words): Words {
  if (!PLAIN_WRAPPER.test(words[0]?.value ?? '')) return [];

  const rest = words.slice(1);
  const start = rest.findIndex(
    ({ value }, at) => !WRAPPER_OPTION.test(value === '-I' ? `-I${rest[at + 1]?.value}` : value),
  );
  const end = rest.findIndex(({ value }) => value === ';' || value === '+');
  const command = start < 0 ? [] : rest.slice(start, end < 0 ? undefined : end);

  return RUNS_NO_ARGUMENT.test(command[0]?.value ?? '') && !escapes(command)
    ? command.slice(1)
    : [];
}

/** Whether a command among these words destroys the operands that are added to it. */
function destroysInput(words: Words, counts: (effect: Effect) => boolean): boolean {
  const passed = new Set(passedArguments(words));

  return words.some(
    (word, at) =>
      !passed.has(word) &&
      !/^(?:find|xargs|parallel|install)$/.test(programOf(word.value)) &&
      effectsOf(words.slice(at, at + 64).concat(literal('{}')))
        .filter(isDestructive)
        .some(counts),
  );
}

/** Whether each alternative of these tests that leads to the action has `-type f`. */
export function takesOnlyFiles(tests: Words): boolean {
  return outermost(tests)
    .map(({ value }) => value)
    .join(' ')
    .split(/ -or? /)
    .every(
      (part, at, all) =>
        /(?<!! |-not )-type f(?: |$)/.test(part) ||
        (at < all.length - 1 && part.endsWith('-prune')),
    );
}

function find(given: Words): Effect[] {
  const args = given.filter(({ value }) => !/^-[HLP]$/.test(value));
  const end = args.findIndex(({ value }) => /^[-(!]/.test(value));
  const at = args.findIndex(({ value }) => FIND_ACTION.test(value));
  const actions = args.filter(({ value }) => FIND_ACTION.test(value));
  const runsDestroyer =
    at >= 0 && destroysInput(args.slice(at), ({ type }) => type !== 'copy' && type !== 'link');
  if (!runsDestroyer && !actions.some(({ value }) => value === '-delete')) return [];
  if (given.some(({ value }) => /^-(?:L|follow)$/.test(value))) return [UNKNOWN];

  const tests = args.slice(end, at);
  const selects =
    actions.length > 1 ? undefined : findSelection(tests, runsDestroyer && !takesOnlyFiles(tests));

  return remove(end > 0 ? args.slice(0, end) : [literal('.')], { selects });
}

/** Writing what is mostly a new file is not, unless the file is known. */
function isDestructive(effect: Effect): boolean {
  return effect.type !== 'remove' || !effect.isMostlyNew;
}

/** Whether a word of this text names a program that may destroy its operands. */
export function namesDestroyer(text: string): boolean {
  const operands = [literal('a'), literal('b')];

  return text
    .split(/[\s;&|]+/)
    .some((word) => effectsOf([literal(word), ...operands]).some(isDestructive));
}

export function effectsOf(words: Words): Effect[] {
  const program = programOf(words[0]?.value ?? '');
  const rest = words.slice(1);
  const end = rest.findIndex(({ value }) => value === ';' || value === '+');

  // As where `find` runs it.
  const args = end < 0 ? rest : rest.slice(0, end);

  const suffix = PACKERS.get(program);
  if (suffix) return pack(program, suffix, args);

  switch (program) {
    case 'rm':
    case 'unlink':
      return remove(read(rest).operands);
    case 'rimraf':
      return remove(read(args).operands.map((word) => ({ ...word, isLiteral: false })));
    case 'shred':
    case 'truncate':
      return remove(read(args, /^(?:-[snr]|--size)$/).operands, { follows: true });
    case 'tee':
      return read(args).has(/^-\w*a|^--append/)
        ? []
        : remove(read(args).operands, { follows: true, isOutput: true });
    case 'sort':
    case 'shuf':
    case 'iconv':
      return outputOption(args, '[bdfghiMmnRrsuVz]*o', 'o[utp]*');
    case 'curl':
      return outputOption(args, '[fgiIkLNsSv#]*o', 'output');
    case 'wget':
      return outputOption(args, '[qvS]*O', 'output-document');
    case 'uniq':
      return output(read(args, /^-[fsw]$/).operands.slice(1));
    case 'sponge':
      return read(args).has(/^-a/) ? [] : output(read(args).operands);
    case 'zip':
      return read(args).has(/^-[a-zA-Z\d]*m|^--move/) ? remove(read(args).operands.slice(1)) : [];
    case 'tar': {
      const { operands, has, valuesOf } = read(args, /^(?:-[a-zA-Z]*f|-C|--file|--directory)$/);

      return has(/^--remove-f/) ? remove(operands, { within: valuesOf(/^-C|^--directory/) }) : [];
    }
    case 'dd':
      return args
        .filter(({ value }) => value.startsWith('of='))
        .flatMap((word) => remove([{ ...word, value: word.value.slice(3) }], { follows: true }));
    case 'chmod':
    case 'chown':
    case 'chgrp':
      return read(args).has(/^-[a-z]*R|^--recursive/)
        ? remove(read(args).operands, { follows: true })
        : [];
    case 'mv':
    case 'cp':
    case 'ln':
    case 'install':
      return transfer(program, args);
    case 'rsync':
      return rsync(args);
    case 'sed':
    case 'perl':
      return inPlace(args);
    case 'git':
      return git(args);
    case 'find':
      return find(rest);
    case 'xargs':
    case 'parallel':
      return destroysInput(words, () => true) ? [UNKNOWN] : [];
    default:
      return [];
  }
}
