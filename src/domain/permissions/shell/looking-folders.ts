// What a looking program shows of a folder that it is given.
import type { LocalDiskPort } from '../../../ports/local-disk.js';
import { compileGlob } from '../../base/glob.js';
import { KIB } from '../../base/limits.js';
import { parentOf, resolvePath } from '../../workspace/paths.js';
import { type Arguments, hasOption, valuesOf } from './looking-programs.js';
import { insist, type Shown, type Sight } from './looking-sight.js';

const IGNORE_FILES = ['.gitignore', '.ignore', '.rgignore', '.git/info/exclude'];
const IGNORE_FILE_BYTES = 256 * KIB;

/** The last name in a line of an ignore file that brings files back. */
const UNIGNORED_NAME = /^!(?:.*\/)?([^/\s]+)\/?[ \t]*$/gm;

/** A glob for a name that grep, ripgrep and Berth read alike. */
const NAME_GLOB = /^[\w.*-]{1,100}$/;

function fitsAny(globs: readonly string[]): (name: string) => boolean {
  const tests = globs
    .filter((glob) => NAME_GLOB.test(glob))
    .map((glob) => compileGlob(glob, false));

  return (name) => tests.some((fits) => fits(name));
}

/** A test for the names that these globs certainly leave out. */
function fitsNone(globs: readonly string[]): (name: string) => boolean {
  const fits = fitsAny(globs);
  const areClear = globs.length > 0 && globs.every((glob) => NAME_GLOB.test(glob));

  return (name) => areClear && !fits(name);
}

function walkAsGrep(folder: string, given: Arguments, sight: Sight): Promise<void> {
  const skipsFolder = fitsAny(valuesOf(given, '--exclude-dir'));
  const [included, excluded] = [valuesOf(given, '--include'), valuesOf(given, '--exclude')];
  let skipsFile = excluded.length > 0 ? fitsAny(excluded) : fitsNone(included);

  // Together, their order decides, and not in the same way everywhere.
  if (included.length > 0 && excluded.length > 0) skipsFile = () => false;

  return sight.walk(folder, 'contents', (name, isFolder) =>
    isFolder ? skipsFolder(name) : skipsFile(name),
  );
}

/** The folder and all that lead to it. */
function foldersUpFrom(folder: string): string[] {
  return folder === parentOf(folder) ? [folder] : [folder, ...foldersUpFrom(parentOf(folder))];
}

/** A line such as `!.git` or `!*` lets ripgrep into `.git`, where Berth's own search never goes. */
async function unhideGit(files: readonly string[], disk: LocalDiskPort): Promise<boolean> {
  for (const path of files) {
    const file = (await disk.kindOf(path)) && (await disk.readDocument(path, IGNORE_FILE_BYTES));
    const names = [...(file?.text ?? '').matchAll(UNIGNORED_NAME)].map(([, name = '']) => name);

    if (file?.truncated || names.some((name) => compileGlob(name, false)('.git'))) return true;
  }

  return false;
}

async function walkAsRipgrep(
  folder: string,
  given: Arguments,
  shown: Shown,
  sight: Sight,
): Promise<void> {
  const globs = valuesOf(given, '-g', '--glob').filter((glob) => !glob.startsWith('!'));
  const { disk } = sight;
  const above = foldersUpFrom(folder);
  const marks = await Promise.all(above.map((each) => disk.kindOf(resolvePath(each, '.git'))));

  // Outside a repository, ripgrep does not honour `.gitignore`.
  if (!marks.some(Boolean)) return sight.walk(folder, shown);

  if (globs.length === 0) {
    const outer = above.flatMap((each) => IGNORE_FILES.map((name) => resolvePath(each, name)));
    const inner = await sight.walkUnignored(folder, shown);

    if (!(await unhideGit([...outer, ...inner], disk))) return;
  }

  // A glob brings back what is ignored.
  const skipsFile = fitsNone(globs);

  return sight.walk(folder, shown, (name, isFolder) => !isFolder && skipsFile(name));
}

export async function seeFolder(
  program: string,
  folder: string,
  given: Arguments,
  shown: Shown,
  sight: Sight,
): Promise<void> {
  // Of a folder, `diff` reads the files, and follows their links.
  insist(program !== 'diff');
  if (shown === 'names' && !sight.hidesNames) return;

  if (program === 'rg') return walkAsRipgrep(folder, given, shown, sight);
  if (program === 'grep' && hasOption(given, '-r')) return walkAsGrep(folder, given, sight);
  if (program === 'find') return sight.walk(folder, shown);
  if (program !== 'ls' || hasOption(given, '-d')) return;

  const skips = (name: string): boolean =>
    name.startsWith('.') && !hasOption(given, '-a', '-A', '--all');
  if (hasOption(given, '-R')) return sight.walk(folder, shown, skips);

  for (const name of await sight.disk.list(folder)) {
    if (!skips(name)) sight.see(resolvePath(folder, name), shown);
  }
}
