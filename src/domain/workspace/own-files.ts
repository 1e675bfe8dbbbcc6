import type { FileSystemPort } from '../../ports/file-system.js';
import { readPage } from './page-cutter.js';
import { isInside } from './paths.js';

interface OwnFiles {
  readonly local: FileSystemPort;
  /** Berth's home and the user's skills. */
  readonly folders: readonly string[];
  readonly roots: readonly string[];
}

/** Berth's own files are no part of the project, so an editor is not asked for them. */
export function withOwnFiles(
  project: FileSystemPort,
  { local, folders, roots }: OwnFiles,
): FileSystemPort {
  if (project === local) return local;

  const holderOf = (path: string): FileSystemPort => {
    const holds = (folder: string): boolean => isInside(folder, path);

    return folders.some(holds) && !roots.some(holds) ? local : project;
  };

  return {
    read: (path, ...rest) => holderOf(path).read(path, ...rest),
    readPage: (path, ...rest) => readPage(holderOf(path), path, ...rest),
    write: (path, ...rest) => holderOf(path).write(path, ...rest),
    checkWritable: async (path) => holderOf(path).checkWritable?.(path),
  };
}
