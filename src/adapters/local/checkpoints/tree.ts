import { isUtf8 } from 'node:buffer';
import { constants, existsSync, lstatSync, type Stats } from 'node:fs';
import { open, readlink, rm } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type Limits, MIB } from '../../../domain/base/limits.js';
import { displayPath } from '../../../domain/workspace/paths.js';
import type { CheckpointScope } from '../../../ports/checkpoints.js';
import type { Environment } from '../../../ports/configuration.js';
import { isAbsence, lookAt } from '../files/disk-errors.js';
import { COARSE_MS, isSettled, listingTest } from './folder-times.js';
import { GitView, type Index, tooLarge } from './git.js';
import { lightest } from './lightest.js';
import { idOf, Pack } from './pack.js';

const MOST_FILES = 300_000;

/** A project within both is copied whole, and so owes nothing to its repository. */
const SMALL = { files: 500, bytes: 8 * MIB };

/** Files that are looked at before other work gets its turn. */
const BATCH_FILES = 1000;

export const TOO_MUCH = 'it lies among more data than a checkpoint takes';

/** A file or a symlink as it was last seen. It has an `id`, a `blob` or a `refusal`. */
export interface Entry extends Pick<Stats, 'mode' | 'size' | 'ino' | 'ctimeMs' | 'birthtimeMs'> {
  seenAt: number;
  /** Of the copy that was made. */
  id?: string;
  /** The user's repository has it, so no copy was made. */
  blob?: string;
  /** Why it cannot be brought back. */
  refusal?: string;
}

export interface Difference {
  readonly name: string;
  readonly before?: Entry;
  readonly after?: Entry;
}

interface Listing {
  readonly touched: readonly string[];
  readonly untracked: readonly string[];
}

interface TreeOptions {
  /** The folder as the session names it, and its real path. */
  readonly path: string;
  readonly realPath: string;
  /** For its Git directory. */
  readonly ownFolder: string;
  /** The real path of Berth's home. */
  readonly home: string;
  readonly environment: Environment;
  readonly limits: Limits;
}

const isAscii = (name: string): boolean => !/[\x80-\xff]/.test(name);

export function decoded(name: string): string {
  return isAscii(name) ? name : Buffer.from(name, 'latin1').toString();
}

export function looksSame(a: Omit<Entry, 'seenAt'>, b: Omit<Entry, 'seenAt'>): boolean {
  return a.ctimeMs === b.ctimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode;
}

