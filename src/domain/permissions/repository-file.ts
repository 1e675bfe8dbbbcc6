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

/** Throws for a path that may not be read. */
export type RepositoryCheck = (path: string) => Promise<void>;

/** A repository's files may not bring in what lies outside it, secrets, or what the rules hide. */
export async function repositoryCheck(
  repository: string,
  { disk, home, hiddenFiles }: RepositoryReader,
): Promise<RepositoryCheck> {
  const [realRepository, realHome, isHidden] = await Promise.all([
    disk.realPath(repository),
    disk.realPath(home),
    hiddenFiles(),
  ]);

  return async (path) => {
    const real = await disk.realPath(path);

    if (!isInside(realRepository, real)) {
      throw new Failure('permission_denied', 'it is a link that leads out of the project.');
    }

    if (isHidden(path) || isHidden(real)) {
      throw new Failure('permission_denied', 'a deny rule hides it.');
    }

    if (real !== path && isSecretFile(real, realHome)) {
      throw new Failure('permission_denied', 'it is a link to a file that may hold secrets.');
    }
  };
}

export async function checkRepositoryFile(
  path: string,
  repository: string,
  reader: RepositoryReader,
): Promise<void> {
  const check = await repositoryCheck(repository, reader);

  await check(path);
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
