import type { LocalDiskPort } from '../../ports/local-disk.js';
import { Failure } from '../failure.js';
import { isInside } from '../workspace/paths.js';

export interface RepositoryReader {
  readonly disk: LocalDiskPort;
  /** Resolves to a test for the files that deny rules hide. */
  readonly hiddenFiles: () => Promise<(path: string) => boolean>;
}

/** A repository's files may not bring in what lies outside it, or what the rules hide. */
export async function checkReach(
  path: string,
  repository: string,
  { disk, hiddenFiles }: RepositoryReader,
): Promise<void> {
  const [real, realRepository, isHidden] = await Promise.all([
    disk.realPath(path),
    disk.realPath(repository),
    hiddenFiles(),
  ]);

  if (!isInside(realRepository, real)) {
    throw new Failure('permission_denied', 'it is a link that leads out of the project.');
  }

  if (isHidden(path) || isHidden(real)) {
    throw new Failure('permission_denied', 'a deny rule hides it.');
  }
}
