import type { LocalDiskPort } from '../../ports/local-disk.js';
import { Failure } from '../base/failure.js';
import { isInside, parentOf, resolvePath } from '../workspace/paths.js';
import type { PathTest } from './access.js';
import { isSecretFile } from './secrets.js';

export interface RepositoryReader {
  readonly disk: LocalDiskPort;
  /** Berth's own folder. */
  readonly home: string;
  /** Resolves to a test for the files that deny rules hide. */
  readonly hiddenFiles: () => Promise<PathTest>;
}

/** A repository's files may not bring in what lies outside it, secrets, or what the rules hide. */
export async function checkRepositoryFile(
  path: string,
  repository: string,
  { disk, home, hiddenFiles }: RepositoryReader,
): Promise<void> {
  const [real, realRepository, realHome, isHidden] = await Promise.all([
    disk.realPath(path),
    disk.realPath(repository),
    disk.realPath(home),
    hiddenFiles(),
  ]);

  if (!isInside(realRepository, real)) {
    throw new Failure('permission_denied', 'it is a link that leads out of the project.');
  }

  if (isHidden(path) || isHidden(real)) {
    throw new Failure('permission_denied', 'a deny rule hides it.');
  }

  if (real !== path && isSecretFile(real, realHome)) {
    throw new Failure('permission_denied', 'it is a link to a file that may hold secrets.');
  }
}

/** The folders from the repository's root down to `cwd`; outside a repository, only `cwd`. */
export async function projectFolders(disk: LocalDiskPort, cwd: string): Promise<readonly string[]> {
  const upwards: string[] = [];

  for (let folder = resolvePath(cwd); folder !== upwards.at(-1); folder = parentOf(folder)) {
    upwards.push(folder);
  }

  const marks = await Promise.all(
    upwards.map((folder) => disk.kindOf(resolvePath(folder, '.git')).catch(() => undefined)),
  );
  const root = marks.findIndex((kind) => kind !== undefined);

  return upwards.slice(0, Math.max(0, root) + 1).reverse();
}
