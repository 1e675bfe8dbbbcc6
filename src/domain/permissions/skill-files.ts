import type { LocalDiskPort } from '../../ports/local-disk.js';
import { isInside, namesBelow, parentOf, resolvePath } from '../workspace/paths.js';

/** Whether a path in a skill's folder also leads to a part of that skill. */
export async function isPartOfSkill(
  disk: LocalDiskPort,
  folder: string,
  path: string,
  real: string,
): Promise<boolean> {
  if (isInside(await disk.realPath(folder), real)) return true;

  // Some dotfile managers link each file, and not the folder.
  const names = namesBelow(folder, path);
  const origin = parentOf(await disk.realPath(resolvePath(folder, 'SKILL.md')));

  return names !== undefined && real === resolvePath(origin, `./${names.join('/')}`);
}

/** Whether it is part of a skill in one of these folders of skills. */
export async function isSkillFile(
  disk: LocalDiskPort,
  skillFolders: readonly string[],
  path: string,
  real: string,
): Promise<boolean> {
  const top = skillFolders.find((each) => isInside(each, path));
  if (top === undefined) return false;

  let folder = top;

  for (const name of namesBelow(top, path) ?? []) {
    folder = resolvePath(folder, `./${name}`);

    if ((await disk.kindOf(resolvePath(folder, 'SKILL.md'))) === 'file') {
      return isPartOfSkill(disk, folder, path, real);
    }
  }

  return false;
}
