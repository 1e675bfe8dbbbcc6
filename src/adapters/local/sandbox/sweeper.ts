// Only what exists can be mounted read-only. So a protected file that a command makes is moved away.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { Sequencer } from '../../../domain/base/async.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { SetAside } from '../../../ports/sandbox.js';
import { entryAt, holds, namesIn, onDisk } from './disk.js';
import type { Enclosure } from './enclosure.js';
import type { Layout } from './layout.js';
import { harmfulParts } from './new-repository.js';

/** How often the roots are looked at while something runs, and the share of time that may take. */
const SWEEP_MS = 1000;
const SWEEP_SHARE = 0.05;

/** Files that are added up to tell who wrote a new folder. */
const MOST_WEIGHED = 20;

/** How far the commands had come when the disk was last looked at. */
interface Reading {
  readonly time: number;
  readonly bytes: number;
}

/** The last command that started. What appears in the roots is judged by its layout. */
interface Watch {
  readonly layout: Layout;
  readonly enclosure: Enclosure;
  readonly onSetAside: (files: readonly SetAside[]) => void;
}

function linkAt(path: string): string | undefined {
  try {
    return entryAt(path)?.isSymbolicLink() ? readlinkSync(onDisk(path)) : undefined;
  } catch {
    return undefined;
  }
}

function identityOf(path: string): string {
  const entry = entryAt(path);

  return [entry?.dev, entry?.ino, entry?.birthtimeMs].join();
}

/** The bytes of the files at or just below a path that were made after `time`. */
function bytesSince(time: number, path: string): number {
  const names = entryAt(path)?.isDirectory() ? namesIn(path).slice(0, MOST_WEIGHED) : ['.'];

  return names
    .map((name) => entryAt(join(path, name)))
    .reduce(
      (sum, entry) => sum + (entry?.isFile() && entry.birthtimeMs >= time ? entry.size : 0),
      0,
    );
}

export class Sweeper {
  /** The protected paths that may stay, each with where it leads if it is a symlink. */
  private readonly known = new Map<string, string | undefined>();
  /** The same files wherever they turn up, as in a folder that the user has renamed. */
  private readonly knownFiles = new Set<string>();
  /** New repositories, which the processes that made them can still write in. */
  private readonly unsettled = new Set<string>();
  /** What was moved away. No command can reach it there, so only the user can bring it back. */
  private readonly moved = new Set<string>();
  /** Each holds the paths that something else may make. Undefined stands for all. */
  private readonly excuses = new Set<{ readonly paths?: readonly string[] }>();
  private readonly steps = new Sequencer();
  private watch?: Watch;
  private reading?: Reading;
  private commands = 0;
  private unschedule?: () => void;

  /** Files are moved into `folder`. */
  constructor(
    private readonly folder: string,
    private readonly clock: ClockPort,
  ) {}

  /** Comes before a command, and takes what is protected then. `ended` has to follow. */
  begin(layOut: () => Promise<Layout>, watch: Omit<Watch, 'layout'>): Promise<Layout> {
    return this.steps.run(async () => {
      await this.sweepNow();
      if (!this.watch) this.unsettled.clear();

      const layout = await layOut();

      this.known.clear();
      this.knownFiles.clear();
      for (const path of layout.protectedPaths) if (!this.unsettled.has(path)) this.keep(path);

      this.watch = { ...watch, layout };
      this.reading = this.read(watch.enclosure);
      this.commands += 1;
      this.sweepLater(SWEEP_MS);

      return layout;
    });
  }

  /** What a command wrote can no longer be counted once it has ended. Never rejects. */
  ended(): Promise<void> {
    this.commands -= 1;
    this.reading = undefined;

    return this.sweep();
  }

  /** Resolves to how to end the excuse. */
  async excuse(paths?: readonly string[]): Promise<() => Promise<void>> {
    const excuse = { paths };

    await this.sweep();
    this.excuses.add(excuse);

    return () => this.sweep().finally(() => this.excuses.delete(excuse));
  }

  /** Comes after the end of all that was confined. */
  async close(): Promise<void> {
    await this.sweep();
    this.watch = undefined;
    this.unschedule?.();
  }

  private sweep(): Promise<void> {
    return this.steps.run(() => this.sweepNow()).catch(() => undefined);
  }

  private sweepLater(ms: number): void {
    this.unschedule?.();
    this.unschedule = this.clock.schedule(ms, () => void this.sweep());
  }

  private async sweepNow(): Promise<void> {
    const { watch, clock } = this;
    if (!watch) return;

    const startedAt = clock.now();
    const isLast = this.commands === 0 && !watch.enclosure.hasProcesses;

    this.unschedule?.();

    try {
      const files = await this.removeNew(watch);

      if (files.length > 0) watch.onSetAside(files);
    } finally {
      // With nothing left inside, whatever appears is the user's.
      if (isLast) this.watch = undefined;
      else this.sweepLater(Math.max(SWEEP_MS, (clock.now() - startedAt) / SWEEP_SHARE));
    }
  }

  private async removeNew({ layout, enclosure }: Watch): Promise<SetAside[]> {
    const { reading: earlier, known, commands } = this;

    this.reading = this.read(enclosure);

    const paths = new Set(await layout.protectedNow());
    const written = earlier ? enclosure.bytesWritten(commands) - earlier.bytes : NaN;

    // Nothing says who made a file. But one that holds more than all commands wrote is not theirs.
    const isUsers = (path: string): boolean =>
      (earlier !== undefined && written >= 0 && bytesSince(earlier.time, path) > written) ||
      [this.knownFiles, this.moved].some((files) => files.has(identityOf(path))) ||
      this.isExcused(path);

    for (const path of known.keys()) if (!paths.has(path)) known.delete(path);

    return [...paths].flatMap((path) => {
      const isKnown = known.has(path) && known.get(path) === linkAt(path);
      if (!isKnown && !isUsers(path)) return this.remove(path, known.get(path));

      this.unsettled.delete(path);
      this.keep(path);

      return [];
    });
  }

  private read(enclosure: Enclosure): Reading {
    return { time: this.clock.now(), bytes: enclosure.bytesWritten(this.commands) };
  }

  private keep(path: string): void {
    const link = linkAt(path);

    this.known.set(path, link);

    // A command can rename a symlink, and without a time of birth a new file may pass for an old one.
    if (link === undefined && entryAt(path)?.birthtimeMs) this.knownFiles.add(identityOf(path));
  }

  private isExcused(path: string): boolean {
    return [...this.excuses].some(({ paths }) => paths?.some((each) => holds(path, each)) ?? true);
  }

  /** `link` is where the symlink led that it has replaced. */
  private remove(path: string, link: string | undefined): SetAside[] {
    if (!entryAt(path)) return [];

    const parts = basename(path) === '.git' && link === undefined ? harmfulParts(path) : undefined;

    if (parts) {
      this.unsettled.add(path);

      return parts.map((part) => this.setAside(part));
    }

    const file = this.setAside(path);

    if (file.keptAt && link !== undefined) symlinkSync(link, onDisk(path));
    if (entryAt(path)) this.known.set(path, linkAt(path));
    else this.known.delete(path);

    return [file];
  }

  private setAside(path: string): SetAside {
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });

      const keptAt = join(mkdtempSync(`${this.folder}/`), basename(path));

      try {
        renameSync(onDisk(path), keptAt);
        this.moved.add(identityOf(keptAt));
      } catch {
        // It is on another disk.
        cpSync(path, keptAt, { recursive: true, verbatimSymlinks: true });
        rmSync(path, { recursive: true });
      }

      return { path, keptAt };
    } catch {
      return { path };
    }
  }
}
