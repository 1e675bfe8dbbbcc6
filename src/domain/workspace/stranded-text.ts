// Text moves between files, by `mv` or by two edits. If the file that it came from cannot be put
// back, then putting back the one that it went to would leave it nowhere.
import type { FileVersion } from '../base/events/file-change.js';
import { type FileRoute, isEdit, type RouteStep } from './file-route.js';
import type { FileAccess } from './text-file.js';

const HAS_WORD = /[\p{L}\p{N}]/u;

/** As they are compared: indentation and lone brackets say nothing of where a text came from. */
function linesOf(content: string | Uint8Array = ''): string[] {
  return (typeof content === 'string' ? content : new TextDecoder().decode(content))
    .split(/[\r\n]/)
    .filter((line) => HAS_WORD.test(line))
    .map((line) => line.trim());
}

/** The lines that the end of a route has more often than its start, and less often. */
interface Balance {
  readonly gained: readonly string[];
  readonly dropped: readonly string[];
}

export class StrandedText {
  private readonly stranded = new Set<string>();

  constructor(private readonly access: FileAccess) {}

  /** This file stays as it is, perhaps without what it was to get. */
  async add(route: FileRoute): Promise<void> {
    const present = new Set(await this.linesNowIn(route).catch(() => []));

    for (const line of (await this.balanceOf(route)).gained) {
      if (!present.has(line)) this.stranded.add(line);
    }
  }

  /** Whether going this route takes away a line that is stranded. */
  async isDroppedBy(route: FileRoute): Promise<boolean> {
    if (this.stranded.size === 0) return false;

    return (await this.balanceOf(route)).dropped.some((line) => this.stranded.has(line));
  }

  private async balanceOf({ steps }: FileRoute): Promise<Balance> {
    const counts = new Map<string, number>();

    for (const step of steps) {
      const [taken, given] = await this.linesAround(step);

      for (const line of taken) counts.set(line, (counts.get(line) ?? 0) - 1);
      for (const line of given) counts.set(line, (counts.get(line) ?? 0) + 1);
    }

    const linesWhere = (test: (count: number) => boolean): string[] =>
      [...counts].flatMap(([line, count]) => (test(count) ? line : []));

    return { gained: linesWhere((count) => count > 0), dropped: linesWhere((count) => count < 0) };
  }

  private async linesNowIn({ path, realPath }: FileRoute): Promise<string[]> {
    const { workspace, signal } = this.access;
    const { entries, files } = workspace;

    return linesOf(
      entries ? (await entries.read(realPath))?.bytes : await files.read(path, signal),
    );
  }

  private async linesAround(step: RouteStep): Promise<[string[], string[]]> {
    return isEdit(step)
      ? [step.takes.flatMap(linesOf), step.gives.flatMap(linesOf)]
      : [await this.linesIn(step.from), await this.linesIn(step.to)];
  }

  /** Where the content is pruned, its id stands for it. */
  private async linesIn(version: FileVersion | null): Promise<string[]> {
    if (!version) return [];

    const { workspace, signal } = this.access;
    const bytes = await workspace.checkpoints?.contentOf(version, signal).catch(() => undefined);

    return bytes ? linesOf(bytes) : [version.id];
  }
}
