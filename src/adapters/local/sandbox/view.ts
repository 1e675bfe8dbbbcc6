import { foldersAbove, holds } from './disk.js';

/** It holds for all below the path, except where a deeper one does. */
export interface Mount {
  readonly path: string;
  readonly reach: 'write' | 'read' | 'none';
  readonly isFolder: boolean;
  /** What is seen there in place of what is. */
  readonly source?: string;
}

/** Whether what a command writes there lands in the folder of that name. */
export function isRealAndWritable(mount: Mount | undefined): boolean {
  return mount?.reach === 'write' && mount.source === undefined;
}

/** What one command sees of the disk. What no mount holds can be read. */
export class View {
  /** By their paths. Symlinks that must be made again, since the folder around them is not seen. */
  readonly links = new Map<string, string>();

  private readonly byPath = new Map<string, Mount>();

  constructor(mounts: readonly Mount[] = []) {
    for (const mount of mounts) this.set(mount);
  }

  /** Each before those inside it. */
  get mounts(): Mount[] {
    return [...this.byPath.values()].sort((a, b) => a.path.length - b.path.length);
  }

  has(path: string): boolean {
    return this.byPath.has(path);
  }

  set(mount: Mount): void {
    this.byPath.set(mount.path, mount);
  }

  with(mount: Mount): View {
    const view = new View([...this.mounts, mount]);

    for (const [path, target] of this.links) view.links.set(path, target);

    return view;
  }

  /** The nearest mount above a path. */
  around(path: string): Mount | undefined {
    for (const folder of foldersAbove(path)) {
      const mount = this.byPath.get(folder);
      if (mount) return mount;
    }

    return undefined;
  }

  /** The folders between a mount and those next inside it, each after those that it holds. */
  foldersToMountsIn(outer: Mount): string[] {
    const folders = [...this.byPath.keys()]
      .filter((path) => this.around(path) === outer)
      .flatMap((path) => [...foldersAbove(path)])
      .filter((folder) => folder !== outer.path && holds(outer.path, folder));

    return [...new Set(folders)].sort((a, b) => b.length - a.length);
  }

  /** Whether a command would find there what really is. */
  shows(path: string): boolean {
    const mount = this.byPath.get(path) ?? this.around(path);

    return mount?.reach !== 'none' && mount?.source === undefined;
  }

  /** Drops the mounts that change nothing, since each takes time. */
  prune(): void {
    for (const { path, reach, isFolder, source } of this.mounts) {
      const outer = this.around(path);
      const isSame = reach === (outer?.reach ?? 'read') && !outer?.source && !source;

      // A hidden file may yet get a stand-in.
      if (isSame && (isFolder || reach !== 'none')) this.byPath.delete(path);
    }
  }
}
