// Whether a Git command only looks. Git itself says which settings hold and which files it would show.
import { isInside, parentOf, resolvePath } from '../../workspace/paths.js';
import { anyOf } from '../secrets.js';
import {
  type Arguments,
  GIT_COMMANDS,
  GIT_FORMS,
  hasOption,
  type Option,
  optionsIn,
  readArguments,
  valuesOf,
} from './looking-programs.js';
import { insist, type Shown, type Sight } from './looking-sight.js';

const MOST_REPOSITORIES = 16;
const MOST_OPERANDS = 64;
const MOST_FOLDERS = 5000;

/** The settings of a repository that start nothing and fetch nothing while Git only looks. */
const INERT_SETTING = anyOf(
  /^core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode)$/,
  /^core\.(?:symlinks|autocrlf|safecrlf|eol|quotepath|longpaths|untrackedcache|sparsecheckout\w*)$/,
  /^core\.(?:hookspath|worktree|editor|sshcommand|abbrev|whitespace|commentchar)$/,
  /^(?:user|branch|pull|push|fetch|commit|tag|init|gc|color|advice|alias|rerere|rebase|index)\./,
  /^(?:credential|http|url|gui|maintenance|github|gitflow|vscode)\./,
  /^remote\.(?:pushdefault|.+\.(?:url|pushurl|fetch|push|tagopt|prune|gh-resolved))$/,
  /^submodule\.(?:active|.+\.(?:url|active|branch))$|^extensions\.(?:objectformat|worktreeconfig|refstorage)$/,
  /^lfs\.(?:repositoryformatversion|.+\.(?:access|locksverify))$|^gpg\.format$/,
  /^merge\.(?:ff|conflictstyle)$|^diff\.(?:algorithm|renames|colormoved)$|^include(?:if\..+)?\.path$/,
);

