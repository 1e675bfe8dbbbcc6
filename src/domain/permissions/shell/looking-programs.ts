// The programs that only read, and their harmless options. Whatever is not listed here is not one.

export interface Looker {
  /** What it shows of the files that it is given. With `nothing`, its operands are only text. */
  readonly shows: 'nothing' | 'names' | 'contents';
  /** `-abc` is three flags. A final `=` takes a value, and `?` one that can only be attached. */
  readonly options: string;
  /** Its first operand is a pattern or a script, and must fit this. */
  readonly leading?: RegExp;
  readonly mostOperands?: number;
}

const ANY = /(?:)/;
const PRINT_LINES = /^(?:(?:\d+|\$)(?:,(?:\+?\d+|\$))?p(?:; ?|$))+$/;

const ENDS = '-NUMBER -qv -nc= --lines= --bytes=';
const SEARCH = `-FHcilnoqsvwx -ABCem= --regexp= --line-number --ignore-case --fixed-strings --count
  --word-regexp --invert-match --only-matching --files-with-matches --max-count= --context=`;

export const PROGRAMS: ReadonlyMap<string, Looker> = new Map<string, Looker>([
  ['pwd', { shows: 'nothing', options: '-LP' }],
  ['true', { shows: 'nothing', options: '' }],
  ['echo', { shows: 'nothing', options: '' }],
  ['cd', { shows: 'names', options: '', mostOperands: 1 }],
  ['ls', { shows: 'names', options: '-1AFRSadhilnprst --all --color? --group-directories-first' }],
  // `-f` and `-t` take a value only on BSD.
  ['stat', { shows: 'names', options: '-L -c= --dereference --format= --printf=' }],
  ['diff', { shows: 'contents', options: '-BNabciqsuwy -U= --brief --unified? --color?' }],
  ['tr', { shows: 'nothing', options: '-cds' }],
  ['cat', { shows: 'contents', options: '-AETbenstv' }],
  ['nl', { shows: 'contents', options: '-bw=' }],
  ['head', { shows: 'contents', options: ENDS }],
  ['tail', { shows: 'contents', options: ENDS }],
  ['wc', { shows: 'contents', options: '-Lclmw' }],
  ['cut', { shows: 'contents', options: '-s -bcdf=' }],
  ['sort', { shows: 'contents', options: '-Vbfhnru -kt=' }],
  // A second operand is a file to write.
  ['uniq', { shows: 'contents', options: '-cdiu', mostOperands: 1 }],
  ['sed', { shows: 'contents', options: '-n', leading: PRINT_LINES }],
  [
    'grep',
    {
      shows: 'contents',
      options: `${SEARCH} -EILPahr --include= --exclude= --exclude-dir= --color?`,
      leading: ANY,
    },
  ],
  [
    'rg',
    {
      shows: 'contents',
      options: `${SEARCH} -NPSU -MTgt= --glob= --type= --type-not= --files --no-heading --smart-case --color=`,
      leading: ANY,
    },
  ],
  [
    'find',
    {
      shows: 'names',
      options: `( ) ! -not -o -or -a -and -print -print0 -prune -empty -name= -iname= -path= -ipath=
        -type= -maxdepth= -mindepth= -size= -mtime= -mmin=`,
    },
  ],
]);

/** These change how Git shows files, but not which. */
export const GIT_FORMS = `-psu -U? --patch --no-patch --unified? --stat? --shortstat --numstat --summary
  --name-only --name-status --word-diff? --color? --no-color --no-ext-diff --no-textconv --check
  --exit-code --quiet --oneline --pretty? --format? --abbrev-commit --decorate? --no-decorate --date=`;

const CHANGES = `${GIT_FORMS} -bw -M? --ignore-all-space --diff-filter= --no-renames`;
const COMMITS = `${CHANGES} -NUMBER -i -nGS= --max-count= --skip= --since= --until= --after= --before=
  --author= --grep= --all --graph --reverse --merges --no-merges --first-parent --follow`;

