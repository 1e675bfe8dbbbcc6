import { Failure, messageOf } from '../failure.js';
import { isInside, namesBelow, resolvePath } from '../workspace/paths.js';
import type { Workspace } from '../workspace/workspace.js';

/** Folders whose files can start programs or change what is allowed. Windows ignores a final dot. */
const GUARDED_FOLDER = /^\.(?:git|berth)[. ]*$/i;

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
export class Places {
  private constructor(
    readonly workspace: Workspace,
    /** The real `cwd`, under which grants are remembered. */
    readonly project: string,
    readonly realRoots: readonly string[],
    private readonly realHome: string,
  ) {}

  static async of(workspace: Workspace, home: string): Promise<Places> {
    const real = (path: string): Promise<string> => realPathOf(workspace, path);

    const [project, realHome, ...roots] = await Promise.all([
      real(workspace.cwd),
      real(home),
      ...workspace.roots.map(real),
    ]);

    return new Places(workspace, project, roots, realHome);
  }

  real(path: string): Promise<string> {
    return realPathOf(this.workspace, path);
  }

  contains(realPath: string): boolean {
    return this.realRoots.some((root) => isInside(root, realPath));
  }

  /** The names that lead to a path from each root that holds it, or else from the top. */
  namesOf(path: string): (readonly string[])[] {
    const inRoots = [...this.workspace.roots, ...this.realRoots]
      .map((root) => namesBelow(root, path))
      .filter((names) => names !== undefined);

    return inRoots.length > 0 ? inRoots : [path.split(/[\\/]/).filter(Boolean)];
  }

  /** Whether an edit needs the user even where other edits do not. */
  isGuarded(path: string, realPath: string): boolean {
    const names = [...this.namesOf(path), ...this.namesOf(realPath)].flat();

    return (
      isInside(this.realHome.toLowerCase(), realPath.toLowerCase()) ||
      names.some((name) => GUARDED_FOLDER.test(name))
    );
  }
}