/** Settings of the user's own that show more than the command names, or run a file of the project. */
const UNCLEAR_SETTING = anyOf(
  /^diff\.submodule\ndiff|^status\.submodulesummary/,
  /^[^\n]*\.(?:fsmonitor|external|command|textconv|clean|smudge|process|program)\n(?:.*\s)?["']?[\w.][\w.-]*\//,
);

const FORMS = optionsIn(GIT_FORMS);
const SUMMARIES = ['--stat', '--shortstat', '--numstat', '--name-only', '--name-status'];
const PATCHES = ['-p', '-u', '-U', '--patch', '--unified', '--word-diff', '--check', '-S', '-G'];

const FILE_IN_COMMIT = /^[\w./~^@{}-]*:([^:/][^:]*)$/;

interface Repository {
  readonly top: string;
  /** Where the command runs. */
  readonly folder: string;
  readonly sight: Sight;
}

async function tryGit(
  { sight, folder }: Omit<Repository, 'top'>,
  ...args: string[]
): Promise<string | undefined> {
  insist(sight.disk.askGit !== undefined);

  return sight.disk.askGit(folder, args, await sight.gitEnvironment(), sight.signal);
}

async function git(place: Omit<Repository, 'top'>, ...args: string[]): Promise<string> {
  const answer = await tryGit(place, ...args);
  insist(answer !== undefined);

  return answer;
}

function fieldsOf(answer: string): string[] {
  return answer.split('\0').slice(0, -1);
}

/** The repository around a folder, if nothing in it names a program. These questions start none. */
async function inertRepository(folder: string, sight: Sight): Promise<Repository> {
  const { disk, rules } = sight;
  const place = { folder, sight };

  const [places, settings] = await Promise.all([
    git(
      place,
      'rev-parse',
      '--show-toplevel',
      '--git-dir',
      '--git-path',
      'hooks/post-index-change',
    ),
    git(place, 'config', '--list', '-z', '--show-scope', '--show-origin'),
  ]);

  const [top, own, hook, ...more] = places
    .trimEnd()
    .split('\n')
    .map((path) => resolvePath(folder, path));
  insist(
    top && own && hook && more.length === 0 && isInside(top, folder) && !isInside(own, folder),
  );
  insist(!(await disk.kindOf(hook)) && !rules.paths.isSecret(own));

  const fields = fieldsOf(settings);

  for (let at = 0; at < fields.length; at += 3) {
    const [scope = '', origin = '', setting = ''] = fields.slice(at, at + 3);
    if (INERT_SETTING.test(setting.split('\n')[0] ?? '')) continue;
    if (/^core\.fsmonitor\n(?:false)?$/.test(setting)) continue;

    // The user's own file may include one of the project's.
    const isInProject =
      origin.startsWith('file:') &&
      rules.paths.contains(resolvePath(top, origin.slice('file:'.length)));

    insist(!/^(?:local|worktree)$/.test(scope) && !isInProject && !UNCLEAR_SETTING.test(setting));
  }

  return { top, folder, sight };
}

/** To tell whether a submodule has changed, Git runs in it, with its settings. */
async function checkSubmodules(outermost: Repository): Promise<void> {
  const repositories = [outermost];

  for (const { top, sight } of repositories) {
    const entries = fieldsOf(await git({ folder: top, sight }, 'ls-files', '--stage', '-z'));

    for (const entry of entries.filter((each) => each.startsWith('160000'))) {
      const folder = resolvePath(top, entry.slice(entry.indexOf('\t') + 1));
      insist(!entry.includes('\ufffd') && repositories.length < MOST_REPOSITORIES);
      if (!(await sight.disk.kindOf(resolvePath(folder, '.git')))) continue;

      repositories.push(await inertRepository(folder, sight));
    }
  }
}

function wordsOf({ name, value }: Option): string[] {
  if (value === undefined) return [name];

  // An empty value that is attached would make the next word the value.
  insist(value !== '');

  return [name.startsWith('--') ? `${name}=${value}` : name + value];
}

function operandsOf({ operands, separator }: Arguments): readonly string[] {
  return separator === undefined
    ? operands
    : [...operands.slice(0, separator), '--', ...operands.slice(separator)];
}

/** The paths in the answer to `--name-status -z`. A rename or a copy has two. */
function* changedIn(answer: string): Iterable<string> {
  let expected = 0;

  for (const field of fieldsOf(answer)) {
    if (expected > 0) {
      expected -= 1;
      yield field;
    } else {
      // A tag's message may come first.
      expected = /(?:^|\n)[RC]\d+$/.test(field) ? 2 : 1;
    }
  }
}

/** Only a commit says what its files are called. A blob or a tree, by itself, could be any. */
async function isCommits(word: string, repository: Repository): Promise<boolean> {
  for (const end of word
    .replace(/^\^/, '')
    .split(/\.{2,3}/)
    .filter(Boolean)) {
    const commit = await tryGit(repository, 'rev-parse', '--verify', '-q', `${end}^{commit}`);
    if (commit === undefined) return false;
  }

  return !word.includes(':');
}

async function seeChanges(
  command: string,
  given: Arguments,
  repository: Repository,
): Promise<void> {
  const { top, folder, sight } = repository;
  const { operands, separator = operands.length } = given;
  const isSummary = hasOption(given, ...SUMMARIES);
  const isPatch =
    hasOption(given, ...PATCHES) ||
    (command !== 'log' && !isSummary && !hasOption(given, '-s', '--no-patch'));
  const shown: Shown = isPatch ? 'contents' : 'names';
  let files = 0;

  if (command === 'log' && !isPatch && !isSummary && !hasOption(given, '--summary')) return;

  for (const [at, word] of operands.entries()) {
    const path = resolvePath(folder, word);
    const inCommit = command === 'show' && at < separator && FILE_IN_COMMIT.exec(word)?.[1];

    if (inCommit) {
      insist((await tryGit(repository, 'cat-file', '-t', word))?.trim() !== 'tree');
      sight.see(resolvePath(/^\.\.?\//.test(inCommit) ? folder : top, inCommit), 'contents');
      files += 1;
    } else {
      // With a path outside the repository, `git diff` compares any two files.
      insist(isInside(top, path) && !word.startsWith('~'));
      insist(
        at >= separator || (await sight.disk.kindOf(path)) || (await isCommits(word, repository)),
      );
    }
  }

  insist(files === 0 || files === operands.length);
  if (files > 0) return;

  const selection = given.options
    .filter(({ name }) => !FORMS.has(name))
    .flatMap((option) => (option.name === '--graph' ? ['--topo-order'] : wordsOf(option)));
  const form = [
    '--name-status',
    '-z',
    '--no-ext-diff',
    '--no-textconv',
    '--no-relative',
    '--no-color',
  ];
  if (command !== 'diff') form.push('--format=', '--no-show-signature');

  // The summary of a merge names more files than its patch shows.
  if (command === 'show' && isSummary) form.push('-m');

  const answer = await git(repository, command, ...form, ...selection, ...operandsOf(given));

  for (const path of changedIn(answer)) sight.see(resolvePath(top, path), shown);
}

async function seeStatus(given: Arguments, repository: Repository): Promise<void> {
  const selection = given.options.filter(({ name }) =>
    /^-(?:u|-untracked-files|-ignored)$/.test(name),
  );
  const form = ['--porcelain', '-z', '--no-renames', '--no-branch'];
  const answer = await git(
    repository,
    'status',
    ...form,
    ...selection.flatMap(wordsOf),
    ...operandsOf(given),
  );

  for (const entry of fieldsOf(answer)) {
    repository.sight.see(resolvePath(repository.top, entry.slice('XY '.length)), 'names');
  }
}

/** No pattern is tried: every tracked file that `git grep` searches counts. */
async function seeSearched(given: Arguments, repository: Repository): Promise<void> {
  const { top, folder, sight } = repository;
  const patterns = hasOption(given, '-e', '--regexp') ? 0 : 1;
  const pathspecs = given.operands.slice(patterns);

  // Before `--`, a word is a commit. Without it, Git refuses one that is also a file.
  insist((given.separator ?? patterns) === patterns && !pathspecs.some((it) => it.startsWith('~')));

  for (const word of given.separator === undefined ? pathspecs : [])
    insist(
      /^[\w./-]*\*[\w./*-]*$/.test(word) || (await sight.disk.kindOf(resolvePath(folder, word))),
    );

  const answer = await git(repository, 'ls-files', '-z', '--full-name', '--', ...pathspecs);
  const paths = fieldsOf(answer).map((name) => resolvePath(top, name));
  const folders = new Set(paths.map(parentOf));
  insist(!answer.includes('\ufffd') && folders.size <= MOST_FOLDERS);

  // Git skips a file that has become a link, but reads through a folder that has.
  for (const each of folders) insist((await sight.rules.paths.real(each)) === each);
  for (const path of paths) sight.see(path, 'contents');
}

async function seeFiles(command: string, given: Arguments, repository: Repository): Promise<void> {
  const { top, folder, sight } = repository;
  const mayNameTooMuch = sight.hidesNames || !sight.rules.paths.contains(top);

  if (/^(?:diff|log|show)$/.test(command)) {
    await seeChanges(command, given, repository);
  } else if (command === 'status' && mayNameTooMuch) {
    await seeStatus(given, repository);
  } else if (command === 'ls-files' && mayNameTooMuch) {
    const args = [...given.options.flatMap(wordsOf), ...operandsOf(given)];
    const answer = await git(repository, command, '-z', '--full-name', ...args);

    for (const path of fieldsOf(answer)) sight.see(resolvePath(top, path), 'names');
  } else if (command === 'grep') {
    await seeSearched(given, repository);
  } else if (command === 'blame') {
    for (const word of given.operands) await sight.open(folder, word, 'contents');
  }
}

/** The tracked files that fit these pathspecs, as `git grep` and `ls-files` name them in a folder. */
export async function trackedFiles(
  pathspecs: readonly string[],
  folder: string,
  sight: Sight,
): Promise<string[]> {
  const repository = await inertRepository(folder, sight);

  // With this setting, `git grep` names them from the top.
  insist(
    repository.top === folder ||
      (await tryGit(repository, 'config', 'grep.fullName')) === undefined,
  );

  return fieldsOf(await git(repository, 'ls-files', '-z', '--', ...pathspecs));
}

/** Throws unless the command changes and starts nothing. `sees` adds what it shows to the sight. */
export async function followGit(
  words: readonly string[],
  start: string,
  sight: Sight,
  sees: boolean,
): Promise<void> {
  const rest = words.filter((word, at) => at > 0 || word !== '--no-pager');
  const isMoved = rest[0] === '-C';
  const [folder] = isMoved ? await sight.open(start, rest[1] ?? '', 'names') : [start];
  const args = rest.slice(isMoved ? 2 : 0);
  const command = args.splice(0, args[0] === 'stash' ? 2 : 1).join(' ');

  const list = GIT_COMMANDS.get(command);
  const given = list === undefined ? undefined : readArguments(args, list);
  insist(folder && given && given.operands.length <= MOST_OPERANDS);

  // With a name, `git branch` makes a branch. `%G` checks a signature, with a program.
  insist(command !== 'branch' || given.operands.length === 0 || hasOption(given, '--list'));
  insist(
    !valuesOf(given, '--format', '--pretty', '--sort').some((form) =>
      /%[-+ ]?G|signature/.test(form),
    ),
  );
  insist(command !== 'stash list' || given.operands.length === 0);
  insist(command !== 'rev-parse' || given.operands.every((word) => !word.includes(':')));

  const repository = await inertRepository(folder, sight);

  // With this setting, `git grep` also searches submodules.
  if (command === 'grep')
    insist((await tryGit(repository, 'config', 'submodule.recurse')) === undefined);

  if (/^(?:status|diff|ls-files)$/.test(command)) await checkSubmodules(repository);
  if (sees) await seeFiles(command, given, repository);
}
