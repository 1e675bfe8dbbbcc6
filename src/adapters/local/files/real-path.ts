import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { Failure } from '../../../domain/base/failure.js';
import { checkDepth } from '../../../domain/workspace/file-failures.js';
import { ignoreMissing } from './disk-errors.js';

const MOST_LINKS = 40;

/** Follows every symlink, dangling ones too. Names that do not exist yet are kept as given. */
export async function realPathOf(path: string, linksFollowed = 0): Promise<string> {
  const existing = await realpath(path).catch(ignoreMissing);
  if (existing !== undefined) return existing;
  if (dirname(path) === path) return path;

  if (linksFollowed > MOST_LINKS) {
    throw new Failure('file_access', `${path} is a loop of symlinks.`);
  }

  checkDepth(path);

  const folder = await realPathOf(dirname(path), linksFollowed);
  const entry = join(folder, basename(path));
  const target = await readlink(entry).catch(() => undefined);
  if (target === undefined) return entry;

  // Not joined, since that would drop a `..` before the symlink ahead of it is followed.
  return realPathOf(isAbsolute(target) ? target : folder + sep + target, linksFollowed + 1);
}
