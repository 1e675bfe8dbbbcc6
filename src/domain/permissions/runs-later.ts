// The files that some program runs or obeys later by itself, so that to edit one is to run code.
import { baseName, isInside, parentOf, resolvePath } from '../workspace/paths.js';
import { GitHooks } from './git-settings.js';
import { anyOf } from './secrets.js';
import type { WorkspaceRules } from './workspace-rules.js';

/** Folders in which every file counts. Tried only below the roots, since a project may lie in one. */
const FOLDER = anyOf(
  /\/\.(?:git|berth|husky|lefthook(?:-local)?|vscode|zed|idea|fleet|helix|devcontainer)\//,
  /\/\.(?:(?:claude|cursor|gemini|kiro|github|clinerules)\/hooks|opencode\/(?:plugin|tool)s?)\//,
  // Claude Code runs the `!` lines and hooks in these, and grants their `allowed-tools`.
  /\/\.claude\/(?:commands|agents|skills|scripts|statusline[^/]*)\//,
);

/** Tried on the whole path. */
const FILE = anyOf(
  /\/\.(?:envrc|direnvrc|mcp\.json|gitconfig|huskyrc|pre-commit-config\.ya?ml)$/,
  /\/\.?(?:lefthook(?:-local)?\.(?:ya?ml|toml|jsonc?)|mise(?:\.local)?\.toml|opencode\.jsonc?)$/,
  /\/\.(?:nvim\.lua|lazy\.lua|(?:n?vim|ex|lvim)rc|dir-locals(?:-2)?\.el|emacs|aider\.conf\.yml)$/,
  /\.(?:code-workspace|sublime-project|run\.xml)$/,
  /\/\.(?:claude|cursor|gemini|qwen|codex|windsurf|roo|kiro\/settings)\/(?:settings|config|mcp|hooks|environment)[\w.]*$/,
  /\/\.(?:(?:ba|z|k|t?c)shrc|bash_(?:profile|login|logout|aliases)|z?(?:profile|login|logout)|zshenv|xprofile|xinitrc)$/,
  /\/(?:config\.(?:fish|nu)|microsoft\.\w+_profile\.ps1|\.config\/git\/config)$/,
);

/** Below the user's own folder. Dotfile managers often make links of these. */
const IN_USER_HOME = [
  ...['.bashrc', '.bash_profile', '.bash_aliases', '.profile', '.zshrc', '.zshenv', '.zprofile'],
  ...['.bashrc.d', '.config/fish', '.config/direnv', '.config/husky', '.config/autostart'],
  ...['.vimrc', '.vim', '.config/nvim', '.emacs', '.emacs.d/init.el', '.config/zed'],
  ...['.config/Code/User', '.config/systemd/user', 'Library/LaunchAgents', '.claude/settings.json'],
];

/** Of the files in a root's `.vscode` and the like, so many are followed to where they lead. */
const MOST_LINKS = 64;

/** Case does not matter on some disks, and Windows ignores a final dot. */
function folded(names: readonly string[]): string {
  return names.map((name) => `/${name.toLowerCase().replace(/(?<![. ])[. ]+$/, '')}`).join('');
}

function holds(place: string, path: string): boolean {
  return isInside(place.toLowerCase(), path.toLowerCase());
}

/** Tells such files for one decision. What it learns from the disk is soon out of date. */
export class RunsLater {
  private readonly hooks: GitHooks | undefined;
  private linked: Promise<string[]> | undefined;

  constructor(private readonly rules: WorkspaceRules) {
    const { disk } = rules.paths.workspace;

    this.hooks = disk && new GitHooks(disk, rules);
  }

  async has(path: string, real: string): Promise<boolean> {
    const { paths } = this.rules;
    if (this.isNamed(path) || this.isNamed(real) || holds(paths.realHome, real)) return true;

    const home = paths.remoteHomeOf(real);
    if (home && IN_USER_HOME.some((name) => holds(resolvePath(home, name), real))) return true;

    const found = await Promise.all([
      this.linkedPlaces(),
      this.gitPlaces([...paths.realRoots, parentOf(real)]),
    ]);

    return found.flat().some((place) => holds(place, real));
  }

  isNamed(path: string): boolean {
    const whole = folded(path.split(/[\\/]/));
    const isFolder = (names: readonly string[]): boolean => FOLDER.test(`${folded(names)}/`);

    // The sandbox asks this of every file, and the whole path rules out most at little cost.
    return (
      FILE.test(whole) ||
      (FOLDER.test(`${whole}/`) && this.rules.paths.namesOf(path).some(isFolder))
    );
  }

  async gitPlaces(folders: readonly string[]): Promise<string[]> {
    return (await this.hooks?.around(folders)) ?? [];
  }

  /** Where the user's own such files lead, those at the top of each root, and Berth's own scripts. */
  linkedPlaces(): Promise<string[]> {
    return (this.linked ??= this.findLinked());
  }

  private async findLinked(): Promise<string[]> {
    const { paths, userHome } = this.rules;
    const home = userHome && (await paths.realOrGiven(userHome));
    const own = home ? IN_USER_HOME.map((name) => resolvePath(home, name)) : [];

    const top = (await this.entriesOf(paths.realRoots)).filter((path) => this.isNamed(path));
    const inner = await this.entriesOf(top.filter((path) => baseName(path) !== '.git'));
    const inRoots = [...top, ...inner.slice(0, MOST_LINKS)].map((path) => paths.realOrGiven(path));

    const found = await Promise.all([
      Promise.all(inRoots),
      paths.realIfPresent(own),
      this.startedScripts(),
    ]);

    return found.flat();
  }

  private async startedScripts(): Promise<string[]> {
    const lines = this.rules.startedLines();
    if (lines.length === 0) return [];

    return (await import('./started-scripts.js')).startedScripts(lines, this.rules);
  }

  private async entriesOf(folders: readonly string[]): Promise<string[]> {
    const { disk } = this.rules.paths.workspace;

    const lists = folders.map(async (folder) => {
      const names = (await disk?.list(folder).catch(() => undefined)) ?? [];

      return names.map((name) => resolvePath(folder, name));
    });

    return (await Promise.all(lists)).flat();
  }
}
