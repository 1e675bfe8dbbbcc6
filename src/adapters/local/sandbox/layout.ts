// Works out a command's view from the policy and from what is on the disk.
import { basename, dirname, join } from 'node:path';
import { entryAt, firstLinkIn, foldersAbove, holds, realPath, textOf } from './disk.js';
import { Obstructed } from './obstacles.js';
import { type Homes, Surroundings } from './surroundings.js';
import type { Find, Survey } from './survey.js';
import { isRealAndWritable, View } from './view.js';

const MOST_FOLDERS = 200_000;

/** Bubblewrap takes time for each, and takes only so many arguments. */
const MOST_MOUNTS = 1000;
const MOST_FOLDERS_TO_MOUNTS = 1500;

export interface Places extends Homes {
  /** What stands for `/tmp`. */
  readonly temporary: string;
  readonly caches: string;
  readonly toolchains: readonly string[];
}

/** The sockets that processes on the machine have bound, each by the name that it was given. */
function boundSockets(): string[] {
  return [...new Set(textOf('/proc/net/unix').match(/(?<=^\w+:(?: +\w+){6} )[^@].*/gm))];
}

function tooMuch(cause: string): Obstructed {
  return new Obstructed({ cause, remedy: 'Open a smaller folder, or deny whole folders.' });
}

function checkSize(view: View): void {
  const { mounts } = view;

  if (mounts.length > MOST_MOUNTS) {
    throw tooMuch(`More than ${MOST_MOUNTS} files would have to be hidden or protected.`);
  }

  const folders = mounts.filter(isRealAndWritable).flatMap((root) => view.foldersToMountsIn(root));

  if (folders.length > MOST_FOLDERS_TO_MOUNTS) {
    throw tooMuch(`More than ${MOST_FOLDERS_TO_MOUNTS} folders hold files to hide or protect.`);
  }
}

export class Layout {
  readonly view = new View();
  /** The tops of the repositories around and in the roots. */
  readonly repositories = new Set<string>();
  /** Hidden files of which tools may see a part. */
  readonly partlyPublic = new Map<string, (text: string) => string>();
  /** The protected files and folders that were in the roots when it was made. */
  protectedPaths: readonly string[] = [];

  /** What is protected for where it lies, whether or not a survey would come across it. */
  private guarded: readonly string[] = [];

  private constructor(
    private readonly survey: Survey,
    private readonly places: Places,
  ) {}

  static async of(survey: Survey, places: Places): Promise<Layout> {
    const layout = new Layout(survey, places);

    await layout.build();

    return layout;
  }

  async protectedNow(): Promise<string[]> {
    return this.protectedAmong(await this.surveyRoots());
  }

  private async build(): Promise<void> {
    const { view, survey, places } = this;
    const { roots } = survey.policy;

    for (const path of ['/tmp', '/var/tmp'].filter((each) => entryAt(each))) {
      view.set({ path, reach: 'write', isFolder: true, source: places.temporary });
    }

    for (const path of [...roots, places.caches].filter((each) => entryAt(each))) {
      view.set({ path, reach: 'write', isFolder: true });
    }

    view.set({ path: places.berthHome, reach: 'none', isFolder: true });

    const inside = await this.surveyRoots();
    const projects = this.findRepositories(inside);
    const toolchains = [...(await this.findGuarded()), ...places.toolchains];
    const outside = await new Surroundings(view, survey, places).lay({ projects, toolchains });

    this.protectedPaths = this.protectedAmong(inside);
    this.hide([...inside, ...outside]);
    this.protect();
    view.prune();
    checkSize(view);
  }

  private isInRoots(path: string): boolean {
    return this.survey.policy.roots.some((root) => holds(root, path));
  }

  private async surveyRoots(): Promise<Find[]> {
    const { roots } = this.survey.policy;
    const stops = new Set([...roots, this.places.berthHome]);
    const found: Find[][] = [];

    for (const path of roots) {
      const budget = { folders: MOST_FOLDERS };
      const finds = await this.survey.below({ path, isWritable: true }, stops, budget);
      if (!finds) throw tooMuch(`${path} is too large to look through for secrets.`);

      found.push(finds);
    }

    return found.flat();
  }

  /** Returns the top of each root's repository, or else the root. */
  private findRepositories(finds: readonly Find[]): string[] {
    for (const { path } of finds) {
      if (basename(path) === '.git') this.repositories.add(dirname(path));
    }

    return this.survey.policy.roots.map((root) => {
      const top = [root, ...foldersAbove(root)].find((folder) => entryAt(join(folder, '.git')));
      if (top === undefined || holds(top, this.places.userHome)) return root;

      this.repositories.add(top);

      return top;
    });
  }

  /** Returns what Git needs to read: a worktree's folder lies elsewhere, as the user's settings do. */
  private async findGuarded(): Promise<string[]> {
    const { policy } = this.survey;
    const { git, linked } = await this.survey.placesFor([...policy.roots, ...this.repositories]);
    const places = [...new Set([...git, ...linked])];
    const roots = policy.roots.filter((root) => places.some((place) => holds(place, root)));
    const ruled = policy.ruled.filter(
      (path) => policy.isProtected(path) && realPath(path) === path,
    );

    this.guarded = [...roots, ...places, ...ruled].filter((path) => this.isInRoots(path));

    return git.filter((path) => entryAt(join(path, 'HEAD')) ?? entryAt(path)?.isFile());
  }

  private protectedAmong(finds: readonly Find[]): string[] {
    const named = finds.flatMap(({ path, isProtected }) => (isProtected ? path : []));
    const others = this.guarded.filter((path) => !named.some((each) => holds(each, path)));

    // These were real paths, so a symlink on the way to one is new.
    return [
      ...named,
      ...others.filter((path) => entryAt(path)).map((path) => firstLinkIn(path) ?? path),
    ];
  }

  /** A symlink cannot be covered, so what it leads to is. */
  private hide(finds: readonly Find[]): void {
    const { view, survey } = this;
    const sockets = boundSockets();
    const socketNames = new Set(sockets.map((path) => basename(path)));

    // In the roots, a socket or FIFO may be a command's own.
    const isForeign = ({ path, isChannel = false }: Find): boolean =>
      isChannel && (!this.isInRoots(path) || socketNames.has(basename(path)));

    const outermostFirst = [
      ...finds.filter((find) => find.isHidden || isForeign(find)).map(({ path }) => path),
      ...sockets.filter(
        (path) => path.startsWith('/') && view.shows(path) && entryAt(path)?.isSocket(),
      ),
    ]
      .map((named) => ({ named, path: realPath(named) ?? '' }))
      .sort((a, b) => a.path.length - b.path.length);

    for (const { named, path } of outermostFirst) {
      const entry = path === '' ? undefined : entryAt(path);
      if (!entry || entry.isCharacterDevice()) continue;

      const isFolder = entry.isDirectory();
      const part = entry.isFile() ? survey.policy.publicPartOf(named) : undefined;

      // A link named `.env` may lead to a Python environment.
      if (isFolder && path !== named && !survey.judge(named, true, false).isHidden) continue;
      if (!part) this.partlyPublic.delete(path);
      if (!view.shows(path)) continue;
      if (part) this.partlyPublic.set(path, part);

      view.set({ path, reach: 'none', isFolder });
    }
  }

  private protect(): void {
    for (const path of this.protectedPaths.flatMap((named) => realPath(named) ?? [])) {
      if (!this.isInRoots(path) || !this.view.shows(path)) continue;

      this.view.set({ path, reach: 'read', isFolder: entryAt(path)?.isDirectory() === true });
    }
  }
}
