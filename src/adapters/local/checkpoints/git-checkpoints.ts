import { randomUUID } from 'node:crypto';
import { realpath, rm } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import {
  onAbort,
  Sequencer,
  waitAtMost,
  withChildAbort,
  withDeadline,
  WorkInProgress,
} from '../../../domain/base/async.js';
import type { FileVersion, UncoveredChange } from '../../../domain/base/events/file-change.js';
import { isFailure, messageOf } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import { digest } from '../../../domain/base/text/digest.js';
import { codeList } from '../../../domain/base/text/format.js';
import { withPathOutside } from '../../../domain/workspace/path-outside.js';
import { isInside } from '../../../domain/workspace/paths.js';
import type {
  Checkpoint,
  CheckpointPort,
  CheckpointScope,
  Doomed,
  FoundChanges,
  Gap,
} from '../../../ports/checkpoints.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Environment } from '../../../ports/configuration.js';
import { codeOf } from '../files/disk-errors.js';
import { HeldFile } from '../files/file-locks.js';
import { type Covered, CoverageCheck } from './first-uncovered.js';
import { FINE_MS } from './folder-times.js';
import { tooLarge } from './git.js';
import { CheckpointFolders, KeptContents } from './kept-contents.js';
import { Neighbours } from './neighbours.js';
import { sortChanges } from './sort-changes.js';
import { decoded, type Difference, Tree } from './tree.js';

/** Each costs a few processes for every command. */
const MOST_NESTED = 16;

const NAMED_IGNORED = 10;

/** The folder of a session's Git directories, which lasts only while its lock is held. */
const SCRATCH = 'scratch';

export interface GitCheckpointsOptions {
  readonly home: string;
  readonly userHome?: string;
  readonly sessionId: string;
  readonly cwd: string;
  readonly environment: Environment;
  readonly limits: Limits;
  readonly clock: ClockPort;
}

/** One checkpoint, from `take` on. */
interface Taken {
  readonly scope: CheckpointScope;
  /** The trees that it covers, each with the commit that it was last seen at. */
  readonly heads: Map<Tree, string>;
  readonly gaps: Gap[];
  since: number;
}

/** The real paths whose changes are not this checkpoint's to tell. */
interface Settled {
  /** An edit records them, or a root that overlaps has. */
  readonly done: Set<string>;
  /** Another session records them. */
  readonly others: Set<string>;
}

function reasonFor(error: unknown): string {
  return /^(ENOSPC|EDQUOT)$/.test(codeOf(error)) ? 'the disk is full' : messageOf(error);
}

function noteOnHead(head: string, { options: { path } }: Tree): UncoveredChange {
  return {
    reason: head
      ? `a commit was made or checked out in ${path}`
      : `the repository of ${path} was deleted or moved`,
  };
}

/** It has no path, or an undo would take each new file for one that may have come from there. */
function notesOnIgnored(tree: Tree): UncoveredChange[] {
  const gone = tree.takeGoneIgnored();
  const names = codeList(gone, NAMED_IGNORED);

  return gone.length > 0 ? [{ reason: `ignored files were deleted or moved: ${names}` }] : [];
}

function realOrGiven(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}

/** Removes a scratch folder, and lets go of its lock. */
async function removeScratch(path: string, lock: HeldFile | undefined): Promise<void> {
  if (lock) await rm(path, { recursive: true, force: true }).finally(() => lock.remove());
}

/** One session's checkpoints on this machine, as docs/checkpoints.md describes them. */
export class GitCheckpoints implements CheckpointPort {
  private readonly folders: CheckpointFolders;
  private readonly scratch: string;
  private readonly kept: KeptContents;
  private readonly neighbours: Neighbours;
  private readonly steps = new Sequencer();
  /** Goes on for a moment after it was given up, and must not outlive the session's folder. */
  private readonly scans = new WorkInProgress();
  private readonly life = new AbortController();
  /** By real path. */
  private readonly trees = new Map<string, Tree>();
  private readonly tooLarge = new Set<string>();
  private lock?: Promise<HeldFile>;
  private open?: Taken;

  constructor(private readonly options: GitCheckpointsOptions) {
    const { home, sessionId, cwd, limits } = options;

    this.folders = new CheckpointFolders(home);
    this.scratch = join(this.folders.of(sessionId), SCRATCH);
    this.neighbours = new Neighbours(home, sessionId);
    this.kept = new KeptContents({
      folders: this.folders,
      sessionId,
      project: digest(cwd),
      budgetBytes: limits.checkpointProjectBytes,
    });
  }

