import { readdir } from 'node:fs/promises';
import { relative, sep } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import fuzzysort from 'fuzzysort';
import { waitAtMost } from '../../../domain/base/async.js';
import { CLIENT_LIMITS } from '../../limits.js';
import type { ClientServices } from '../../services.js';
import { pathMeant } from '../attachments.js';

const MOST_FOUND = 50;
/** Scoring is slow, so only this many of the likeliest paths get a score. */
const MOST_SCORED = 600;
/** After this long, what has been read so far is searched. */
const PATIENCE_MS = 300;

const OUTSIDE = /^(?:\.{0,2}\/|~\/|[a-z]:)/i;

interface Entry {
  /** From the project's folder. A folder's ends in a slash. */
  readonly path: string;
  readonly folded: string;
  /** Where the last name starts in `folded`. */
  readonly nameStart: number;
}

interface Listing {
  readonly entries: Map<string, Entry>;
  reading?: Promise<void>;
}

/** Finds the files and folders that a half-typed mention may mean. */
export class ProjectFiles {
  private listing: Listing = { entries: new Map() };

  /** `closing` ends the reading. */
  constructor(
    private readonly cwd: string,
    private readonly services: Pick<ClientServices, 'walk' | 'clock'>,
    private readonly closing: AbortSignal,
  ) {}

  /** Reads the project afresh, unless that is under way. */
  refresh(): void {
    if (this.listing.reading) return;

    const listing: Listing = (this.listing = { entries: new Map() });

    // What could be read is searched, and any path can still be typed.
    listing.reading = this.read(listing.entries)
      .catch(() => undefined)
      .finally(() => (listing.reading = undefined));
  }

  /** The best paths first. If the project is slow to read, a second answer follows the first. */
  async *find(query: string, signal: AbortSignal): AsyncIterable<string[]> {
    const { reading } = this.listing;

    // Keys that are waiting come first, and may make this search needless.
    await setImmediate();
    if (reading && !signal.aborted) await waitAtMost(this.services.clock, PATIENCE_MS, reading);

    if (this.listing.reading && !signal.aborted) {
      yield await this.search(query);
      await reading;
    }

    if (!signal.aborted) yield await this.search(query);
  }

  private async read(entries: Map<string, Entry>): Promise<void> {
    for await (const batch of this.services.walk(this.cwd, this.closing)) {
      for (const file of batch) {
        let path = relative(this.cwd, file).replaceAll(sep, '/');

        for (; path !== '' && !entries.has(path); path = folderOf(path)) {
          const folded = fold(path);

          entries.set(path, { path, folded, nameStart: folderOf(folded).length });
        }

        if (entries.size >= CLIENT_LIMITS.mentionedPaths) return;
      }

      await setImmediate();
    }
  }

  private async search(query: string): Promise<string[]> {
    const entries = OUTSIDE.test(query) ? [] : [...this.listing.entries.values()];
    const isFolder = query === '' || (query.endsWith('/') && this.listing.entries.has(query));
    const found = isFolder ? childrenOf(query, entries) : bestOf(query, entries);

    // A folder that is named outright is listed, also if it is ignored or outside the project.
    return found.length === 0 && query.includes('/') ? this.listFolder(query) : found;
  }

  private async listFolder(query: string): Promise<string[]> {
    const folder = query.slice(0, query.lastIndexOf('/') + 1);
    const start = fold(query.slice(folder.length));
    const path = pathMeant(folder, this.cwd);
    const entries = await readdir(path, { withFileTypes: true }).catch(() => []);

    return entries
      .filter(({ name }) => fold(name).startsWith(start) && (start !== '' || !name.startsWith('.')))
      .slice(0, MOST_FOUND)
      .map((entry) => folder + entry.name + (entry.isDirectory() ? '/' : ''));
  }
}

function folderOf(path: string): string {
  return path.slice(0, path.slice(0, -1).lastIndexOf('/') + 1);
}

/** Without case and accents, which macOS stores apart from their letters. */
function fold(text: string): string {
  return text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();
}

function childrenOf(folder: string, entries: readonly Entry[]): string[] {
  const isHidden = (path: string): number => Number(path[folder.length] === '.');

  return entries
    .map(({ path }) => path)
    .filter((path) => path.startsWith(folder) && path !== folder && folderOf(path) === folder)
    .sort((a, b) => isHidden(a) - isHidden(b) || (a < b ? -1 : 1))
    .slice(0, MOST_FOUND);
}

function hasInOrder(text: string, letters: readonly string[], from: number): boolean {
  let at = from;

  return letters.every((letter) => (at = text.indexOf(letter, at) + 1) > 0);
}

function bestOf(query: string, entries: readonly Entry[]): string[] {
  const wanted = fold(query);
  const letters = Array.from(wanted.replace(/\s/g, ''));

  const unlikeliness = ({ folded, nameStart }: Entry): number => {
    if (folded.startsWith(wanted, nameStart)) return 0;
    if (folded.includes(wanted, nameStart)) return 1;
    if (folded.includes(wanted)) return 2;

    return hasInOrder(folded, letters, nameStart) ? 3 : 4;
  };

  const scoreOf = (text: string): number =>
    fuzzysort.single(wanted, fuzzysort.prepare(text))?.score ?? 0;

  return entries
    .filter(({ folded }) => hasInOrder(folded, letters, 0))
    .map((entry) => ({ path: entry.path, rank: unlikeliness(entry) }))
    .sort((a, b) => a.rank - b.rank || a.path.length - b.path.length)
    .slice(0, MOST_SCORED)
    .map(({ path }) => {
      const name = path.slice(folderOf(path).length);

      return { path, score: Math.max(scoreOf(path), scoreOf(name)) };
    })
    .sort((a, b) => b.score - a.score)
    .slice(0, MOST_FOUND)
    .map(({ path }) => path);
}
