// What lies among the files that set a session up, and is none of them.
import type { LocalDiskPort } from '../../ports/local-disk.js';
import { count } from '../base/text/format.js';
import { isInside, resolvePath } from '../workspace/paths.js';
import { filesBelow, MOST_ENTRIES } from './files-below.js';
import { type Bases, placesOf } from './places.js';
import type { SetupFile } from './setup-files.js';

/** Such as "3 files", leaving out so many. Undefined if that leaves none. */
export async function countFiles(
  disk: LocalDiskPort,
  folder: string,
  without = 0,
): Promise<string | undefined> {
  try {
    const { files, isCut } = await filesBelow(disk, folder);
    if (isCut) return 'many files';

    return files.length > without ? count(files.length - without, 'file') : undefined;
  } catch {
    return 'files that cannot be listed';
  }
}

/** All else in another agent's folder of the project. A folder that holds nothing known is one item. */
export async function otherFiles(
  disk: LocalDiskPort,
  bases: Bases,
  known: readonly SetupFile[],
): Promise<SetupFile[]> {
  const claimed = [...known, ...placesOf(['command', 'skill', 'agent'], bases)];

  async function below(folder: string): Promise<SetupFile[]> {
    const names = await disk.list(folder).catch(() => []);
    const lists = names.slice(0, MOST_ENTRIES).map((name) => at(resolvePath(folder, `./${name}`)));

    return (await Promise.all(lists)).flat();
  }

  async function at(path: string): Promise<SetupFile[]> {
    if (claimed.some((each) => each.path === path)) return [];
    if (claimed.some((each) => isInside(path, each.path))) return below(path);

    const isFolder = (await disk.kindOf(path).catch(() => undefined)) === 'folder';
    const files = isFolder ? await countFiles(disk, path) : undefined;

    return [{ kind: 'other', path, unused: `Berth does not read it${files ? ` (${files})` : ''}` }];
  }

  return (await Promise.all(placesOf(['other'], bases).map(({ path }) => below(path)))).flat();
}