  take(scope: CheckpointScope, signal: AbortSignal): Promise<Checkpoint> {
    const taken: Taken = { scope, heads: new Map(), gaps: [], since: 0 };

    return this.steps.run(async () => {
      this.open = undefined;
      await this.beginAll(taken, signal);
      if (taken.heads.size > 0) await this.neighbours.listen();
      taken.since = Date.now() - FINE_MS;
      this.open = taken;

      return {
        advance: (except) => this.steps.run(() => this.advance(taken, except)),
        close: () =>
          this.steps.run(() => {
            if (this.open === taken) this.open = undefined;

            return this.neighbours.stopListening();
          }),
      };
    });
  }

  firstUncovered(
    scope: CheckpointScope,
    doomed: readonly Doomed[],
    signal: AbortSignal,
  ): Promise<Gap | undefined> {
    const cover = async (): Promise<Covered> => {
      const taken: Taken = this.open ?? { scope, heads: new Map(), gaps: [], since: 0 };

      // To catch up while a command runs would hide what that has changed.
      if (!this.open) await this.beginAll(taken, signal);

      return { trees: [...taken.heads.keys()], gaps: taken.gaps };
    };

    return this.steps.run(() => {
      signal.throwIfAborted();

      return new CoverageCheck(
        scope,
        cover,
        AbortSignal.any([signal, this.life.signal]),
      ).firstUncovered(doomed);
    });
  }

  noteEdit(realPaths: readonly string[]): Promise<void> {
    return this.neighbours.tell(realPaths);
  }

  contentOf({ id }: FileVersion): Promise<Uint8Array | undefined> {
    return this.steps.run(() => (this.life.signal.aborted ? undefined : this.kept.get(id)));
  }

  inherit(sessionId: string): Promise<void> {
    return this.steps.run(() => this.kept.inherit(sessionId)).catch(() => undefined);
  }

  dispose(): Promise<void> {
    const { clock, limits } = this.options;

    this.life.abort();

    return this.steps.run(async () => {
      await waitAtMost(clock, limits.cleanupSeconds * 1000, this.scans.ended());

      const { lock } = this;
      this.lock = undefined;

      for (const tree of this.trees.values()) await tree.close();
      await this.neighbours.stopListening();
      await this.kept.close();
      await removeScratch(this.scratch, await lock?.catch(() => undefined));
    });
  }

  private async beginAll(taken: Taken, signal: AbortSignal): Promise<void> {
    const { scope } = taken;
    const paths = [...scope.roots];

    // Nested repositories join the list as they are found.
    for (const [at, path] of paths.entries()) {
      const reason = `the project has more than ${MOST_NESTED} nested repositories`;

      if (at >= scope.roots.length + MOST_NESTED) taken.gaps.push({ path, reason });
      else paths.push(...((await this.begin(path, taken, signal)) ?? []));
    }

    signal.throwIfAborted();
  }

  /** Resolves to the paths of the repositories within it. */
  private begin(path: string, taken: Taken, signal: AbortSignal): Promise<string[] | undefined> {
    return this.attempt(path, taken, signal, async (inTime) => {
      const tree = await this.treeAt(path, taken.scope.roots, inTime);
      if (taken.heads.has(tree)) return [];

      await tree.begin(taken.scope, inTime);
      inTime.throwIfAborted();
      taken.heads.set(tree, tree.git.head());

      return tree.nested.map((name) => tree.pathOf(name));
    });
  }

  private async advance(taken: Taken, except: readonly string[]): Promise<FoundChanges> {
    const found = [];
    const paths = { done: new Set(except), others: new Set<string>() };

    for (const tree of taken.heads.keys()) {
      const result = await this.attempt(tree.options.path, taken, this.life.signal, (inTime) =>
        this.advanceTree(tree, taken, paths, inTime),
      );

      if (result) found.push(result);
      else taken.heads.delete(tree);
    }

    return {
      changes: found.flatMap(({ changes }) => changes),
      uncovered: found.flatMap(({ uncovered }) => uncovered),
      gaps: taken.gaps,
    };
  }

