// Which folders outside the roots a command may read. A secret can be anywhere, so apart from the
// system and the toolchains, a folder is shown only if it has been looked through.
import { dirname, join } from 'node:path';
import { entryAt, firstLinkIn, holds, realPath, textOf } from './disk.js';
import type { Budget, Find, Survey } from './survey.js';
import type { View } from './view.js';

const SYSTEM =
  /^\/(?:usr|s?bin|lib\w*|etc|opt|nix|gnu|snap|sys|dev|proc|System|Library|Applications)(?:\/|$)/;

/** In the user's home, these hold the folders of unrelated programs. */
const SHARED_FOLDERS = ['.', '.config', '.local', '.local/share'];

/** Every command pays for a look at each folder, so only small ones are shown unasked. */
const SIDE_TREE_FOLDERS = 150;
const ALL_SIDE_FOLDERS = 1200;
const MOST_SIDE_FINDS = 8;
const MOST_NEIGHBOURS = 50;
const WANTED_FOLDERS = 50_000;

/** A look at one of these can hang. */
const REMOTE_MOUNT =
  /^(?:\S+ ){4}(\S+) .* - (?:nfs\d?|cifs|smb3|fuse(?:\.\S+)?|autofs|afs|ceph) /gm;

export interface Homes {
  /** Real paths. The user's is `/` if there is none. */
  readonly userHome: string;
  readonly berthHome: string;
}

interface Wanted {
  /** The top of each root's repository, or else the root. */
  readonly projects: readonly string[];
  /** Shown without being looked through, but for what lies directly in them. */
  readonly toolchains: readonly string[];
}

function remoteMounts(): string[] {
  return [...textOf('/proc/self/mountinfo').matchAll(REMOTE_MOUNT)].map(([, path = '']) =>
    path.replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))),
  );
}

/** Adds to a view that has the roots. The first word on a path holds. */
export class Surroundings {
  /** What the folders that are shown hold, and must not show. */
  private readonly finds: Find[] = [];

  constructor(
    private readonly view: View,
    private readonly survey: Survey,
    private readonly homes: Homes,
  ) {}

  async lay({ projects, toolchains }: Wanted): Promise<Find[]> {
    const { granted, ruled, namedRoots } = this.survey.policy;
    const { userHome } = this.homes;

    const shared = userHome === '/' ? [] : SHARED_FOLDERS.map((name) => join(userHome, name));
    const whole = this.showAll(
      ['/etc', ...projects, ...granted].filter((path) => !holds(path, userHome)),
    );
    const open = this.showAll(
      [...shared, ...this.parentsOf(projects)].filter((path) => realPath(path) === path),
    );

    for (const path of toolchains) this.showToolchain(path);
    for (const path of remoteMounts()) this.hide(path);
    for (const path of whole) await this.lookThrough(path, { folders: WANTED_FOLDERS });
    for (const path of ruled) await this.lookAtRuled(path);

    await this.lookThroughSides(open);
    this.hideTheRest();

    for (const path of [...namedRoots, ...toolchains]) this.keepLinksTo(path);

    return this.finds;
  }

  private isInRoots(path: string): boolean {
    return this.survey.policy.roots.some((root) => holds(root, path));
  }

  private hide(path: string): void {
    const isFree = !this.view.has(path) && !this.isInRoots(path);

    if (isFree) this.view.set({ path, reach: 'none', isFolder: true });
  }

  /** Returns the real paths of the folders that are newly shown. */
  private showAll(paths: readonly string[]): string[] {
    return paths.flatMap((named) => {
      const path = realPath(named) ?? '/';
      const entry = entryAt(path);
      const isFolder = entry?.isDirectory() === true;
      if (path === '/' || this.view.has(path) || this.isInRoots(path)) return [];
      if (!isFolder && !entry?.isFile()) return [];

      const find = this.survey.judge(path, isFolder, false);

      this.view.set({ path, reach: 'read', isFolder });
      if (find.isHidden) this.finds.push(find);

      return isFolder && !find.isHidden ? path : [];
    });
  }

  private showToolchain(named: string): void {
    const { userHome, berthHome } = this.homes;
    const real = realPath(named) ?? '/';
    const isTooWide = [userHome, berthHome, '/run', '/var'].some((path) => holds(real, path));
    if (isTooWide || (SYSTEM.test(real) && this.view.shows(real) && !this.view.around(real)))
      return;

    for (const path of this.showAll([real])) {
      this.finds.push(...this.survey.list({ path, isWritable: false }).finds);
    }
  }

  /** A project may depend on one that lies beside it. */
  private parentsOf(projects: readonly string[]): string[] {
    return projects
      .map((project) => dirname(project))
      .filter((path) => dirname(path) !== '/' && !this.isInRoots(path))
      .filter((path) => this.survey.list({ path, isWritable: false }).size <= MOST_NEIGHBOURS);
  }

  /** Hides a folder that takes more than its budget. */
  private async lookThrough(path: string, budget: Budget, mostFinds = Infinity): Promise<void> {
    const { survey, view } = this;
    const folder = { path, isWritable: false };
    const finds = survey.tooLarge.has(path) ? undefined : await survey.below(folder, view, budget);

    if (finds && finds.length <= mostFinds) {
      for (const find of finds) this.finds.push(find);
    } else {
      survey.tooLarge.add(path);
      view.set({ path, reach: 'none', isFolder: true });
    }
  }

  private async lookAtRuled(path: string): Promise<void> {
    const entry = entryAt(path);
    const isAround = [this.homes.userHome, ...this.survey.policy.roots].some((each) =>
      holds(path, each),
    );
    if (!entry || isAround) return;

    const find = this.survey.judge(path, entry.isDirectory(), false);

    if (find.isHidden) this.finds.push(find);
    else if (entry.isDirectory() && !this.isInRoots(path))
      await this.lookThrough(path, { folders: WANTED_FOLDERS });
  }

  private async lookThroughSides(folders: readonly string[]): Promise<void> {
    let left = ALL_SIDE_FOLDERS;

    for (const folder of folders) {
      const { finds, subfolders } = this.survey.list({ path: folder, isWritable: false });

      this.finds.push(...finds);

      for (const { path } of subfolders.filter((each) => !this.view.has(each.path))) {
        const allowed = Math.min(left, SIDE_TREE_FOLDERS);
        const budget = { folders: allowed };

        await this.lookThrough(path, budget, MOST_SIDE_FINDS);
        if (!this.view.has(path)) left -= allowed - budget.folders;
      }
    }
  }

  private hideTheRest(): void {
    const { finds, subfolders } = this.survey.list({ path: '/', isWritable: false });

    this.finds.push(...finds);
    for (const { path } of subfolders) if (!SYSTEM.test(path)) this.hide(path);

    // Or bubblewrap would make the way to a mount in a folder that commands can write.
    for (const named of [
      ...this.view.mounts.map(({ path }) => path),
      ...this.survey.policy.namedRoots,
    ]) {
      const top = /^(?:\/var)?\/tmp\/[^/]+(?=\/)/.exec(named)?.[0];

      if (top !== undefined && entryAt(top)?.isDirectory()) this.hide(top);
    }
  }

  private keepLinksTo(named: string): void {
    const real = realPath(named);
    const path =
      real !== undefined && real !== named && this.view.shows(real) && firstLinkIn(named);
    const target = path && realPath(path);
    if (!path || !target) return;

    const outer = this.view.around(path);
    const isInTemporary = outer?.source !== undefined && outer.path === dirname(path);

    if (outer?.reach === 'none' || isInTemporary) this.view.links.set(path, target);

    this.keepLinksTo(target + named.slice(path.length));
  }
}
