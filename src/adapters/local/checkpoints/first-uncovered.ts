// Tells beforehand what `sortChanges` would refuse, if some files went.
import type { Stats } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { isInside } from '../../../domain/workspace/paths.js';
import type { CheckpointScope, Doomed, Gap, GitState } from '../../../ports/checkpoints.js';
import { isAbsence } from '../files/disk-errors.js';
import { lightest } from './lightest.js';
import { decoded, type Entry, looksSame, TOO_MUCH, type Tree } from './tree.js';

/** Names that are looked at for one answer. */
const MOST_NAMES = 300_000;

export interface Covered {
  readonly trees: readonly Tree[];
  readonly gaps: readonly Gap[];
}

interface Kept {
  readonly name: string;
  readonly entry: Entry;
  readonly bytes: number;
}

function statsOf(path: string): Promise<Stats | undefined> {
  return lstat(path).catch((error: unknown) => {
    if (isAbsence(error)) return undefined;
    throw error;
  });
}

/** One answer. No checkpoint is brought up to date until a file is found that needs it. */
export class CoverageCheck {
  private readonly kept = new Map<Tree, Map<string, Kept>>();
  private covered?: Promise<Covered>;
  private names = 0;

  constructor(
    private readonly scope: CheckpointScope,
    private readonly cover: () => Promise<Covered>,
    private readonly signal: AbortSignal,
  ) {}

  async firstUncovered(doomed: readonly Doomed[]): Promise<Gap | undefined> {
    for (const each of doomed) {
      try {
        for await (const path of this.filesOf(each)) {
          const reason = (each.only?.(path) ?? true) && (await this.refusalOf(path));
          if (reason) return { path, reason };
        }
      } catch {
        this.signal.throwIfAborted();

        return { path: each.path, reason: 'not all of it could be looked at' };
      }
    }

    for (const [tree, files] of this.kept) {
      const gap = await this.firstLostTogether(tree, [...files.values()]);
      if (gap) return gap;
    }

    return undefined;
  }

  private async *filesOf({ path, states }: Doomed): AsyncGenerator<string> {
    const stats = await statsOf(path);
    if (!stats) return;

    const starts = states ? await this.inStates(path, states) : [path];

    for (const start of starts) {
      const found = start === path ? stats : await statsOf(start);

      if (found?.isDirectory()) yield* this.filesBelow(start);
      else if (found?.isFile() || found?.isSymbolicLink()) yield start;
    }
  }

  private async *filesBelow(folder: string): AsyncGenerator<string> {
    this.signal.throwIfAborted();

    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (++this.names > MOST_NAMES) throw new Error('too many names');

      if (entry.isDirectory()) yield* this.filesBelow(join(folder, entry.name));
      else if (entry.isFile() || entry.isSymbolicLink()) yield join(folder, entry.name);
    }
  }

  /** Where Git cannot be asked, any file may be in these states. */
  private async inStates(path: string, states: readonly GitState[]): Promise<string[]> {
    const tree = await this.treeOf(path);
    if (typeof tree === 'string') return [path];

    const { git, options } = tree;
    const lists = await Promise.all(
      states.map((state) => git[state === 'changed' ? 'touched' : state](this.signal)),
    );

    return lists
      .flat()
      .map((name) => join(options.realPath, decoded(name).replace(/\/$/, '')))
      .flatMap((each) => (isInside(path, each) ? each : isInside(each, path) ? path : []));
  }

  /** The innermost tree that holds it, or why there is none. */
  private async treeOf(path: string): Promise<Tree | string> {
    const { trees, gaps } = await (this.covered ??= this.cover());
    const gap = gaps.find((each) => isInside(each.path, path));

    const [tree] = trees
      .filter(({ options }) => isInside(options.realPath, path))
      .sort((a, b) => b.options.realPath.length - a.options.realPath.length);

    if (tree && !gap) return tree;

    return gap
      ? `no checkpoint is taken, because ${gap.reason}`
      : 'no checkpoint covers its folder';
  }

  private async refusalOf(path: string): Promise<string | undefined> {
    const tree = await this.treeOf(path);
    if (typeof tree === 'string') return tree;

    const name = Buffer.from(relative(tree.options.realPath, path).replaceAll(sep, '/')).toString(
      'latin1',
    );
    const entry = tree.entryOf(name);

    if (/(?:^|\/)\.git(?:\/|$)/.test(name)) return 'it is part of a repository';
    if (!entry) return tree.wasIgnored(name) ? 'Git ignores it' : 'no checkpoint holds it';
    if (!looksSame(entry, await lstat(path))) return 'something else is changing it';

    const files = this.kept.get(tree) ?? new Map<string, Kept>();
    this.kept.set(tree, files.set(name, { name, entry, bytes: entry.size }));

    return entry.refusal ?? tree.refusalOf(name, this.scope);
  }

  /** One record takes only so much, and what is left in the repository has not been read yet. */
  private async firstLostTogether(tree: Tree, files: readonly Kept[]): Promise<Gap | undefined> {
    const gapAt = ({ name }: Kept, reason: string): Gap => ({
      path: join(tree.options.realPath, decoded(name)),
      reason,
    });

    const fitting = new Set(lightest(files, tree.options.limits.checkpointCopyBytes));
    const left = files.find((file) => !fitting.has(file));
    if (left) return gapAt(left, TOO_MUCH);

    const borrowed = files.filter(({ entry }) => entry.blob);
    const contents = await tree.contentsOf(
      borrowed.map(({ entry }) => entry),
      this.signal,
    );

    for (const file of borrowed) {
      const content = contents.get(file.entry);

      if (!content) return gapAt(file, 'Git lacks its bytes');
      if (this.scope.holdsSecret(content.toString())) return gapAt(file, 'it holds a secret');
    }

    return undefined;
  }
}