  private async advanceTree(
    tree: Tree,
    { scope, since, heads }: Taken,
    { done, others }: Settled,
    signal: AbortSignal,
  ): Promise<Omit<FoundChanges, 'gaps'>> {
    const { nested } = tree;

    const realPathOf = ({ name }: Difference): string => join(tree.options.realPath, decoded(name));
    const all = (await tree.advance(scope, signal)).filter((each) => !done.has(realPathOf(each)));

    for (const each of all) done.add(realPathOf(each));
    if (all.length > 0) for (const path of await this.neighbours.heard()) others.add(path);

    const differences = all.filter((each) => !others.has(realPathOf(each)));

    const { changes, uncovered, contents } = await sortChanges(differences, {
      tree,
      scope,
      since,
      signal,
    });

    signal.throwIfAborted();
    await this.kept.add(contents);
    if (changes.length > 0)
      await this.neighbours.tell(
        changes.map(({ path }) => join(tree.options.realPath, relative(tree.options.path, path))),
      );

    const head = tree.git.head();
    const notes = [
      ...(head === heads.get(tree) ? [] : [noteOnHead(head, tree)]),
      ...notesOnIgnored(tree),
      ...tree.nested
        .filter((name) => !nested.includes(name))
        .map((name) => ({ path: tree.pathOf(name), reason: 'it is a new repository of its own' })),
    ];

    // The command may have changed them too, which matters only where it has changed something.
    for (const each of changes.length > 0 ? all : []) {
      if (others.has(realPathOf(each))) {
        notes.push({
          path: tree.pathOf(each.name),
          reason: 'another session changed it meanwhile',
        });
      }
    }

    heads.set(tree, head);

    return { changes, uncovered: [...notes, ...uncovered] };
  }

  /** Whatever goes wrong with one folder becomes a gap, and harms neither command nor session. */
  private async attempt<T>(
    path: string,
    { gaps }: Taken,
    signal: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T | undefined> {
    const { clock, limits } = this.options;
    const ms = limits.checkpointSeconds * 1000;
    let running: Promise<T> | undefined;

    const scan = (inTime: AbortSignal): Promise<T> => {
      inTime.throwIfAborted();

      return (running = this.scans.track(work(inTime)));
    };

    try {
      if (this.tooLarge.has(path)) throw tooLarge();
      this.life.signal.throwIfAborted();

      return await withChildAbort(signal, (child) =>
        withDeadline({ clock, ms, signal: child.signal, failure: tooLarge }, scan).finally(
          onAbort(this.life.signal, () => child.abort()),
        ),
      );
    } catch (error) {
      if (isFailure(error, 'timeout')) this.tooLarge.add(path);
      gaps.push({ path, reason: reasonFor(error) });
      this.forget(path, running);

      return undefined;
    }
  }

  /** Work that was given up may still go on in a tree, so that is never used again, and closed after it. */
  private forget(path: string, givenUp: Promise<unknown> | undefined): void {
    for (const [realPath, tree] of this.trees) {
      if (tree.options.path !== path) continue;

      this.trees.delete(realPath);
      this.scans.add(Promise.allSettled([givenUp]).then(() => tree.close()));
    }
  }

  private async treeAt(path: string, roots: readonly string[], signal: AbortSignal): Promise<Tree> {
    const { home, userHome, limits } = this.options;
    const realPath = await realpath(path);
    const known = this.trees.get(realPath);
    if (known) return known;

    const realHome = await realOrGiven(home);

    if (realPath === realHome || (userHome && isInside(realPath, await realOrGiven(userHome)))) {
      throw new Error('it is a home folder, or holds one');
    }

    const environment = await withPathOutside(roots, this.options.environment, realpath);

    // Nobody would let go of what a scan takes after it was given up.
    signal.throwIfAborted();

    await (this.lock ??= this.holdScratch().catch((error: unknown) => {
      this.lock = undefined;
      throw error;
    }));

    signal.throwIfAborted();

    const ownFolder = join(this.scratch, randomUUID());
    const tree = new Tree({ path, realPath, ownFolder, home: realHome, environment, limits });

    this.trees.set(realPath, tree);

    return tree;
  }

  /** First removes what crashes have left, of any session. */
  private async holdScratch(): Promise<HeldFile> {
    for (const path of await this.folders.everything()) {
      if (basename(path) !== `${SCRATCH}.lock`) continue;

      await HeldFile.tryHold(path)
        .then((lock) => removeScratch(join(dirname(path), SCRATCH), lock))
        .catch(() => undefined);
    }

    await this.neighbours.clearUp();

    return HeldFile.hold(`${this.scratch}.lock`, this.options.clock, this.life.signal);
  }
}