/** Git's subcommands, and their options. */
export const GIT_COMMANDS: ReadonlyMap<string, string> = new Map([
  ['status', '-bs -u? --short --branch --porcelain? --untracked-files? --ignored'],
  ['diff', `${CHANGES} --cached --staged`],
  ['log', COMMITS],
  ['show', COMMITS],
  ['grep', `${SEARCH} -EILPWahp --name-only --full-name --heading --break --color? --no-color`],
  ['stash list', '-NUMBER -n= --oneline --date='],
  ['blame', '-elsw -L= --date='],
  ['ls-files', '-cdmo --cached --deleted --modified --others --exclude-standard'],
  [
    'branch',
    '-arv --all --remotes --verbose --list --show-current --no-color --sort= --contains= --merged= --no-merged=',
  ],
  ['rev-parse', '--abbrev-ref --short? --verify --show-toplevel --git-dir --is-inside-work-tree'],
]);

export interface Option {
  readonly name: string;
  readonly value?: string;
}

export interface Arguments {
  readonly options: readonly Option[];
  readonly operands: readonly string[];
  /** How many of the operands precede `--`, if that is there. */
  readonly separator?: number;
  /** The words from the first operand on, all of which BSD's programs take for files. */
  readonly trailing: readonly string[];
}

/** What each option takes: `=`, `?` or nothing. */
export function optionsIn(list: string, hasClusters = true): Map<string, string> {
  return new Map(
    list.split(/\s+/).flatMap((entry) => {
      const [, name = '', takes = ''] = /^(.*?)([=?]?)$/.exec(entry) ?? [];
      const isCluster = hasClusters && /^-(?!NUMBER)\w/.test(name);
      const names = isCluster ? name.slice(1).replace(/./g, '-$& ').trim().split(' ') : [name];

      return names.map((each) => [each, takes] as const);
    }),
  );
}

/** The options in one word. Undefined if one is unknown. */
function optionsOf(word: string, known: ReadonlyMap<string, string>): Option[] | undefined {
  if (/^-\d+$/.test(word) && known.has('-NUMBER')) return [{ name: '-n', value: word.slice(1) }];

  if (word.startsWith('--')) {
    const [, name = '', value] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    const isKnown = value === undefined ? known.has(name) : Boolean(known.get(name));

    return isKnown ? [{ name, value }] : undefined;
  }

  const options: Option[] = [];

  for (let at = 1; at < word.length; at += 1) {
    const name = `-${word.charAt(at)}`;
    if (!known.has(name)) return undefined;
    if (known.get(name)) return [...options, { name, value: word.slice(at + 1) || undefined }];

    options.push({ name });
  }

  return options;
}

/** Reads arguments as `getopt` does. Undefined if an option is not in the list. */
export function readArguments(words: readonly string[], list: string): Arguments | undefined {
  const known = optionsIn(list);
  const options: Option[] = [];
  const operands: string[] = [];
  const rest = [...words];
  let trailing: string[] | undefined;

  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') {
      const separator = operands.length;

      return { options, operands: [...operands, ...rest], separator, trailing: trailing ?? rest };
    }

    if (!/^-./s.test(word)) {
      trailing ??= [word, ...rest];
      operands.push(word);
      continue;
    }

    const found = optionsOf(word, known);
    if (!found) return undefined;

    for (const { name, value } of found) {
      options.push({ name, value: value ?? (known.get(name) === '=' ? rest.shift() : undefined) });
    }
  }

  return { options, operands, trailing: trailing ?? [] };
}

/** `find` takes its folders first, and then an expression of whole words. */
export function readExpression(words: readonly string[], list: string): Arguments | undefined {
  const known = optionsIn(list, false);
  const start = words.findIndex((word) => /^[-(!]/.test(word));
  const operands = start < 0 ? words : words.slice(0, start);

  for (let at = operands.length; at < words.length; at += 1) {
    const takes = known.get(words[at] ?? '');
    if (takes === undefined) return undefined;
    if (takes === '=') at += 1;
  }

  return { options: [], operands, trailing: operands };
}

export function hasOption({ options }: Arguments, ...names: readonly string[]): boolean {
  return options.some(({ name }) => names.includes(name));
}

export function valuesOf({ options }: Arguments, ...names: readonly string[]): string[] {
  return options.flatMap(({ name, value = '' }) => (names.includes(name) ? [value] : []));
}
