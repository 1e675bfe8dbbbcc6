import type { LocalDiskPort } from '../../ports/local-disk.js';
import { resolvePath } from '../workspace/paths.js';

export const MOST_ENTRIES = 500;

/**
 * The files among the first entries of a small folder, those nearest the top first. Unlike
 * `disk.walk`, it follows links, as dotfile managers need, and starts no process.
 */
export async function filesBelow(
  disk: LocalDiskPort,
  folder: string,
): Promise<{ readonly files: string[]; readonly isCut: boolean }> {
  const paths = [folder];
  const listed = new Set<string>();
  const files: string[] = [];
  let isCut = false;

  for (const path of paths) {
    // One that cannot be looked at is for whoever opens it to report.
    if ((await disk.kindOf(path).catch(() => undefined)) !== 'folder') {
      files.push(path);
      continue;
    }

    const real = await disk.realPath(path);
    const names = listed.has(real) ? [] : await disk.list(path);
    const room = MOST_ENTRIES + 1 - paths.length;

    listed.add(real);
    isCut ||= names.length > room;
    paths.push(...names.slice(0, room).map((name) => resolvePath(path, `./${name}`)));
  }

  return { files, isCut };
}
