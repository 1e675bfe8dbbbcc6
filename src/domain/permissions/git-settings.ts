// What Git's configuration files say, read without running Git.
import type { LocalDiskPort } from '../../ports/local-disk.js';
import { MIB } from '../base/limits.js';
import { baseName, isInside, parentOf, resolvePath } from '../workspace/paths.js';
import { anyOf } from './secrets.js';
import type { WorkspaceRules } from './workspace-rules.js';

const MOST_SETTINGS_FILES = 32;

const HEADER = /\[([\w-]*)(?:\.[\w.-]*)?(?:\s+"(?:[^"\\\n]|\\[^\n])*")?\]/;
const SETTING = /([\w-]+)(?:[ \t]*=((?:"(?:[^"\\\n]|\\[^])*"|\\[^]|[^"\\#;\n])*))?/;
const COMMENT = /[#;][^\n]*/;

/** A line may hold several of these. A final backslash continues a value, but not a comment. */
const TOKEN = new RegExp(anyOf(HEADER, SETTING, COMMENT), 'g');

const HOOKS = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit
  prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive
  update proc-receive post-receive post-update reference-transaction push-to-checkout pre-auto-gc
  post-rewrite sendemail-validate fsmonitor-watchman post-index-change`.split(/\s+/);

interface Settings {
  /** The files that were looked for, with those that they include. */
  readonly files: readonly string[];
  readonly hooksPaths: readonly string[];
}

/** Each setting of a Git configuration file, as `section.name` in lower case and its value. */
export function* entriesOf(text: string): Iterable<readonly [string, string]> {
  let section = '';

  for (const [, header, name, written] of text.replaceAll('\r\n', '\n').matchAll(TOKEN)) {
    section = header ?? section;
    if (name === undefined || written === undefined) continue;

    const value = written
      .replace(/\\([^])/g, (escape, next) => (next === '\n' ? '' : escape))
      .trim()
      .replace(/\\(.)|"/g, '$1');

    yield [`${section}.${name}`.toLowerCase(), value];
  }
}

/**
 * Finds Git's hooks from its configuration files, since running Git could start what they name.
 * Every `core.hooksPath` counts, also one that is overridden or under a condition.
 */
export class GitHooks {
  private readonly repositories = new Map<string, Promise<string[]>>();
  private userSettings: Promise<Settings> | undefined;

  constructor(
    private readonly disk: LocalDiskPort,
    private readonly rules: WorkspaceRules,
  ) {}

  /** The real paths of the hooks and settings of every repository that holds one of `folders`. */
  async around(folders: readonly string[]): Promise<string[]> {
    const above = new Set<string>();

    for (const start of folders) {
      for (let folder = start; !above.has(folder); folder = parentOf(folder)) above.add(folder);
    }

    const found = [...above].map((folder) => {
      const paths = this.repositories.get(folder) ?? this.ofRepository(folder);
      this.repositories.set(folder, paths);

      return paths;
    });

    return (await Promise.all(found)).flat();
  }

  private async ofRepository(top: string): Promise<string[]> {
    const mark = resolvePath(top, '.git');
    const kind = await this.disk.kindOf(mark);
    if (!kind) return [];

    // In a worktree or a submodule, `.git` is a file that says where the folder is.
    const pointer = kind === 'file' ? await this.read(mark) : '.git';
    const own = resolvePath(top, pointer.replace(/^gitdir:/, '').trim() || '.git');
    const common = resolvePath(own, (await this.read(resolvePath(own, 'commondir'))).trim());

    const settings = await Promise.all([
      (this.userSettings ??= this.userFiles().then((files) => this.readSettings(files))),
      this.readSettings([resolvePath(common, 'config'), resolvePath(own, 'config.worktree')]),
    ]);

    // Husky's hooks in `_` only call those beside that folder.
    const folders = settings
      .flatMap(({ hooksPaths }) => hooksPaths.map((path) => this.rules.resolve(top, path)))
      .map((folder) => (baseName(folder) === '_' ? parentOf(folder) : folder));

    const hooks = await Promise.all(
      [resolvePath(common, 'hooks'), ...folders].map((folder) => this.hooksIn(folder, top)),
    );

    return [own, common, ...settings.flatMap(({ files }) => files), ...hooks.flat()];
  }

  /** A hook may be a link. If the folder is the project itself, only its hooks count. */
  private async hooksIn(folder: string, top: string): Promise<string[]> {
    const present = await this.disk.list(folder).catch(() => []);
    const names = isInside(folder, top)
      ? HOOKS
      : ['.', ...present.filter((name) => HOOKS.includes(name))];

    return Promise.all(
      names.map((name) => this.rules.paths.realOrGiven(resolvePath(folder, name))),
    );
  }

  private async userFiles(): Promise<string[]> {
    const { userHome, environment, paths } = this.rules;
    const ofCommands = await paths.workspace.variables?.forPrograms();
    const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM } = ofCommands ?? environment;

    // The usual places count in any case, since the editor's own Git may lack those variables.
    return [
      '/etc/gitconfig',
      GIT_CONFIG_SYSTEM,
      GIT_CONFIG_GLOBAL,
      userHome && '~/.gitconfig',
      userHome && '~/.config/git/config',
      XDG_CONFIG_HOME && `${XDG_CONFIG_HOME}/git/config`,
    ].flatMap((path) => (path ? [this.rules.resolve(paths.project, path)] : []));
  }

  private async readSettings(first: readonly string[]): Promise<Settings> {
    const files = new Set(first);
    const hooksPaths: string[] = [];

    for (const file of files) {
      for (const [key, value] of entriesOf(await this.read(file))) {
        if (value === '') continue;
        if (key === 'core.hookspath') hooksPaths.push(value);

        if (/^include(?:if)?\.path$/.test(key) && files.size < MOST_SETTINGS_FILES) {
          files.add(this.rules.resolve(parentOf(file), value));
        }
      }
    }

    return { files: await this.rules.paths.realIfPresent([...files]), hooksPaths };
  }

  private async read(path: string): Promise<string> {
    // Most of these files are absent, and a look tells that at less cost than a failed call.
    if (!(await this.disk.kindOf(path))) return '';

    return (await this.disk.readDocument(path, MIB).catch(() => undefined))?.text ?? '';
  }
}
