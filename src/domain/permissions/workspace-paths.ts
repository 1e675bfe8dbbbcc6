import { Failure, messageOf } from '../base/failure.js';
import { displayPath, isInside, namesBelow, resolvePath } from '../workspace/paths.js';
import type { Workspace } from '../workspace/workspace.js';
import { isSecretFile } from './secrets.js';
import { isSkillFile } from './skill-files.js';

const USUAL_HOME = /^(?:.*?[\\/](?:home|users)[\\/][^\\/]+|\/root)(?=[\\/]|$)/i;

/** Where a path leads. Without a local disk, that can only be judged from its names. */
export async function realPathOf({ disk }: Workspace, path: string): Promise<string> {
  try {
    return resolvePath(disk ? await disk.realPath(path) : path);
  } catch (cause) {
    throw new Failure(
      'permission_denied',
      `Berth cannot tell where ${path} leads, so it leaves it alone: ${messageOf(cause)}`,
      { cause },
    );
  }
}

/** The folders of one workspace that decide what is inside it, with symlinks followed. */
export class WorkspacePaths {
  private constructor(
    readonly workspace: Workspace,
    /** The real `cwd`, under which grants are remembered. */
    readonly project: string,
    readonly realRoots: readonly string[],
    private readonly home: string,
    readonly realHome: string,
    private readonly keptOutput: string | undefined,
    private readonly skillFolders: readonly string[],
  ) {}

  static async of(
    workspace: Workspace,
    home: string,
    keptOutput?: string,
    skillFolders: readonly string[] = [],
  ): Promise<WorkspacePaths> {
    const real = (path: string): Promise<string> => realPathOf(workspace, path);

    const [project, realHome, ...roots] = await Promise.all([
      real(workspace.cwd),
      real(home),
      ...workspace.roots.map(real),
    ]);

    return new WorkspacePaths(workspace, project, roots, home, realHome, keptOutput, skillFolders);
  }

  real(path: string): Promise<string> {
    return realPathOf(this.workspace, path);
  }

  /** For a path that is only compared, where a loop of links must not stop the call. */
  realOrGiven(path: string): Promise<string> {
    return this.real(path).catch(() => path);
  }

  /** For paths of which most are absent: a look tells that at less cost than following them. */
  realIfPresent(paths: readonly string[]): Promise<string[]> {
    const { disk } = this.workspace;

    return Promise.all(
      paths.map(async (path) => ((await disk?.kindOf(path)) ? this.realOrGiven(path) : path)),
    );
  }

  /** The user's folder that holds a path on another machine, as far as its names tell. */
  remoteHomeOf(path: string): string | undefined {
    return this.workspace.disk ? undefined : USUAL_HOME.exec(path)?.[0];
  }

  contains(realPath: string): boolean {
    return this.realRoots.some((root) => isInside(root, realPath));
  }

  /** Whether it is in the session's kept output. No symlink in the session's own folders counts. */
  async isKeptOutput(realPath: string): Promise<boolean> {
    const { keptOutput } = this;
    if (keptOutput === undefined) return false;

    const sessions = resolvePath(keptOutput, '../..');
    const folder = resolvePath(await this.realOrGiven(sessions), displayPath(sessions, keptOutput));

    return isInside(folder, realPath);
  }

  /** Whether it is part of one of the user's own skills. */
  async isSkillFile(path: string, realPath: string): Promise<boolean> {
    const { disk } = this.workspace;
    if (!disk) return false;

    return isSkillFile(disk, this.skillFolders, path, realPath).catch(() => false);
  }

  /** The names that lead to a path from each root that holds it, or else from the top. */
  namesOf(path: string): (readonly string[])[] {
    const inRoots = [...this.workspace.roots, ...this.realRoots]
      .map((root) => namesBelow(root, path))
      .filter((names) => names !== undefined);

    return inRoots.length > 0 ? inRoots : [path.split(/[\\/]/).filter(Boolean)];
  }

  /** Whether a file holds secrets, by the path that was given or by where that leads. */
  isSecret(path: string, realPath = path): boolean {
    return (
      isSecretFile(realPath, this.realHome) || (path !== realPath && isSecretFile(path, this.home))
    );
  }
}
