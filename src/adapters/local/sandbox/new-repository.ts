// Builds clone what they depend on, so a new repository loses only what would start a program.
import { dirname, join } from 'node:path';
import { MIB } from '../../../domain/base/limits.js';
import { entriesOf } from '../../../domain/permissions/git-settings.js';
import { entryAt, namesIn, textOf } from './disk.js';
import { gitFolderOf } from './stand-ins.js';

/** What `git init`, `git clone` and a first commit leave in a repository's settings. */
const PLAIN_SETTING =
  /^(?:core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|worktree)|extensions\.(?:objectformat|refstorage)|remote\.(?:url|fetch|tagopt)|branch\.(?:remote|merge)|submodule\.(?:url|active)|(?:user|advice|init)\.[\w-]+|gc\.(?:auto|\w*expire)\w*|commit\.gpgsign)$/;

function hasPlainSettings(file: string): boolean {
  const entry = entryAt(file);
  if (!entry?.isFile() || entry.size > MIB) return entry === undefined;

  return [...entriesOf(textOf(file))].every(([key]) => PLAIN_SETTING.test(key));
}

function harmfulIn(gitFolder: string): string[] {
  const at = (...names: string[]): string => join(gitFolder, ...names);

  const nested = (folder: string): string[] =>
    entryAt(join(folder, 'HEAD'))
      ? harmfulIn(folder)
      : namesIn(folder).flatMap((name) => {
          const path = join(folder, name);

          return entryAt(path)?.isDirectory() ? nested(path) : path;
        });

  const isRedirected = (name: string): boolean => entryAt(at(name))?.isDirectory() === false;
  const hooks = namesIn(at('hooks')).filter((name) => !name.endsWith('.sample'));

  return [
    ...(hasPlainSettings(at('config')) ? [] : [at('config')]),
    ...(isRedirected('commondir') ? [at('commondir')] : []),
    ...(isRedirected('hooks') ? [at('hooks')] : hooks.map((name) => at('hooks', name))),
    ...(isRedirected('modules') ? [at('modules')] : nested(at('modules'))),
  ];
}

/** What has to go of a new `.git`. Undefined if all of it has. */
export function harmfulParts(mark: string): string[] | undefined {
  const entry = entryAt(mark);
  if (entry?.isDirectory()) return harmfulIn(mark);

  // That of a submodule or a worktree leads into a repository, which is judged by itself.
  return entry?.isFile() && gitFolderOf(dirname(mark))?.includes('/.git/') ? [] : undefined;
}
