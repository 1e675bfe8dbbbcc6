// Finds the files that a policy hides or protects. A mount can only cover what is known by name.
import type { Dirent, Stats } from 'node:fs';
import { dirname } from 'node:path';
import type { ClockPort } from '../../../ports/clock.js';
import type { SandboxPolicy } from '../../../ports/sandbox.js';
import { isSettled } from '../checkpoints/folder-times.js';
import { isAbsence, lacksDescriptor } from '../files/disk-errors.js';
import { entriesIn, entryAt, foldersAbove } from './disk.js';

/** Published code and certificates, which are nobody's secrets or settings. */
const PASSED_OVER =
  /\/(?:node_modules|(?:site|dist)-packages|__pycache__)$|^\/etc\/(?:.*\/)?(?:certs|ca-certificates|ca-trust|alternatives)$/;

/** How long the disk is read before other work gets a turn. */
const SLICE_MS = 10;

export interface Find {
  readonly path: string;
  readonly isHidden: boolean;
  readonly isProtected: boolean;
  /** A socket or a FIFO, by which a command could talk to a process outside. */
  readonly isChannel?: boolean;
}

export interface Folder {
  readonly path: string;
  readonly isWritable: boolean;
}

interface Listing {
  /** Absent if the folder could change again without its time doing so. */
  readonly changedAt?: number;
  readonly size: number;
  readonly subfolders: readonly Folder[];
  readonly finds: readonly Find[];
}

interface Places {
  readonly git: readonly string[];
  readonly linked: readonly string[];
}

interface KnownPlaces {
  readonly key: string;
  readonly watched: readonly string[];
  readonly times: string;
  readonly places: Places;
}

const NOTHING: Listing = { size: 0, subfolders: [], finds: [] };

/** How much of a tree is worth looking through. A folder's entries count as a part of a folder. */
export interface Budget {
  folders: number;
}

const ENTRIES_PER_FOLDER = 25;

/** What cannot be looked through could still be opened by name. */
function shut(path: string): Listing {
  return { ...NOTHING, finds: [{ path, isHidden: true, isProtected: false }] };
}

/** In a user namespace, root is to another user's folder what anybody is, and can mount nothing in it. */
function shutsRootOut({ uid, gid, mode }: Stats): boolean {
  return uid !== 0 && (mode & (gid === 0 ? 0o010 : 0o001)) === 0 && process.getuid?.() === 0;
}

/** Reads a folder again only when it has changed, so a later look costs one `lstat` for each. */
export class Survey {
  private listings = new Map<string, Listing>();
  private earlier = new Map<string, Listing>();
  /** The folders outside the roots that are not worth another look. */
  readonly tooLarge = new Set<string>();
  private known?: KnownPlaces;
  private sliceStart = 0;

  constructor(
    public policy: SandboxPolicy,
    private readonly clock: ClockPort,
  ) {}

  /** Forgets what the last round did not visit, or all if the policy judges differently. */
  beginRound(policy: SandboxPolicy): void {
    this.earlier = policy.key === this.policy.key ? this.listings : new Map<string, Listing>();
    this.listings = new Map();
    this.policy = policy;
    this.sliceStart = this.clock.now();
  }

  /** A folder counts for what an ordinary file in it would: `.env` may be a Python environment. */
  judge(path: string, isFolder: boolean, isWritable: boolean): Find {
    const judged = isFolder ? `${path}/-` : path;

    return {
      path,
      isHidden: this.policy.isHidden(judged),
      isProtected: isWritable && this.policy.isProtected(judged),
    };
  }

  /** The policy's places for these folders. It is asked again when one of them, or its folder, changes. */
  async placesFor(folders: readonly string[]): Promise<Places> {
    const { policy, clock } = this;
    const key = JSON.stringify([policy.key, folders]);
    const timesOf = (paths: readonly string[]): number[] =>
      paths.map((path) => entryAt(path)?.ctimeMs ?? 0);
    const { known } = this;
    if (known?.key === key && timesOf(known.watched).join() === known.times) return known.places;

    const startedAt = clock.now();
    const [git, linked] = await Promise.all([policy.gitPlaces(folders), policy.linkedPlaces()]);
    const marks = folders.flatMap((folder) =>
      [folder, ...foldersAbove(folder)].map((each) => `${each}/.git`),
    );
    const watched = [
      ...new Set([
        ...folders,
        ...marks,
        ...[...git, ...linked].flatMap((path) => [path, dirname(path)]),
      ]),
    ];
    const times = timesOf(watched);
    const places = { git, linked };

    this.known = times.every((time) => isSettled(time, startedAt))
      ? { key, watched, times: times.join(), places }
      : undefined;

    return places;
  }

  /** What lies directly in a folder. */
  list(folder: Folder): Listing {
    const { path } = folder;
    const entry = entryAt(path);
    if (!entry) return NOTHING;
    if (shutsRootOut(entry)) return shut(path);

    const changedAt = entry.ctimeMs;
    const known = this.listings.get(path) ?? this.earlier.get(path);
    const listing = known?.changedAt === changedAt ? known : this.read(folder, changedAt);

    this.listings.set(path, listing);

    return listing;
  }

  /** All finds below a folder, except in `stops`. Undefined if the budget runs out. */
  async below(
    start: Folder,
    stops: Pick<ReadonlySet<string>, 'has'>,
    budget: Budget,
  ): Promise<Find[] | undefined> {
    const folders = [start];
    const finds: Find[] = [];

    for (const folder of folders) {
      const listing = this.list(folder);

      budget.folders -= 1 + listing.size / ENTRIES_PER_FOLDER;
      if (budget.folders < 0) return undefined;

      for (const find of listing.finds) finds.push(find);
      for (const each of listing.subfolders) if (!stops.has(each.path)) folders.push(each);

      if (this.clock.now() - this.sliceStart > SLICE_MS) {
        await this.clock.yield();
        this.sliceStart = this.clock.now();
      }
    }

    return finds;
  }

  private read({ path: folder, isWritable }: Folder, changedAt: number): Listing {
    const isStable = isSettled(changedAt, this.clock.now());
    const subfolders: Folder[] = [];
    const finds: Find[] = [];
    let entries: Dirent[];

    try {
      entries = entriesIn(folder);
    } catch (error) {
      if (lacksDescriptor(error)) throw error;

      return isAbsence(error) ? NOTHING : shut(folder);
    }

    for (const entry of entries) {
      const path = `${folder === '/' ? '' : folder}/${entry.name}`;
      const find = this.judgeEntry(path, entry, isWritable);
      const isEntered = !find.isHidden && !folder.endsWith('/.git') && !PASSED_OVER.test(path);

      if (find.isHidden || find.isProtected || find.isChannel) finds.push(find);

      if (entry.isDirectory() && isEntered) {
        subfolders.push({ path, isWritable: isWritable && !find.isProtected });
      }
    }

    return { ...(isStable && { changedAt }), size: entries.length, subfolders, finds };
  }

  private judgeEntry(path: string, entry: Dirent, isWritable: boolean): Find {
    const find = this.judge(path, entry.isDirectory(), isWritable);
    if (entry.isSocket() || entry.isFIFO()) return { ...find, isChannel: true };
    if (!entry.isSymbolicLink()) return find;

    const asFolder = this.judge(path, true, isWritable);

    return {
      ...asFolder,
      isHidden: find.isHidden || asFolder.isHidden,
      isProtected: find.isProtected || asFolder.isProtected,
    };
  }
}
