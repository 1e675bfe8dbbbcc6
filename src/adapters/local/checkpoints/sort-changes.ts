// Which of the differences that a scan found an undo can rightly take back.
import type {
  CommandChange,
  FileVersion,
  UncoveredChange,
} from '../../../domain/base/events/file-change.js';
import { count } from '../../../domain/base/text/format.js';
import type { CheckpointScope } from '../../../ports/checkpoints.js';
import { lightest } from './lightest.js';
import { idOf } from './pack.js';
import { type Difference, type Entry, looksSame, TOO_MUCH, type Tree } from './tree.js';

interface SortedChanges {
  readonly changes: CommandChange[];
  readonly uncovered: UncoveredChange[];
  /** All that `changes` need, by id. */
  readonly contents: Map<string, Buffer>;
}

interface Circumstances {
  readonly tree: Tree;
  readonly scope: CheckpointScope;
  /** A file that is older was not made by a command. */
  readonly since: number;
  readonly signal: AbortSignal;
}

function topOf(name: string): string {
  return name.split('/', 1)[0] ?? name;
}

function sidesOf({ before, after }: Difference): Entry[] {
  return [before, after].flatMap((side) => side ?? []);
}

function isNoChange({ name, before, after }: Difference, { tree, since }: Circumstances): boolean {
  if (!after) return false;
  if (!before) return after.ctimeMs < since && tree.wasIgnored(name);

  return before.id && after.id
    ? before.id === after.id && before.mode === after.mode
    : looksSame(before, after);
}

/** Many files that are left out for their bulk are named by their folder. */
function uncoveredOf(refused: ReadonlyMap<string, string>, tree: Tree): UncoveredChange[] {
  const uncovered: UncoveredChange[] = [];
  const bulk = new Map<string, string[]>();

  for (const [name, reason] of refused) {
    const top = topOf(name);

    if (reason !== TOO_MUCH) uncovered.push({ path: tree.pathOf(name), reason });
    else if (!bulk.get(top)?.push(name)) bulk.set(top, [name]);
  }

  for (const [top, [name = top, ...others]] of bulk) {
    const reason = `${count(others.length + 1, 'file')} in it are more than a checkpoint takes`;

    uncovered.push(
      others.length > 0
        ? { path: tree.pathOf(top), reason }
        : { path: tree.pathOf(name), reason: TOO_MUCH },
    );
  }

  return uncovered;
}

export async function sortChanges(
  differences: readonly Difference[],
  circumstances: Circumstances,
): Promise<SortedChanges> {
  const { tree, scope, since, signal } = circumstances;
  const refused = new Map<string, string>();

  let covered = differences
    .filter((each) => !isNoChange(each, circumstances))
    .map((each) => ({ ...each, bytes: sidesOf(each).reduce((sum, { size }) => sum + size, 0) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));

  const refuse = (why: (each: (typeof covered)[number]) => string | false | undefined): void => {
    covered = covered.filter((each) => {
      const reason = why(each);
      if (reason) refused.set(each.name, reason);

      return !reason;
    });
  };

  await tree.noteCopiesOfSecrets(covered, scope, since);

  refuse(
    ({ name, before, after }) => before?.refusal ?? after?.refusal ?? tree.refusalOf(name, scope),
  );
  refuse(({ name, before }) => !before && tree.wasIgnored(name) && 'Git ignored it until then');

  const fitting = new Set(lightest(covered, tree.options.limits.checkpointCopyBytes));
  refuse((each) => !fitting.has(each) && TOO_MUCH);

  // Undo must not delete a part of what was installed or generated, and leave the rest.
  const heavy = new Set(
    [...refused].flatMap(([name, why]) => (why === TOO_MUCH ? topOf(name) : [])),
  );
  refuse(({ name, before }) => !before && heavy.has(topOf(name)) && TOO_MUCH);

  const loaded = await tree.contentsOf(covered.flatMap(sidesOf), signal);
  const holdsSecret = (side: Entry): boolean => scope.holdsSecret(String(loaded.get(side)));

  refuse((each) => sidesOf(each).some((side) => !loaded.has(side)) && 'Git lacks its former bytes');
  refuse((each) => sidesOf(each).some(holdsSecret) && 'it holds a secret');

  // To delete a file that was moved here is to lose it, unless it is put back where it came from.
  const restorable = new Set(covered.map(({ before }) => before?.ino));
  const isStranger = ({ ino, birthtimeMs }: Entry): boolean =>
    birthtimeMs > 0 && birthtimeMs < since && !restorable.has(ino);

  refuse(({ after }) => after && isStranger(after) && 'it came from a place that is not covered');

  const aliases = tree.aliasesOf(covered.flatMap(({ before, after }) => (!before && after) || []));
  refuse(({ name }) => aliases.has(name) && 'its name changed only in case');

  const contents = new Map<string, Buffer>();

  const changes = covered.flatMap(({ name, before, after }) => {
    const [was, is] = [before, after].map((side) => side && loaded.get(side));
    if (was && is && was.equals(is) && before?.mode === after?.mode) return [];

    const version = (side?: Entry, content?: Buffer): FileVersion | null => {
      if (!side || !content) return null;

      const id = side.id ?? idOf(content);
      contents.set(id, content);

      return { id, mode: side.mode };
    };

    return { path: tree.pathOf(name), before: version(before, was), after: version(after, is) };
  });

  return { changes, uncovered: uncoveredOf(refused, tree), contents };
}
