// Names are Git's own bytes, held as Latin-1, since a file's name need not be UTF-8.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { copyFile, mkdir, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Failure } from '../../../domain/base/failure.js';
import { MIB } from '../../../domain/base/limits.js';
import type { Environment } from '../../../ports/configuration.js';
import { codeOf, ignoreMissing } from '../files/disk-errors.js';
import { makePrivateFolder, namesIn } from '../store/private-files.js';

const OUTPUT_BYTES = 192 * MIB;

/** All that Git is given of the environment: where it is, and where the user's settings are. */
const VARIABLES =
  /^(?:PATH|HOME|XDG_CONFIG_HOME|USERPROFILE|SYSTEMROOT|GIT_CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM))$/i;

/** The only settings of the user's that count. They say which files there are, and run nothing. */
const SETTINGS = '^core\\.(excludesfile|attributesfile|ignorecase|precomposeunicode|filemode)$';

/** Git cannot check these out without a program or a conversion. */
const FILTERED = ':(exclude,attr:!filter !ident !working-tree-encoding)';

const NESTED_MODE = '160000';

export function tooLarge(): Failure {
  return new Failure('timeout', 'it is too large to scan in time');
}

interface Repository {
  readonly top: string;
  readonly gitFolder: string;
  /** What all of its worktrees share. */
  readonly commonFolder: string;
  readonly hashing: string;
}

/** What the user's index says of the folder. */
export interface Index {
  /** The blob of each tracked file, if that holds its bytes for as long as it is unchanged. */
  readonly files: ReadonlyMap<string, string | undefined>;
  readonly submodules: readonly string[];
}

interface Invocation {
  readonly environment: Environment;
  /** Not the project, where Windows would look for the program. */
  readonly cwd: string;
  readonly signal: AbortSignal;
  readonly input?: string;
}

function runGit(
  args: readonly string[],
  { environment: env, cwd, signal, input }: Invocation,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const options = { env, cwd, signal, windowsHide: true, maxBuffer: OUTPUT_BYTES };

    const { stdin } = execFile(
      'git',
      args,
      { ...options, encoding: 'buffer' },
      (error, out, said) => {
        if (!error) resolve(out);
        else if (codeOf(error) === 'ENOENT')
          reject(new Failure('file_access', 'Git was not found'));
        else if (codeOf(error).endsWith('MAXBUFFER')) reject(tooLarge());
        else if (typeof error.code !== 'number') reject(new Error(error.message, { cause: error }));
        else reject(new Refusal(`Git said: ${said.toString().trim().split('\n')[0]}`));
      },
    );

    stdin?.on('error', () => undefined).end(input);
  });
}

/** Git ran, and ended with a status other than 0. */
class Refusal extends Error {}

/** For Git's small files, several of which every command reads, on a disk that has just answered. */
function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

