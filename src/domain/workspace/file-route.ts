// A reversal, file by file: the steps that lead each from where it should be now to where it is wanted.
import type { CommandChange, FileChange, FileVersion } from '../base/events/file-change.js';
import { isLink } from './disk-entry.js';
import { backwards, forwards, type Step } from './file-change.js';
import { baseName, displayPath, isInside, resolvePath } from './paths.js';
import type { FileAccess } from './text-file.js';
import type { PastChange, Reversal } from './timeline.js';

/** The record that a step comes from, and the path that it names. */
interface Source {
  readonly seq: number;
  readonly path: string;
}

export interface EditStep extends Step, Source {
  readonly encoding?: string;
  readonly creates: boolean;
  readonly deletes: boolean;
}

/** Null stands for no file. */
export interface CommandStep extends Source {
  readonly from: FileVersion | null;
  readonly to: FileVersion | null;
}

export type RouteStep = EditStep | CommandStep;

export interface FileRoute {
  readonly path: string;
  readonly realPath: string;
  /** The root that holds it, as a real path. */
  readonly root?: string;
  readonly changes: PastChange[];
  readonly steps: readonly RouteStep[];
}

export function isEdit(step: RouteStep): step is EditStep {
  return 'apply' in step;
}

export function commandSteps({ steps }: FileRoute): CommandStep[] {
  return steps.filter((step): step is CommandStep => !isEdit(step));
}

export function startsAbsent({ steps: [first] }: FileRoute): boolean {
  return first !== undefined && (isEdit(first) ? first.creates : first.from === null);
}

export function endsAbsent({ steps }: FileRoute): boolean {
  const last = steps.at(-1);

  return last !== undefined && (isEdit(last) ? last.deletes : last.to === null);
}

/** It came and went within the route. */
export function isPassing(route: FileRoute): boolean {
  return startsAbsent(route) && endsAbsent(route);
}

function stepOf({ seq, change, isMoot }: PastChange, isUndo: boolean): RouteStep[] {
  if (isMoot || 'reason' in change) return [];

  const { path } = change;

  if ('after' in change) {
    const [from, to] = isUndo ? [change.after, change.before] : [change.before, change.after];

    return [{ seq, path, from, to }];
  }

  const isNew = change.beforeDigest === null;
  const step = isUndo ? backwards(change) : forwards(change);

  return [
    {
      ...step,
      seq,
      path,
      encoding: change.encoding,
      creates: isNew && !isUndo,
      deletes: isNew && isUndo,
    },
  ];
}

function stepsOf(
  changes: readonly PastChange[],
  isUndone: (past: PastChange) => boolean,
): RouteStep[] {
  const undone = changes.filter(isUndone).reverse();
  const redone = changes.filter((past) => !isUndone(past));

  return [
    ...undone.flatMap((past) => stepOf(past, true)),
    ...redone.flatMap((past) => stepOf(past, false)),
  ];
}

/** In the order in which the files were first changed. Symlinks can give one file several paths. */
export async function routesOf(
  { undo, redo }: Pick<Reversal, 'undo' | 'redo'>,
  { roots, disk }: FileAccess['workspace'],
): Promise<FileRoute[]> {
  const follow = async (path: string): Promise<string> =>
    (await disk?.realPath(path).catch(() => undefined)) ?? path;

  const realRoots = await Promise.all(roots.map(follow));

  const inRealRoot = (path: string): string => {
    const index = roots.findIndex((root) => isInside(root, path));

    return index < 0
      ? path
      : resolvePath(realRoots[index] ?? '', displayPath(roots[index] ?? '', path));
  };

  const rootOf = (path: string): string | undefined =>
    realRoots.find((each) => isInside(each, path));

  const commanded = (test: (version: FileVersion) => boolean): string[] =>
    [...undo, ...redo].flatMap(({ change }) =>
      'after' in change && [change.before, change.after].some((each) => each && test(each))
        ? [change.path]
        : [],
    );

  const links = commanded(isLink);
  const trueFiles = new Set(commanded((each) => !isLink(each)).map(inRealRoot));

  // A command's change is to the path itself. An edit went through the link, unless that came later.
  const placeOf = async (change: FileChange | CommandChange): Promise<[string, string]> => {
    const { path } = change;
    if ('after' in change) return [path, inRealRoot(path)];

    const target = change.realPath && rootOf(change.realPath) ? change.realPath : undefined;
    const written = target ?? inRealRoot(path);
    const realPath = trueFiles.has(written) ? written : await follow(written);

    // An editor knows the file by the edit's path, so that is kept for as long as it leads there.
    const leadsThere =
      !target ||
      target === inRealRoot(path) ||
      (!links.some((link) => isInside(link, path)) && (await follow(path)) === realPath);

    return [leadsThere ? path : target, realPath];
  };

  const routes = new Map<string, FileRoute>();

  for (const past of [...undo, ...redo]) {
    if ('reason' in past.change) continue;

    const [path, realPath] = await placeOf(past.change);
    const root = rootOf(realPath);
    const route = routes.get(realPath) ?? { path, realPath, root, changes: [], steps: [] };

    route.changes.push(past);
    routes.set(realPath, route);
  }

  const undone = new Set(undo);

  return [...routes.values()].map((route) => ({
    ...route,
    steps: stepsOf(route.changes, (past) => undone.has(past)),
  }));
}

/** The way back. */
export function reversed(route: FileRoute, { undo }: Pick<Reversal, 'undo'>): FileRoute {
  const undone = new Set(undo);

  return { ...route, steps: stepsOf(route.changes, (past) => !undone.has(past)) };
}

/** Says of a file that a command took away, or made, what the other end of a move would say too. */
type Clue = (name: string, version: FileVersion, seq: number) => string;

/** The surest first. */
const CLUES: readonly Clue[] = [
  (name, { id }) => `${id} ${name}`,
  (_name, { id }) => id,
  (name, _version, seq) => `${seq} ${name}`,
];

/**
 * For each file that is to come back, the one that it was moved to. Checkpoints know no moves, so
 * that is the one that got its content, else a new one of its name.
 */
export function movesAmong(routes: readonly FileRoute[]): Map<FileRoute, FileRoute> {
  const moves = new Map<FileRoute, FileRoute>();
  const unexplained = new Set(routes);

  for (const [rank, clue] of CLUES.entries()) {
    const arrivals = new Map<string, FileRoute[]>();

    for (const route of unexplained) {
      for (const { from, to, seq } of commandSteps(route)) {
        // Only its content shows that a file was overwritten by a move.
        if (!from || (to && rank > 1)) continue;

        const key = clue(baseName(route.path), from, seq);
        if (!arrivals.get(key)?.push(route)) arrivals.set(key, [route]);
      }
    }

    for (const route of routes.filter((each) => !moves.has(each))) {
      const { to, seq = 0 } = commandSteps(route).findLast(({ from }) => !from) ?? {};
      const heir = to && arrivals.get(clue(baseName(route.path), to, seq))?.pop();
      if (!heir || heir === route) continue;

      moves.set(route, heir);
      unexplained.delete(heir);
    }
  }

  // A file that was moved twice is not where it stopped on the way.
  const endOf = (route: FileRoute): FileRoute | undefined => {
    const heir = moves.get(route);
    moves.delete(route);

    return heir && isPassing(heir) ? endOf(heir) : heir;
  };

  return new Map(
    routes.flatMap((origin) => {
      const heir = !isPassing(origin) && endOf(origin);

      return heir ? [[origin, heir] as const] : [];
    }),
  );
}
