import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configFileOf } from './home.js';
import type { ParsedFile } from './parse-files.js';
import { readSettingsText } from './settings-text.js';

/** `cwd` and the folders above it up to the repository's root; outside a repository, only `cwd`. */
function foldersUpFrom(cwd: string): string[] {
  const folders: string[] = [];

  for (let folder = cwd; folder !== folders.at(-1); folder = dirname(folder)) {
    folders.push(folder);
    if (existsSync(join(folder, '.git'))) return folders;
  }

  return [cwd];
}

/** The deny rules of each project file that covers `cwd`, as they read from there. */
export async function readProjectFiles(
  cwd: string,
  userFile: string | undefined,
): Promise<ParsedFile<readonly string[]>[]> {
  const files: ParsedFile<readonly string[]>[] = [];

  for (const [levelsUp, folder] of foldersUpFrom(cwd).entries()) {
    const file = configFileOf(join(folder, '.berth'));
    const text = readSettingsText(file);
    if (text === undefined) continue;

    // In the user's home folder, the project's file is the user's own.
    if (userFile !== undefined && realpathSync(file) === realpathSync(userFile)) continue;

    files.push((await import('./parse-files.js')).parseProjectFile(file, text, levelsUp));
  }

  return files;
}