function namesOf(output: Buffer): string[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

/**
 * Git's view of one folder, from a Git directory of Berth's own. That has a copy of the user's
 * index and reads their objects, but has none of their configuration, so nothing of theirs runs.
 */
export class GitView {
  private readonly environment: Environment;
  private repository?: Repository;
  private settings: string[] = [];
  private loadedStamp?: string;

  constructor(
    private readonly root: string,
    private readonly ownFolder: string,
    environment: Environment,
  ) {
    this.environment = Object.fromEntries(
      Object.entries(environment).filter(([name]) => VARIABLES.test(name)),
    );
  }

  /** Whether the repository has come or gone, or tracks or excludes other files, since `load`. */
  async isStale(): Promise<boolean> {
    return this.loadedStamp !== (await this.stamp());
  }

  async load(signal: AbortSignal): Promise<Index> {
    this.loadedStamp = undefined;
    await rm(this.ownFolder, { recursive: true, force: true });
    await makePrivateFolder(this.ownFolder);

    [this.repository, this.settings] = await Promise.all([
      this.findRepository(signal),
      this.readSettings(signal),
    ]);

    const stamp = await this.stamp();
    await this.fillOwnFolder();

    const index = this.repository ? await this.readIndex(signal) : undefined;
    this.loadedStamp = stamp;

    return index ?? { files: new Map(), submodules: [] };
  }

  /** The commit that is checked out, or nothing. */
  head(): string {
    if (!this.repository) return '';

    const { gitFolder, commonFolder } = this.repository;
    const head = textOf(join(gitFolder, 'HEAD')).trim();
    if (!head.startsWith('ref: ')) return head;

    const branch = head.slice('ref: '.length);
    const loose = textOf(join(commonFolder, branch)).trim();
    const packed = loose ? [] : textOf(join(commonFolder, 'packed-refs')).split('\n');

    return `${loose || packed.find((line) => line.endsWith(` ${branch}`))?.split(' ')[0]} ${branch}`;
  }

  /** The tracked files that have been touched since they were put in the index. */
  touched(signal: AbortSignal): Promise<string[]> {
    return this.names('diff-files --name-only --relative --ignore-submodules=all', signal, '.');
  }

  /** The same without those whose content is as it was, as after copying the project. */
  async refreshed(signal: AbortSignal): Promise<string[]> {
    await this.run(
      ['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh'],
      signal,
    );

    return this.touched(signal);
  }

  /** A nested repository is one name that ends with a slash. */
  untracked(signal: AbortSignal): Promise<string[]> {
    return this.names('ls-files --others --exclude-standard', signal);
  }

  /** An ignored folder is one name that ends with a slash. */
  async ignored(signal: AbortSignal): Promise<string[]> {
    const names = await this.names(
      'ls-files --others --ignored --exclude-standard --directory',
      signal,
    );

    // Git also lists a folder that is not ignored itself, ahead of the ignored files that fill it.
    return names.filter((name, at) => !name.endsWith('/') || !names[at + 1]?.startsWith(name));
  }

  /** Leaves out those that the repository no longer has. */
  async blobs(ids: readonly string[], signal: AbortSignal): Promise<Map<string, Buffer>> {
    const blobs = new Map<string, Buffer>();
    if (ids.length === 0) return blobs;

    const output = await this.run(['cat-file', '--batch'], signal, `${ids.join('\n')}\n`);

    for (let at = 0; at < output.length;) {
      const start = output.indexOf('\n', at) + 1 || output.length;
      const [id = '', , size] = output.toString('latin1', at, start - 1).split(' ');

      if (size) blobs.set(id, output.subarray(start, start + Number(size)));
      at = size ? start + Number(size) + 1 : start;
    }

    return blobs;
  }

  private async stamp(): Promise<string> {
    const { gitFolder, commonFolder } = this.repository ?? {};

    const [own, index] = await Promise.all([
      stat(join(this.root, '.git')).catch(ignoreMissing),
      gitFolder === undefined ? undefined : stat(join(gitFolder, 'index')).catch(ignoreMissing),
    ]);
    const excluded = commonFolder && textOf(join(commonFolder, 'info', 'exclude'));

    return JSON.stringify([own?.ino, index?.size, excluded, this.head()]);
  }

  private async findRepository(signal: AbortSignal): Promise<Repository | undefined> {
    const asked = '--show-toplevel --absolute-git-dir --git-common-dir --show-object-format';
    const answer = await this.ask(['rev-parse', ...asked.split(' ')], signal);
    const [top, gitFolder, common, hashing] = answer?.split('\n') ?? [];
    if (!top || !gitFolder || !common || !hashing) return undefined;

    return { top, gitFolder, commonFolder: resolve(this.root, common), hashing };
  }

  private async readSettings(signal: AbortSignal): Promise<string[]> {
    const found = await this.ask(['config', '-z', '--get-regexp', SETTINGS], signal);
    const settings = found?.split('\0').slice(0, -1) ?? [];

    return settings.flatMap((setting) => ['-c', setting.replace('\n', '=')]);
  }

  private async fillOwnFolder(): Promise<void> {
    const { repository } = this;
    const format = '[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n';
    const own = (path: string): string => join(this.ownFolder, path);

    for (const path of ['refs', 'info', 'objects/info'])
      await mkdir(own(path), { recursive: true });
    await writeFile(own('HEAD'), 'ref: refs/heads/none\n');
    if (!repository) return;

    const { gitFolder, commonFolder, hashing } = repository;
    const indexes = (await namesIn(gitFolder)).filter((name) => /^(index$|sharedindex)/.test(name));

    if (hashing === 'sha256') await writeFile(own('config'), format);
    await writeFile(own('objects/info/alternates'), join(commonFolder, 'objects'));

    for (const path of ['info/exclude', 'info/attributes']) {
      await copyFile(join(commonFolder, path), own(path)).catch(ignoreMissing);
    }

    for (const name of indexes) {
      // By an index's own time, Git tells which files may have changed in the instant it was made.
      const { mtime } = await stat(join(gitFolder, name));

      await copyFile(join(gitFolder, name), own(name));
      await utimes(own(name), mtime, mtime);
    }
  }

  /** Undefined for a folder that the repository around it ignores, and that so stands alone. */
  private async readIndex(signal: AbortSignal): Promise<Index | undefined> {
    const [lines, filtered] = await Promise.all([
      this.names('ls-files --stage -v', signal),
      this.names('ls-files', signal, '.', FILTERED).then((names) => new Set(names)),
    ]);

    if (lines.length === 0 && (await this.ignored(signal)).includes('./')) {
      this.repository = undefined;

      return undefined;
    }

    const files = new Map<string, string | undefined>();
    const submodules: string[] = [];

    for (const line of lines) {
      const tab = line.indexOf('\t');
      const name = line.slice(tab + 1);

      // Other tags than H are for conflicts, and for files that Git was told not to look at.
      const isPlain = line.startsWith('H') && !filtered.has(name);

      if (line.startsWith(NESTED_MODE, 2)) submodules.push(name);
      else files.set(name, isPlain ? line.slice('H 100644 '.length, tab - ' 0'.length) : undefined);
    }

    return { files, submodules };
  }

  private async names(words: string, signal: AbortSignal, ...paths: string[]): Promise<string[]> {
    return namesOf(await this.run([...words.split(' '), '-z', '--', ...paths], signal));
  }

  private run(args: readonly string[], signal: AbortSignal, input?: string): Promise<Buffer> {
    const environment = {
      ...this.environment,
      GIT_DIR: this.ownFolder,
      GIT_WORK_TREE: this.repository?.top ?? this.root,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: join(this.ownFolder, 'none'),
    };

    // A Git older than 2.32 reads the user's own settings all the same.
    const settings = ['-c', 'core.fsmonitor=', '-c', 'core.hooksPath=/dev/null', ...this.settings];
    const cwd = dirname(this.ownFolder);

    return runGit(['-C', this.root, ...settings, ...args], { environment, cwd, signal, input });
  }

  /** Puts a question to the user's own repository. Undefined if Git has no answer. */
  private async ask(args: readonly string[], signal: AbortSignal): Promise<string | undefined> {
    const invocation = { environment: this.environment, cwd: this.ownFolder, signal };

    try {
      return (await runGit(['-C', this.root, ...args], invocation)).toString();
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }
}
