// What a looking command would get to see of the disk.
import type { Environment } from '../../../ports/configuration.js';
import type { LocalDiskPort } from '../../../ports/local-disk.js';
import { KIB } from '../../base/limits.js';
import { withPathOutside } from '../../workspace/path-outside.js';
import { baseName, resolvePath } from '../../workspace/paths.js';
import type { PathTest } from '../access.js';
import { publicPartOf } from '../public-parts.js';
import type { JudgeContext } from '../verdict.js';
import type { WorkspaceRules } from '../workspace-rules.js';
import { expansionsOf, UNCLEAR_PATH } from './named-files.js';

/** Below the folders of one command. More would make the check slower than a question. */
const MOST_ENTRIES = 20_000;
const MOST_LISTED = 200_000;
const MOST_EXPANSIONS = 2000;
const SETTINGS_BYTES = 256 * KIB;

const GIT_SETTINGS = /[\\/]\.git[\\/](?:(?:modules|worktrees)[\\/].+[\\/])?config(?:\.worktree)?$/;
const IGNORE_FILE = /(?:^|[\\/])\.(?:git|rg)?ignore$/;

/** Stars and question marks alone. An old Bash takes `.*` to match `..` too. */
const PLAIN_GLOB = /^(?!.*(?:^|\/)\.[*?])[\p{L}\p{N}_.*?/=-]{1,255}$/u;

export type Shown = 'names' | 'contents';

/** Ends the check of a command of which it is not certain that it only looks. */
class Doubt extends Error {}

export function insist(isCertain: unknown): asserts isCertain {
  if (!isCertain) throw new Doubt();
}

/** Follows one command. Each method throws where it cannot tell. */
export class Sight {
  /** It shows a secret file, or one that an ask rule is about. */
  showsSecret = false;
  showsDenied = false;
  leavesRoots = false;
  /** The secret and denied files whose contents it shows. */
  readonly guarded = new Set<string>();
  /** The paths that its walks have come upon, and whether each is a folder. */
  readonly walked = new Map<string, boolean>();
  readonly rules: WorkspaceRules;
  readonly signal: AbortSignal;
  private entries = 0;
  private forGit?: Promise<Environment>;

  private constructor(
    readonly disk: LocalDiskPort,
    context: JudgeContext,
    /** What the command will run with. */
    readonly environment: Environment,
    /** Whether a deny rule could hide a file's name. */
    readonly hidesNames: boolean,
    private readonly isDenied: PathTest,
    private readonly asks: PathTest,
  ) {
    this.rules = context.rules;
    this.signal = context.signal ?? new AbortController().signal;
  }

  static async of(disk: LocalDiskPort, context: JudgeContext): Promise<Sight> {
    const { rules } = context;
    const denials = rules.about('deny', ['read_file']);
    const denying = await rules.finder('deny', denials);
    const asking = await rules.finder('deny', rules.about('ask', ['read_file']));

    return new Sight(
      disk,
      context,
      (await context.variables?.forPrograms()) ?? rules.environment,
      denials.length > 0,
      (path) => denying(path) !== undefined,
      (path) => asking(path) !== undefined,
    );
  }

  /** What Berth's own questions to Git run with. */
  gitEnvironment(): Promise<Environment> {
    const { paths } = this.rules;
    const real = (path: string): Promise<string> => paths.real(path);

    return (this.forGit ??= withPathOutside(paths.workspace.roots, this.environment, real));
  }

  /** Takes note of a path whose links are not followed. */
  see(path: string, shown: Shown): void {
    const { paths } = this.rules;
    const isDenied = this.isDenied(path);
    const isSecret = shown === 'contents' && (paths.isSecret(path) || this.asks(path));

    if (isDenied) this.showsDenied = true;
    if (isSecret) this.showsSecret = true;
    if (isSecret || (isDenied && shown === 'contents')) this.guarded.add(path);
    if (!paths.contains(path)) this.leavesRoots = true;
  }