/** A file that cannot be looked at has not gone. */
function existsAt(place: string | Buffer): boolean {
  try {
    return lstatSync(place, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    return !isAbsence(error);
  }
}

/** Whether Git will see any change to it. */
function isLeftToGit({ blob, seenAt, ctimeMs }: Entry): boolean {
  return blob !== undefined && seenAt - ctimeMs > COARSE_MS;
}

/** What Git checked out for a blob, which may have CRLF. Undefined if neither has the file's size. */
function checkedOut(blob: Buffer | undefined, size: number): Buffer | undefined {
  if (!blob || blob.length === size) return blob;

  const converted = Buffer.from(blob.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');

  return converted.length === size ? converted : undefined;
}

/** The files of one folder, up to any nested repository, and a way to the bytes of each. */
export class Tree {
  /** The names of the repositories within it, at the last scan. */
  nested: readonly string[] = [];
  readonly git: GitView;

  private readonly entries = new Map<string, Entry>();
  /** The names that every scan looks at. Git says which of the others have been touched. */
  private readonly watched = new Set<string>();
  private readonly copiesOfSecrets = new Set<string>();
  private index: Index = { files: new Map(), submodules: [] };
  private ignored = new Set<string>();
  /** Whether files that Git has unchanged are left in the repository, and not copied. */
  private borrows = false;
  private copies?: Pack;
  /** The last listing of a small project, and a test of whether it still holds. */
  private listed?: { readonly listing: Listing; readonly holds: () => boolean };

  constructor(readonly options: TreeOptions) {
    this.git = new GitView(options.realPath, options.ownFolder, options.environment);
  }

  /** Catches up with whatever has happened since the last scan. After a failure, it is of no use. */
  async begin(scope: CheckpointScope, signal: AbortSignal): Promise<void> {
    const isFull = (this.copies?.size ?? 0) > 2 * this.options.limits.checkpointCopyBytes;

    if (isFull) await this.dropCopies();
    if (isFull || (await this.git.isStale())) return this.start(scope, signal);

    const seenAt = Date.now();
    const listing = this.knownListing() ?? (await this.listAll(this.borrows, signal));

    await this.takeIn(await this.look(this.namesIn(listing), seenAt, signal), scope, signal);
    this.remember(listing, seenAt);
  }

  /** What may have changed since the last scan. */
  async advance(scope: CheckpointScope, signal: AbortSignal): Promise<Difference[]> {
    const seenAt = Date.now();

    const listing = (await lookAt(this.options.realPath))?.isDirectory()
      ? (this.knownListing() ?? (await this.list(this.borrows, signal)))
      : { touched: [...this.entries.keys()], untracked: [] };
    const differences = await this.look(this.namesIn(listing), seenAt, signal);

    await this.takeIn(differences, scope, signal);

    return differences;
  }

  /** Whether Git ignored it, or a folder around it, at `begin`. */
  wasIgnored(name: string): boolean {
    const folders = [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index + 1));

    return [name, ...folders].some((each) => this.ignored.has(each));
  }

  /** The ignored files and folders that have gone since `begin`, of one batch. Each is told once. */
  takeGoneIgnored(): string[] {
    const gone = [...this.ignored]
      .slice(0, BATCH_FILES)
      .filter((name) => !existsAt(this.placeOf(name)));

    for (const name of gone) this.ignored.delete(name);

    return gone.map(decoded);
  }

  /** What equals a secret file that is older than `since`, as after `cp .env x`, is secret too. */
  async noteCopiesOfSecrets(
    differences: readonly Difference[],
    scope: CheckpointScope,
    since: number,
  ): Promise<void> {
    const made = differences.filter(({ after }) => after?.id && after.size > 0);

    for (const name of made.length > 0 ? [...this.ignored, ...this.watched] : []) {
      const stats = scope.isPrivate(this.pathOf(name)) && (await lookAt(this.pathOf(name)));
      if (!stats || !stats.isFile() || stats.ctimeMs >= since) continue;

      const alike = made.filter(({ after }) => after?.size === stats.size);
      const secret = alike.length > 0 && (await this.read(name, stats).catch(() => undefined));
      const id = secret && idOf(secret);

      for (const each of alike) if (each.after?.id === id) this.copiesOfSecrets.add(each.name);
    }
  }

  /** The names that lead to the same file as one of these does, as on a disk that ignores case. */
  aliasesOf(entries: readonly Entry[]): Set<string> {
    const inodes = new Set(entries.map(({ ino }) => ino));
    const firstNames = new Map<string, string>();
    const aliases = new Set<string>();

    for (const [name, { ino }] of inodes.size > 0 ? this.entries : []) {
      if (!inodes.has(ino)) continue;

      const key = `${ino} ${decoded(name).normalize().toLowerCase()}`;
      const first = firstNames.get(key);

      if (first === undefined) firstNames.set(key, name);
      else aliases.add(first).add(name);
    }

    return aliases;
  }

  entryOf(name: string): Entry | undefined {
    return this.entries.get(name);
  }

  pathOf(name: string): string {
    return join(this.options.path, decoded(name));
  }

  /** Why a file of this name is never copied. */
  refusalOf(name: string, scope: CheckpointScope): string | undefined {
    if (!isUtf8(Buffer.from(name, 'latin1'))) return 'its name is not UTF-8';
    if (this.copiesOfSecrets.has(name)) return 'it is a copy of a secret file';

    const paths = [this.pathOf(name), join(this.options.realPath, decoded(name))];

    return paths.some((path) => scope.isPrivate(path))
      ? 'it is a secret or hidden file'
      : undefined;
  }

  /** The bytes of those that can still be had. */
  async contentsOf(entries: readonly Entry[], signal: AbortSignal): Promise<Map<Entry, Buffer>> {
    const ids = entries.flatMap(({ blob }) => blob ?? []);
    const blobs = await this.git.blobs(ids, signal).catch(() => new Map<string, Buffer>());
    const contents = new Map<Entry, Buffer>();

    for (const entry of entries) {
      const { blob, id = '', size } = entry;
      const content = blob ? checkedOut(blobs.get(blob), size) : await this.copies?.get(id);

      signal.throwIfAborted();
      if (content) contents.set(entry, content);
    }

    return contents;
  }

  async close(): Promise<void> {
    await this.dropCopies();
    await rm(this.options.ownFolder, { recursive: true, force: true, maxRetries: 2 });
  }

  private async dropCopies(): Promise<void> {
    const { copies } = this;

    this.entries.clear();
    this.watched.clear();
    this.copies = undefined;
    await copies?.file.close();
  }

  /** Reads the user's index, and looks at every file, since Git knows no exact modes. */
  private async start(scope: CheckpointScope, signal: AbortSignal): Promise<void> {
    const { files } = (this.index = await this.git.load(signal));
    const seenAt = Date.now();

    for (const [name, { blob }] of this.entries) if (blob) this.entries.delete(name);

    const [listing, tracked] = await Promise.all([
      this.listAll(files.size > 0, signal),
      this.look([...files.keys()], seenAt, signal),
    ]);

    const bytes = tracked.reduce((sum, { after }) => sum + (after?.size ?? 0), 0);
    const isStale = listing.touched.length > SMALL.files;
    const touched = new Set(isStale ? await this.git.refreshed(signal) : listing.touched);

    this.borrows = files.size > SMALL.files || bytes > SMALL.bytes;

    for (const [name, blob] of files) if (!blob || !this.borrows) this.watched.add(name);

    for (const { name, after } of this.borrows ? tracked : []) {
      if (after && !touched.has(name) && isSettled(after.ctimeMs, seenAt)) {
        after.blob = files.get(name);
      }
    }

    const others = this.namesIn(listing).filter((name) => !files.has(name));

    await this.takeIn(tracked.concat(await this.look(others, seenAt, signal)), scope, signal);
    this.remember(listing, seenAt);
  }

  private async list(asksForTouched: boolean, signal: AbortSignal): Promise<Listing> {
    const [touched, untracked] = await Promise.all([
      asksForTouched ? this.git.touched(signal) : [],
      this.git.untracked(signal),
    ]);

    this.nested = [
      ...this.index.submodules.filter((name) => existsSync(join(this.pathOf(name), '.git'))),
      ...untracked.flatMap((name) => (name.endsWith('/') ? name.slice(0, -1) : [])),
    ];

    return { touched, untracked: untracked.filter((name) => !name.endsWith('/')) };
  }

  /** Also learns what is ignored, and forgets the files that have come to be. */
  private async listAll(asksForTouched: boolean, signal: AbortSignal): Promise<Listing> {
    const [listing, ignored] = await Promise.all([
      this.list(asksForTouched, signal),
      this.git.ignored(signal),
    ]);
    const untracked = new Set(listing.untracked);

    this.ignored = new Set(ignored);
    this.listed = undefined;

    for (const name of this.watched) {
      if (untracked.has(name) || this.index.files.has(name)) continue;

      this.watched.delete(name);
      this.entries.delete(name);
    }

    return listing;
  }

  private knownListing(): Listing | undefined {
    return this.listed?.holds() ? this.listed.listing : undefined;
  }

  private remember(listing: Listing, listedAt: number): void {
    if (this.borrows || this.listed) return;

    const skipped = new Set(
      [...this.ignored, ...this.nested.map((name) => `${name}/`)].map(decoded),
    );

    this.listed = { listing, holds: listingTest(this.options.realPath, listedAt, skipped) };
  }

  private namesIn({ touched, untracked }: Listing): string[] {
    return [...new Set([...touched, ...untracked, ...this.watched])];
  }

  /** Copies what is new, as far as it may be and fits. */
  private async takeIn(
    differences: readonly Difference[],
    scope: CheckpointScope,
    signal: AbortSignal,
  ): Promise<void> {
    const { checkpointFileBytes, checkpointCopyBytes } = this.options.limits;
    const wanted = [];

    for (const { name, after: entry } of differences) {
      if (!entry) {
        this.entries.delete(name);
        continue;
      }

      if (entry.size > checkpointFileBytes) {
        entry.refusal = `it is over ${checkpointFileBytes / MIB} MiB`;
      } else if (!entry.blob) {
        entry.refusal = this.refusalOf(name, scope) ?? TOO_MUCH;
      }

      this.entries.set(name, entry);
      if (entry.refusal === TOO_MUCH) wanted.push({ name, entry, bytes: entry.size });
      if (!isLeftToGit(entry)) this.watched.add(name);
    }

    for (const { name, entry } of lightest(wanted, checkpointCopyBytes)) {
      signal.throwIfAborted();
      await this.copy(name, entry, scope);
    }
  }

  /**
   * The disk has only just answered about the folder. That makes it safe to wait
   * for it in place, which is more than twice as fast.
   */
  private async look(names: string[], seenAt: number, signal: AbortSignal): Promise<Difference[]> {
    if (names.length > MOST_FILES) throw tooLarge();

    const { realPath, home } = this.options;
    const folders = new Map([
      ['.', true],
      [Buffer.from(displayPath(realPath, home).replaceAll('\\', '/')).toString('latin1'), false],
    ]);

    const differences: Difference[] = [];

    // What lies behind a symlink, or in Berth's home, is not in the tree.
    const isInFolder = (name: string): boolean => {
      const folder = posix.dirname(name);

      if (!folders.has(folder)) {
        folders.set(folder, isInFolder(folder) && this.statsOf(folder)?.isDirectory() === true);
      }

      return folders.get(folder) === true;
    };

    for (const [at, name] of names.entries()) {
      if (at % BATCH_FILES === BATCH_FILES - 1) await setImmediate(undefined, { signal });

      const before = this.entries.get(name);

      try {
        const stats = isInFolder(name) ? this.statsOf(name) : undefined;

        if (!stats?.isFile() && !stats?.isSymbolicLink()) {
          if (before) differences.push({ name, before });
        } else if (before && looksSame(before, stats) && isSettled(before.ctimeMs, before.seenAt)) {
          before.seenAt = seenAt;
          if (isLeftToGit(before)) this.watched.delete(name);
        } else {
          const { mode, size, ino, ctimeMs, birthtimeMs } = stats;

          differences.push({
            name,
            before,
            after: { mode, size, ino, ctimeMs, birthtimeMs, seenAt },
          });
        }
      } catch {
        // A file that cannot be looked at has not gone.
      }
    }

    return differences;
  }

  private statsOf(name: string): Stats | undefined {
    try {
      return lstatSync(this.placeOf(name), { throwIfNoEntry: false });
    } catch (error) {
      if (isAbsence(error)) return undefined;
      throw error;
    }
  }

  private placeOf(name: string): string | Buffer {
    const folder = `${this.options.realPath}/`;

    return isAscii(name)
      ? folder + name
      : Buffer.concat([Buffer.from(folder), Buffer.from(name, 'latin1')]);
  }

  private async copy(name: string, entry: Entry, scope: CheckpointScope): Promise<void> {
    const content = await this.read(name, entry).catch(() => undefined);

    if (!content) {
      entry.refusal = 'it could not be read';
    } else if (scope.holdsSecret(content.toString())) {
      entry.refusal = 'it holds a secret';
    } else {
      this.copies ??= await Pack.temporary(`${this.options.ownFolder}.copies`);
      entry.id = await this.copies.add(content);
      entry.refusal = undefined;
    }
  }

  /** Undefined if it is being written. */
  private async read(name: string, { mode, size }: Entry | Stats): Promise<Buffer | undefined> {
    const { S_IFMT, S_IFLNK, O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;
    if ((mode & S_IFMT) === S_IFLNK) return readlink(this.placeOf(name), 'buffer');

    const file = await open(this.placeOf(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const { buffer, bytesRead } = await file
      .read(Buffer.allocUnsafe(size + 1), 0, size + 1, 0)
      .finally(() => file.close());

    return bytesRead === size ? buffer.subarray(0, size) : undefined;
  }
}
