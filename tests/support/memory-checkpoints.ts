import { createHash } from 'node:crypto';
import type { MemoryTree } from '../../src/adapters/memory/memory-tree.js';
import type {
  CommandChange,
  FileVersion,
  UncoveredChange,
} from '../../src/domain/base/events/file-change.js';
import type { Limits } from '../../src/domain/base/limits.js';
import { namesBelow, resolvePath } from '../../src/domain/workspace/paths.js';
import type { CheckpointPort, CheckpointScope } from '../../src/ports/checkpoints.js';

interface Found extends FileVersion {
  readonly bytes: Buffer;
}

/** The checkpoints of all sessions on a `MemoryTree`. */
export class MemoryCheckpoints {
  /** Contents by id, for each session. Clear one to prune it. */
  readonly kept = new Map<string, Map<string, Buffer>>();
  /** How often the tree was scanned. */
  scans = 0;
  /** If set, no root is covered, for this reason. */
  gap?: string;
  /** Files and folders that are not covered. Every other file counts as tracked and changed. */
  ignored: string[] = [];

  /** What the others have changed, for each session whose commands run. */
  private readonly heard = new Map<string, string[]>();

  constructor(
    private readonly tree: MemoryTree,
    private readonly limits: Limits,
  ) {}

  of(sessionId: string): CheckpointPort {
    const kept = this.kept.get(sessionId) ?? new Map<string, Buffer>();
    this.kept.set(sessionId, kept);

    const keep = (found: Found | undefined): FileVersion | null => {
      if (found) kept.set(found.id, found.bytes);

      return found ? { id: found.id, mode: found.mode } : null;
    };

    const tell = (paths: readonly string[]) => {
      for (const [id, heard] of this.heard) if (id !== sessionId) heard.push(...paths);
    };

    return {
      take: async (scope, signal) => {
        signal.throwIfAborted();

        let last = this.scan(scope);

        this.heard.set(sessionId, []);

        return {
          close: async () => void this.heard.delete(sessionId),

          advance: async (edited) => {
            const except = [...edited, ...(this.heard.get(sessionId)?.splice(0) ?? [])];
            const { gap: reason } = this;
            const [changes, uncovered]: [CommandChange[], UncoveredChange[]] = [[], []];
            if (reason) {
              return { changes, uncovered, gaps: scope.roots.map((path) => ({ path, reason })) };
            }

            const now = this.scan(scope);

            for (const path of [...new Set([...last.keys(), ...now.keys()])].sort()) {
              const [before, after] = [last.get(path), now.get(path)];
              const isSame = before?.id === after?.id && before?.mode === after?.mode;
              if (isSame || except.includes(this.tree.realPath(path))) continue;

              const refusal = this.refusal(path, [before, after], scope);

              if (refusal) uncovered.push({ path, reason: refusal });
              else changes.push({ path, before: keep(before), after: keep(after) });
            }

            last = now;
            tell(changes.map(({ path }) => path));

            return { changes, uncovered, gaps: [] };
          },
        };
      },

      firstUncovered: async (scope, doomed, signal) => {
        signal.throwIfAborted();

        const found = this.scan(scope);

        for (const { path: start, only, states } of doomed) {
          const isFolder = this.tree.entryAt(start)?.kind === 'folder';

          for (const path of isFolder ? this.tree.below(start).map(([each]) => each) : [start]) {
            const isIgnored = this.ignored.some((folder) => namesBelow(folder, path));
            const isSpared = states?.includes(isIgnored ? 'ignored' : 'changed') === false;
            if (!this.versionAt(path) || only?.(path) === false || isSpared) continue;

            const reason =
              this.gap ??
              (isIgnored ? 'Git ignores it' : undefined) ??
              (found.has(path)
                ? this.refusal(path, [found.get(path)], scope)
                : 'no checkpoint holds it');
            if (reason) return { path, reason };
          }
        }

        return undefined;
      },

      noteEdit: async (paths) => tell(paths),
      contentOf: async ({ id }) => kept.get(id),
      inherit: async (source) => this.kept.get(source)?.forEach((bytes, id) => kept.set(id, bytes)),
      dispose: () => Promise.resolve(),
    };
  }

  private refusal(
    path: string,
    sides: readonly (Found | undefined)[],
    scope: CheckpointScope,
  ): string | undefined {
    const contents = sides.flatMap((side) => (side ? [side.bytes] : []));
    const most = this.limits.checkpointFileBytes;

    if (scope.isPrivate(path)) return 'it is a secret or hidden file';
    if (contents.some(({ length }) => length > most)) return `it is over ${most / 2 ** 20} MiB`;

    return contents.some((bytes) => scope.holdsSecret(bytes.toString()))
      ? 'it holds a secret'
      : undefined;
  }

  private scan({ roots }: CheckpointScope): Map<string, Found> {
    const found = new Map<string, Found>();
    this.scans += 1;

    for (const root of roots) {
      for (const [real, kind] of this.tree.below(root)) {
        const names = namesBelow(this.tree.realPath(root), real) ?? [];
        const version = kind === 'folder' ? undefined : this.versionAt(real);
        if (!version || names.includes('.git')) continue;
        if (this.ignored.some((folder) => namesBelow(folder, real))) continue;

        const bytes = Buffer.from(version.content);
        const id = createHash('sha256').update(bytes).digest('hex');

        found.set(resolvePath(root, names.join('/')), { id, mode: version.mode, bytes });
      }
    }

    return found;
  }

  private versionAt(path: string): { content: string | Uint8Array; mode: number } | undefined {
    const entry = this.tree.entryAt(path);

    if (entry?.kind === 'link') return { content: entry.target, mode: 0o120777 };

    return entry?.kind === 'file' ? { content: entry.content, mode: 0o100644 } : undefined;
  }
}