  /** Takes note of what a word names, and resolves to the real folders among that. */
  async open(folder: string, word: string, shown: Shown): Promise<string[]> {
    const { rules, disk } = this;
    const { paths } = rules;
    const folders: string[] = [];
    insist(!UNCLEAR_PATH.test(word) && (!word.startsWith('~') || rules.userHome !== undefined));

    // In quotes, `~` is an ordinary name.
    for (const path of new Set([rules.resolve(folder, word), resolvePath(folder, word)])) {
      const [real, kind] = await Promise.all([paths.real(path), disk.kindOf(path)]);
      const reads = kind === 'folder' || shown === 'contents';
      insist(kind !== 'other' && !this.isDenied(path));

      if (reads && (paths.isSecret(path, real) || this.asks(path))) this.showsSecret = true;
      if (kind === 'folder') folders.push(real);

      if (await paths.isKeptOutput(real)) insist(!this.isDenied(real));
      else this.see(real, shown);
    }

    return folders;
  }

  /** The words that the shell makes of one with wildcards. None if it stays as it is. */
  async expand(folder: string, glob: string): Promise<string[]> {
    insist(PLAIN_GLOB.test(glob) && !UNCLEAR_PATH.test(glob));
    // `--include=*.ts` stays, unless a file's name starts like it.
    if (glob.includes('=')) {
      const start = glob.slice(0, glob.search(/[=*?]/));
      const names = await this.disk.list(folder);
      insist(/^--[\w-]+$/.test(start) && !names.some((name) => name.startsWith(start)));

      return [];
    }

    let starts = [''];

    for (const name of glob.split('/')) {
      const longer: string[] = [];

      for (const start of starts) {
        const names = /[*?]/.test(name)
          ? (await expansionsOf(resolvePath(folder, start + name), this.rules)).map(baseName)
          : [name];

        longer.push(...names.map((each) => `${start}${each}/`));
        insist(longer.length <= MOST_EXPANSIONS);
      }

      starts = longer;
    }

    const words = starts.map((start) => start.slice(0, -1));
    const kinds = await Promise.all(
      words.map((word) => this.disk.kindOf(resolvePath(folder, word))),
    );

    // A name after the last wildcard counts only if it is there.
    const found = words.filter((_, at) => /[*?][^/]*$/.test(glob) || kinds[at] !== undefined);

    insist(found.every((word) => !/^[-~]/.test(word)));

    return found;
  }

  /** Takes note of all below a real folder, but for what `skips`. Links are not followed. */
  async walk(
    folder: string,
    shown: Shown,
    skips: (name: string, isFolder: boolean) => boolean = () => false,
  ): Promise<void> {
    const names = await this.disk.list(folder);

    this.entries += names.length;
    insist(this.entries <= MOST_ENTRIES && !this.signal.aborted);

    const paths = names.map((name) => resolvePath(folder, name));
    const kinds = await Promise.all(paths.map((path) => this.disk.kindOf(path)));

    for (const [at, path] of paths.entries()) {
      const isFolder = kinds[at] === 'folder';
      if (skips(baseName(path), isFolder)) continue;

      this.walked.set(path, isFolder);

      if (kinds[at] === 'file' && shown === 'contents' && GIT_SETTINGS.test(path))
        await this.seeGitSettings(path);
      else this.see(path, isFolder ? 'names' : shown);

      if (isFolder && (await this.disk.realPath(path)) === path)
        await this.walk(path, shown, skips);
    }
  }

  /** The same for the files that no ignore file hides. Resolves to the ignore files among them. */
  async walkUnignored(folder: string, shown: Shown): Promise<string[]> {
    const ignoreFiles: string[] = [];
    let listed = 0;

    for await (const paths of this.disk.walk(folder, this.signal)) {
      listed += paths.length;
      insist(listed <= MOST_LISTED);

      for (const path of paths.map((each) => resolvePath(folder, each))) {
        this.walked.set(path, false);
        this.see(path, shown);
      }

      ignoreFiles.push(...paths.filter((path) => IGNORE_FILE.test(path)));
    }

    return ignoreFiles.map((path) => resolvePath(folder, path));
  }

  /** Every search of a repository comes upon its settings, and most hold no credential. */
  private async seeGitSettings(path: string): Promise<void> {
    const file = await this.disk.readDocument(path, SETTINGS_BYTES);
    const isPublic =
      file?.truncated === false && publicPartOf('/.git/config')?.(file.text) === file.text;

    this.see(path, 'names');
    if (!isPublic || this.asks(path)) this.showsSecret = true;
  }
}
