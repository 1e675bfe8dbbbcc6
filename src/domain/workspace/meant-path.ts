// Models and editors retype names, and lose what nobody can see: macOS puts U+202F in a screenshot's.
import type { LocalDiskPort } from '../../ports/local-disk.js';
import { Failure } from '../base/failure.js';
import { checkDepth } from './file-failures.js';
import { displayPath, isInside, namesBelow, resolvePath } from './paths.js';
import type { Workspace } from './workspace.js';

const HAS_LOOK_ALIKES = /[ '"\P{ASCII}]/u;

/** Whether another file could be meant. For most paths that takes no look at the disk. */
export function mayBeMisspelt(path: string, cwd: string): boolean {
  return HAS_LOOK_ALIKES.test(displayPath(cwd, path));
}

function folded(name: string): string {
  return name
    .normalize('NFC')
    .replace(/\\?\p{Zs}/gu, ' ')
    .replace(/[\u2018-\u201b\u02bc\u2032]/g, "'")
    .replace(/[\u201c-\u201f\u2033]/g, '"');
}

async function entriesLike(name: string, folder: string, disk: LocalDiskPort): Promise<string[]> {
  const exact = resolvePath(folder, name);
  const wanted = folded(name);
  const names = HAS_LOOK_ALIKES.test(name) ? await disk.list(folder).catch(() => []) : [];
  const alike = names.filter((each) => folded(each) === wanted);

  if (alike.length > 0) return alike.map((each) => resolvePath(folder, each));

  return (await disk.kindOf(exact)) ? [exact] : [];
}

/**
 * The path itself, unless it is missing and others differ from it only in spaces, quotes or
 * normalisation. A new file goes into the folder that is meant.
 */
export async function meantPaths(
  path: string,
  { cwd, disk }: Pick<Workspace, 'cwd' | 'disk'>,
): Promise<readonly string[]> {
  if (!disk || !mayBeMisspelt(path, cwd) || (await disk.kindOf(path))) return [path];

  checkDepth(path);

  const start = isInside(cwd, path) ? cwd : resolvePath(path, '/');
  const names = namesBelow(start, path) ?? [];
  let found = [start];

  for (const [index, name] of names.entries()) {
    const next = (await Promise.all(found.map((each) => entriesLike(name, each, disk)))).flat();

    if (next.length === 0) {
      found = found.map((folder) => resolvePath(folder, names.slice(index).join('/')));
      break;
    }

    found = next;
  }

  return found.includes(path) ? [path] : found;
}

/** A name as JSON, in which what cannot be seen or told apart is an escape. */
export function spelt(name: string): string {
  return JSON.stringify(name).replace(
    /(?! )[\p{Zs}\u0300-\u036f]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function ambiguousName(path: string, candidates: readonly string[], cwd: string): Failure {
  const names = candidates.map((each) => spelt(displayPath(cwd, each))).join(' or ');

  return new Failure(
    'file_not_found',
    `${displayPath(cwd, path)} does not exist. ${names ? `Give the exact name of the one that you mean: ${names}.` : 'Check the path.'}`,
  );
}
