// The files that commands see in place of the real ones.
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { MIB } from '../../../domain/base/limits.js';
import type { Environment } from '../../../ports/configuration.js';
import { entryAt, holds, onDisk, realPath, textOf } from './disk.js';
import type { Enclosure } from './enclosure.js';
import { Launcher } from './launcher.js';
import type { Layout } from './layout.js';
import type { View } from './view.js';

const GIT_MS = 10_000;

/** Takes the copy's folder, then the hidden paths. It leaves no copy if Git tracks none of them. */
const HIDE_FROM_INDEX = `
own=$1; shift
git --literal-pathspecs ls-files -z -- "$@" >"$own/tracked" && [ -s "$own/tracked" ] || exit 0
cp -p "$(git rev-parse --git-path index)" "$own/draft" &&
  GIT_INDEX_FILE=$own/draft git -c core.splitIndex=false -c core.hooksPath=/dev/null \\
    update-index --assume-unchanged -z --stdin <"$own/tracked" &&
  mv "$own/draft" "$own/index"`;

interface StandIn {
  /** What it was made from. */
  readonly stamp: string;
  readonly folder: string;
  /** Absent if the real one will do. */
  readonly file?: string;
}

/** Git obeys the repository's settings, so it runs confined too. */
interface GitRunner {
  readonly enclosure: Enclosure;
  readonly variables: Environment;
  readonly signal: AbortSignal;
}

function stampOf(path: string): string {
  const entry = entryAt(path);

  return [entry?.ino, entry?.ctimeMs, entry?.size].join();
}

/** In a worktree or a submodule, `.git` is a file that says where the folder is. */
export function gitFolderOf(top: string): string | undefined {
  const mark = realPath(join(top, '.git'));
  const entry = mark === undefined ? undefined : entryAt(mark);
  if (!mark || !entry?.isFile() || entry.size > MIB) return mark;

  return realPath(
    resolve(
      top,
      textOf(mark)
        .replace(/^gitdir:/, '')
        .trim(),
    ),
  );
}

export class StandIns {
  private readonly made = new Map<string, StandIn>();
  private count = 0;

  constructor(private readonly folder: string) {}

  /** Puts them into the layout's view. Resolves to the variables that go with them. */
  async addTo({ view, partlyPublic, repositories }: Layout, git: GitRunner): Promise<Environment> {
    const tracked: string[] = [];

    for (const [path, publicPart] of partlyPublic) await this.addPart(view, path, publicPart);
    for (const top of repositories) tracked.push(...(await this.addIndex(view, top, git)));

    return tracked.length > 0 ? this.addAttributes(view, tracked, git.variables) : {};
  }

  private async addPart(view: View, path: string, part: (text: string) => string): Promise<void> {
    if ((entryAt(path)?.size ?? 0) > MIB) return;

    try {
      const source = await this.get(path, stampOf(path), (folder) => {
        const text = readFileSync(onDisk(path), 'latin1');
        const shown = part(text);
        const file = join(folder, 'part');

        // Of a key, nothing is left, and an empty file would pass for the real one.
        if (shown.trim() === '' && text.trim() !== '' && path.endsWith('.pem')) return undefined;

        writeFileSync(file, shown, 'latin1');

        return file;
      });

      if (source) view.set({ path, reach: 'read', isFolder: false, source });
    } catch {
      // It stays hidden as a whole.
    }
  }

  /** Git would report a tracked file that is hidden as changed, unless its index says not to look. */
  private async addIndex(view: View, top: string, git: GitRunner): Promise<string[]> {
    const gitFolder = gitFolderOf(top);
    const path = gitFolder && join(gitFolder, 'index');

    const hidden = view.mounts
      .filter((mount) => holds(top, mount.path) && !view.shows(mount.path))
      .map((mount) => relative(top, mount.path))
      .filter((name) => name !== '' && !name.split('/').includes('.git'));
    if (!path || hidden.length === 0 || !entryAt(path)?.isFile() || !view.shows(path)) return [];

    const source = await this.get(path, JSON.stringify([stampOf(path), hidden]), async (folder) => {
      const { enclosure, variables, signal } = git;
      const writable = view.with({ path: folder, reach: 'write', isFolder: true });
      const launcher = new Launcher(this.folder).write(enclosure, {
        view: writable,
        variables,
        cwd: top,
      });
      const words = [launcher.file, '/bin/sh', '-c', HIDE_FROM_INDEX, 'sh', folder, ...hidden];
      const options = { cwd: top, env: {}, signal, timeout: GIT_MS };

      await new Promise((resolve) => execFile('/bin/sh', words, options, resolve));
      launcher.remove();

      return entryAt(join(folder, 'index'))?.isFile() ? join(folder, 'index') : undefined;
    });
    if (!source) return [];

    view.set({ path, reach: 'read', isFolder: false, source });

    return hidden;
  }

  /** Has Git show the history of these files as it does a binary's, without the text. */
  private async addAttributes(
    view: View,
    names: readonly string[],
    variables: Environment,
  ): Promise<Environment> {
    const path = join(this.folder, 'attributes');
    const at = Number(variables.GIT_CONFIG_COUNT ?? 0);

    const text = names
      .map((name) => `/${name.replace(/[^\w./\x80-\uffff-]/g, '?')}`)
      .map((pattern) => `${pattern} -diff\n${pattern}/** -diff\n`)
      .join('');

    const source = await this.get(path, text, (folder) => {
      writeFileSync(join(folder, 'attributes'), text);

      return join(folder, 'attributes');
    });

    view.set({ path, reach: 'read', isFolder: false, source });

    return {
      GIT_CONFIG_COUNT: String(at + 1),
      [`GIT_CONFIG_KEY_${at}`]: 'core.attributesFile',
      [`GIT_CONFIG_VALUE_${at}`]: path,
    };
  }

  private async get(
    path: string,
    stamp: string,
    make: (folder: string) => Promise<string | undefined> | string | undefined,
  ): Promise<string | undefined> {
    const earlier = this.made.get(path);
    if (earlier?.stamp === stamp && entryAt(earlier.folder)) return earlier.file;

    const folder = join(this.folder, `stand-in-${(this.count += 1)}`);

    mkdirSync(folder);
    this.made.set(path, { stamp, folder, file: await make(folder) });

    // A command that has it mounted keeps it.
    if (earlier) await rm(earlier.folder, { recursive: true, force: true });

    return this.made.get(path)?.file;
  }
}
