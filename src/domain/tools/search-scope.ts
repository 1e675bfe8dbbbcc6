// What `search` and `find_files` share: where they look, and how they go through what is found.
import type { LocalDiskPort } from '../../ports/local-disk.js';
import { withDeadline } from '../base/async.js';
import { Failure, isFailure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import { count } from '../base/text/format.js';
import { utf8Length } from '../base/text/size.js';
import type { PathTest } from '../permissions/access.js';
import { notAFile } from '../workspace/file-failures.js';
import {
  baseName,
  displayPath,
  inWindowsForm,
  isAbsolute,
  isInside,
  isWindowsPath,
  parentOf,
  resolvePath,
} from '../workspace/paths.js';
import { fileNotFound } from '../workspace/view-file.js';
import type { Workspace } from '../workspace/workspace.js';
import { pathFrom } from './file-calls.js';
import type { CallDescription, ToolContext } from './tool.js';

const TITLE_CHARACTERS = 80;

/** How long to look into what the ignore rules hide. */
const PROBE_MS = 2000;

/** The whole names at the start of a glob that hold no wildcard. */
const PLAIN_START = /^[^*?[{(!\\]*(?:\/|$)/;

export function describeSearch(
  verb: string,
  input: { readonly pattern: string; readonly path?: string },
  workspace: Workspace,
): CallDescription {
  const title = `${verb} ${oneLine(input.pattern, TITLE_CHARACTERS)}`;
  const path = pathFrom(input.path, workspace);

  return {
    title: input.path ? `${title} in ${displayPath(workspace.cwd, path)}` : title,
    locations: [{ path }],
  };
}

/** Where a search looks, once that is allowed. */
export interface SearchScope {
  readonly disk: LocalDiskPort;
  readonly path: string;
  readonly isFolder: boolean;
  readonly includeIgnored: boolean;

  /** Whether a file fits the glob, and no deny rule hides it. */
  includes(file: string): boolean;
}

function slashed(path: string, windows: boolean): string {
  return windows ? path.replaceAll('\\', '/') : path;
}

/** A glob without a slash fits a name at any depth; one with a slash, a path from either base. */
async function globTest(glob: string, bases: readonly string[]): Promise<PathTest> {
  const { compileGlob } = await import('../base/glob.js');
  const windows = bases.some(isWindowsPath);

  const isNegated = /^!(?!\()/.test(glob);
  const given = slashed(isNegated ? glob.slice(1) : glob, windows).replace(/\/$/, '/**');
  const pattern = windows ? slashed(inWindowsForm(given), windows) : given;
  const fits = compileGlob(pattern, windows);
  const prefixes = [...new Set(bases)].map((base) => slashed(base, windows).replace(/\/?$/, '/'));

  const test = (file: string): boolean => {
    if (isAbsolute(pattern)) return fits(file);
    if (!pattern.includes('/')) return fits(file.slice(file.lastIndexOf('/') + 1));

    return prefixes.some((prefix) => file.startsWith(prefix) && fits(file.slice(prefix.length)));
  };

  return (file) => test(slashed(file, windows)) !== isNegated;
}

/** The one folder or file below `folder` that a glob starts by naming, if there is one. */
async function namedBy(
  glob: string,
  folder: string,
  cwd: string,
  disk: LocalDiskPort,
): Promise<string | undefined> {
  const pattern = slashed(glob, isWindowsPath(cwd));
  const [start = ''] = PLAIN_START.exec(pattern) ?? [];
  if (!start.includes('/') || start.toLowerCase().split('/').includes('.git')) return undefined;

  const paths = [...new Set([folder, cwd].map((base) => resolvePath(base, start)))];
  const kinds = await Promise.all(paths.map((path) => disk.kindOf(path)));
  const [named, other] = paths.filter((_, index) => kinds[index] !== undefined);
  if (named === undefined || other !== undefined || !isInside(folder, named)) return undefined;

  // Only `folder` has been allowed, and a symlink may lead out of it.
  return isInside(await disk.realPath(folder), await disk.realPath(named)) ? named : undefined;
}

/** Goes through what is found until `take` has had enough. False if time ran out first. */
async function scan<Item>(
  find: (signal: AbortSignal) => AsyncIterable<readonly Item[]>,
  take: (item: Item) => boolean,
  ms: number,
  { clock, signal }: ToolContext,
): Promise<boolean> {
  const late = new Failure('timeout', 'The search took too long.');

  const work = async (inTime: AbortSignal): Promise<boolean> => {
    for await (const batch of find(inTime)) {
      if (inTime.aborted || batch.some(take)) break;
    }

    return true;
  };

  return withDeadline({ clock, ms, signal, failure: () => late }, work).catch((error: unknown) => {
    if (error === late) return false;
    throw error;
  });
}

/** Whether a walk soon comes to a file that passes the test. Undefined if it cannot tell. */
async function reaches(
  walk: (signal: AbortSignal) => AsyncIterable<readonly string[]>,
  test: PathTest,
  context: ToolContext,
): Promise<boolean | undefined> {
  const seen = { isReached: false };

  try {
    const isDone = await scan(walk, (file) => (seen.isReached = test(file)), PROBE_MS, context);

    return isDone ? seen.isReached : undefined;
  } catch (error) {
    if (isFailure(error, 'search_failed')) return undefined;
    throw error;
  }
}

/** Whether the project's ignore rules hide all of a folder but the likes of `.gitkeep`. */
async function isIgnored(
  folder: string,
  disk: LocalDiskPort,
  context: ToolContext,
): Promise<boolean> {
  const [real, cwd] = [await disk.realPath(folder), await disk.realPath(context.workspace.cwd)];
  if (real === cwd) return false;

  // A repository within the project has its own rules.
  let top = real;
  while (isInside(cwd, parentOf(top)) && top !== parentOf(top)) {
    if (await disk.kindOf(resolvePath(top, '.git'))) break;

    top = parentOf(top);
  }

  const isContent = (file: string): boolean =>
    file.startsWith(real) && isInside(real, file) && !baseName(file).startsWith('.');

  return (await reaches((signal) => disk.walk(top, signal), isContent, context)) === false;
}

export async function openScope(
  given: string,
  { glob, includeIgnored = false }: { readonly glob?: string; readonly includeIgnored?: boolean },
  context: ToolContext,
): Promise<SearchScope> {
  const { workspace, fileRules } = context;
  const { cwd, disk } = workspace;
  if (!disk) throw new Failure('no_disk', 'The project is not on this machine, so use a command.');

  const kind = await disk.kindOf(given);
  if (!kind) throw await fileNotFound(given, workspace);
  if (kind === 'other') throw notAFile(given, kind);

  const isFolder = kind === 'folder';
  const base = isFolder ? given : parentOf(given);
  const fits = glob ? await globTest(glob, [base, cwd]) : () => true;

  // A file that only the glob names is still judged as one in a folder is.
  const named = glob && isFolder ? await namedBy(glob, given, cwd, disk) : undefined;
  const namesFile = named !== undefined && (await disk.kindOf(named)) !== 'folder';
  const path = namesFile ? parentOf(named) : (named ?? given);
  const isHidden = await fileRules.hiddenBelow(isFolder ? path : base);

  return {
    disk,
    path,
    isFolder,
    includeIgnored:
      includeIgnored || namesFile || !isFolder || (await isIgnored(path, disk, context)),
    includes: (file) => fits(file) && !isHidden(file),
  };
}

/** Counts what is added, and holds only the first few by path, so that a cut result is stable. */
export class Firsts<Item extends { readonly path: string }> {
  total = 0;

  private readonly items: Item[] = [];

  constructor(private readonly most: number) {}

  add(item: Item): void {
    this.total += 1;
    if (this.items.push(item) > 2 * this.most) this.sorted();
  }

  sorted(): readonly Item[] {
    this.items.sort((a, b) => (a.path < b.path ? -1 : 1)).splice(this.most);

    return this.items;
  }
}

export interface Tally<Item> {
  add(item: Item): void;

  /** How many it has counted so far. */
  readonly total: number;
}

/**
 * Gives the tally all that is found, or what is found in time. Once it has more than can be
 * shown, the rest is only worth counting for a short while. Resolves to whether it got all.
 */
export async function gather<Item>(
  find: (signal: AbortSignal) => AsyncIterable<readonly Item[]>,
  tally: Tally<Item>,
  most: number,
  context: ToolContext,
): Promise<boolean> {
  const { clock, limits } = context;
  const state = { isLate: false, gaveUp: false };
  const unschedule = clock.schedule(limits.searchCountSeconds * 1000, () => (state.isLate = true));

  const take = (item: Item): boolean => {
    state.gaveUp = state.isLate && tally.total > most;
    if (!state.gaveUp) tally.add(item);

    return state.gaveUp;
  };

  const isDone = await scan(find, take, limits.searchSeconds * 1000, context).finally(unschedule);
  if (isDone || tally.total > 0) return isDone && !state.gaveUp;

  throw new Failure(
    'timeout',
    `The search took over ${limits.searchSeconds} s. Give a narrower path.`,
  );
}

interface FileList {
  readonly names: readonly string[];
  readonly total: number;
  readonly isWhole: boolean;
}

/** The first names of the files in the scope that `keep` passes. */
export async function fileNames(
  { disk, path, includeIgnored, ...scope }: SearchScope,
  keep: PathTest,
  most: number,
  context: ToolContext,
): Promise<FileList> {
  const files = new Firsts(most);

  async function* find(signal: AbortSignal): AsyncIterable<{ path: string }[]> {
    for await (const batch of disk.walk(path, signal, { includeIgnored })) {
      yield batch
        .filter((file) => keep(file) && scope.includes(file))
        .map((file) => ({ path: file }));
    }
  }

  const isWhole = await gather(find, files, most, context);
  const names = files.sorted().map((file) => displayPath(context.workspace.cwd, file.path));

  return { names, total: files.total, isWhole };
}

/** Whether it is certain that the scope holds no file. */
export async function isEmpty(scope: SearchScope, context: ToolContext): Promise<boolean> {
  const { disk, path, includeIgnored } = scope;
  if (!scope.isFolder) return !scope.includes(path);

  const walk = (signal: AbortSignal): AsyncIterable<readonly string[]> =>
    disk.walk(path, signal, { includeIgnored });

  return (await reaches(walk, (file) => scope.includes(file), context)) === false;
}

/** For an empty result: a note if the ignore rules hid any file that it would have looked at. */
export async function ignoredNote(scope: SearchScope, context: ToolContext): Promise<string> {
  if (scope.includeIgnored) return '';

  const { disk, path } = scope;
  let surplus = 0;

  // The first walk counts down, and the second ends as soon as it has found more.
  const walk = (includeIgnored: boolean): Promise<boolean | undefined> =>
    reaches(
      (signal) => disk.walk(path, signal, { includeIgnored }),
      (file) => scope.includes(file) && (surplus += includeIgnored ? 1 : -1) > 0,
      context,
    );

  const hasMore = (await walk(false)) === undefined ? undefined : await walk(true);

  if (hasMore === false) return '';

  return `${hasMore ? 'Ignored' : 'Any ignored'} files were left out. Set include_ignored to look in them.`;
}

/** Says how much of a result is shown, unless all of it is. `total` is such as `9 files`. */
export function cutNote(shown: number, total: string, isWhole: boolean): string {
  const amount = isWhole ? total : `at least ${total} (the search was stopped early)`;

  return `Only ${shown} of ${amount} are shown. Narrow the pattern or the path.`;
}

/** A result and, in brackets after it, those of its notes that say anything. */
export function withNotes(text: string, notes: readonly string[]): string {
  const said = notes.filter((note) => note !== '').map((note) => `[${note}]`);

  return said.length === 0 ? text : `${text}\n\n${said.join('\n')}`;
}

/** As many of the names as fit, and the note for that. */
export function listing(
  { names, total, isWhole }: FileList,
  bytes: number,
): { text: string; note: string } {
  let room = bytes;
  const shown = names.filter((name) => (room -= utf8Length(name) + 1) >= 0);
  const isAll = isWhole && shown.length === total;

  return {
    text: shown.join('\n'),
    note: isAll ? '' : cutNote(shown.length, count(total, 'file'), isWhole),
  };
}
