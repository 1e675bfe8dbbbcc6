import type { LocalDiskPort } from '../../ports/local-disk.js';
import { withDeadline } from '../base/async.js';
import { Failure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import { utf8Length } from '../base/text/size.js';
import type { PathTest } from '../permissions/access.js';
import { notAFile } from '../workspace/file-failures.js';
import { displayPath, isAbsolute, isWindowsPath, parentOf } from '../workspace/paths.js';
import { fileNotFound } from '../workspace/view-file.js';
import type { Workspace } from '../workspace/workspace.js';
import { pathFrom } from './file-calls.js';
import type { CallDescription, ToolContext } from './tool.js';

const TITLE_CHARACTERS = 80;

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

  /** Whether a file fits the glob, and no deny rule hides it. */
  includes(file: string): boolean;
}

/** A glob without a slash fits a name at any depth; one with a slash, a path from either base. */
async function globTest(glob: string, bases: readonly string[]): Promise<PathTest> {
  const { compileGlob } = await import('../base/glob.js');
  const windows = bases.some(isWindowsPath);
  const slashed = (path: string): string => (windows ? path.replaceAll('\\', '/') : path);

  const isNegated = /^!(?!\()/.test(glob);
  const pattern = slashed(isNegated ? glob.slice(1) : glob).replace(/\/$/, '/**');
  const fits = compileGlob(pattern, windows);
  const prefixes = [...new Set(bases)].map((base) => slashed(base).replace(/\/?$/, '/'));

  const test = (file: string): boolean => {
    if (isAbsolute(pattern)) return fits(file);
    if (!pattern.includes('/')) return fits(file.slice(file.lastIndexOf('/') + 1));

    return prefixes.some((prefix) => file.startsWith(prefix) && fits(file.slice(prefix.length)));
  };

  return (file) => test(slashed(file)) !== isNegated;
}

export async function openScope(
  path: string,
  glob: string | undefined,
  { workspace, fileRules }: ToolContext,
): Promise<SearchScope> {
  const { cwd, disk } = workspace;
  if (!disk) throw new Failure('no_disk', 'The project is not on this machine, so use a command.');

  const kind = await disk.kindOf(path);
  if (!kind) throw await fileNotFound(path, workspace);
  if (kind === 'other') throw notAFile(path, kind);

  const folder = kind === 'folder' ? path : parentOf(path);
  const isHidden = await fileRules.hiddenBelow(folder);
  const fits = glob ? await globTest(glob, [folder, cwd]) : () => true;

  return {
    disk,
    path,
    isFolder: kind === 'folder',
    includes: (file) => fits(file) && !isHidden(file),
  };
}

/** Collects one item more than `most`, which shows that there are more, and ends the search there. */
export function gather<Item>(
  find: (signal: AbortSignal) => AsyncIterable<readonly Item[]>,
  keep: (item: Item) => boolean,
  most: number,
  { clock, limits, signal }: ToolContext,
): Promise<Item[]> {
  const failure = (): Failure =>
    new Failure('timeout', `The search took over ${limits.searchSeconds} s. Give a narrower path.`);

  return withDeadline(
    { clock, ms: limits.searchSeconds * 1000, signal, failure },
    async (inTime) => {
      const items: Item[] = [];

      for await (const batch of find(inTime)) {
        for (const item of batch) {
          if (keep(item)) items.push(item);
          if (items.length > most) return items;
        }
      }

      return items;
    },
  );
}

/** Gathers the files in the scope that `keep` passes, and gives their names in order. */
export async function fileNames(
  scope: SearchScope,
  keep: PathTest,
  most: number,
  context: ToolContext,
): Promise<string[]> {
  const files = await gather(
    (signal) => scope.disk.walk(scope.path, signal),
    (file) => keep(file) && scope.includes(file),
    most,
    context,
  );

  return files.map((file) => displayPath(context.workspace.cwd, file)).sort();
}

/** As many of the lines as the limits allow, and a note if there were more. */
export function listing(lines: readonly string[], most: number, bytes: number): string {
  const shown: string[] = [];
  let room = bytes;

  for (const line of lines.slice(0, most)) {
    room -= utf8Length(line) + 1;
    if (room < 0) break;

    shown.push(line);
  }

  if (shown.length === lines.length) return shown.join('\n');

  return `${shown.join('\n')}\n\n[Only ${shown.length} are shown. Narrow the pattern or the path.]`;
}
