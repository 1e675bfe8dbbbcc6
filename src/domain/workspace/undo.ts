import type { SessionEvent } from '../base/events/session-event.js';
import { messageOf } from '../base/failure.js';
import {
  commandSteps,
  endsAbsent,
  type FileRoute,
  movesAmong,
  reversed,
  routesOf,
  startsAbsent,
} from './file-route.js';
import { displayPath, isInside, parentOf } from './paths.js';
import { reasonIn, Replay } from './replay.js';
import { restoreFile, type Restoring } from './restore-file.js';
import type { FileAccess } from './text-file.js';
import type { Reversal } from './timeline.js';
import { type Outcome, reportOn } from './undo-report.js';

export interface Reverted {
  /** Markdown of a bounded length. Empty if there was nothing to do. */
  readonly report: string;
  /** `exact`: every file is as was wanted. `partial`: some were left. `failed`: try again. */
  readonly result: 'exact' | 'partial' | 'failed';
  /** They say how it went, and are the caller's to store. */
  readonly events: readonly SessionEvent[];
}

const FILES_AT_ONCE = 8;

function isDone({ type }: Outcome): boolean {
  return type === 'restored' || type === 'deleted' || type === 'already_so';
}

/** The path and its folders, as a disk that ignores case sees them. */
function placesOf(path: string): string[] {
  const folder = parentOf(path);

  return folder === path ? [] : [path.normalize().toLowerCase(), ...placesOf(folder)];
}

/** Files go last, so that a moved one is never in neither place, unless they are in another's way. */
function inBatches(routes: readonly FileRoute[]): FileRoute[][] {
  const going = routes.filter(endsAbsent);
  const staying = routes.filter((route) => !endsAbsent(route));

  const needed = staying.map(({ realPath }) => placesOf(realPath));
  const files = new Set(needed.map(([file]) => file));
  const filesAndFolders = new Set(needed.flat());

  const isInTheWay = ({ realPath }: FileRoute): boolean =>
    placesOf(realPath).some((place, depth) => (depth === 0 ? filesAndFolders : files).has(place));

  const phases = [going.filter(isInTheWay), staying, going.filter((route) => !isInTheWay(route))];

  return phases.flatMap((phase) =>
    Array.from({ length: Math.ceil(phase.length / FILES_AT_ONCE) }, (_, index) =>
      phase.slice(index * FILES_AT_ONCE, (index + 1) * FILES_AT_ONCE),
    ),
  );
}

/** The writing of one reversal. */
class Reverting {
  readonly outcomes = new Map<FileRoute, Outcome>();

  private readonly moves: ReadonlyMap<FileRoute, FileRoute>;
  private readonly heirs: ReadonlySet<FileRoute>;
  private failure?: Outcome;

  constructor(
    private readonly routes: readonly FileRoute[],
    private readonly reversal: Reversal,
    private readonly context: Restoring,
  ) {
    this.moves = movesAmong(routes);
    this.heirs = new Set(this.moves.values());
  }

  async run(): Promise<void> {
    await this.keepHeirsOfUncovered();

    for (const batch of inBatches(this.routes)) {
      const due = batch.filter((route) => !this.outcomes.has(route));
      const tried = await Promise.all(
        due.map(async (route) => [route, await this.attempt(route)] as const),
      );

      for (const [route, outcome] of tried) this.outcomes.set(route, outcome);
      for (const [route, outcome] of tried)
        if (!isDone(outcome)) await this.keepHeirOf(route, outcome);
    }
  }

  private async attempt(route: FileRoute): Promise<Outcome> {
    try {
      this.context.signal.throwIfAborted();

      const type = await restoreFile(route, this.context);
      const isGone = type === 'deleted' || (this.context.resumes && endsAbsent(route));
      if (isGone) await this.removeFoldersOf(route);

      return { type };
    } catch (error) {
      const type = reasonIn(error);

      if (!type) return (this.failure = { type: 'failed', cause: messageOf(error) });

      // What is in this file's way may be one that failed to go.
      return (type === 'changed' && startsAbsent(route) && this.failure) || { type };
    }
  }

  /** A file that cannot return to where it was stays where it was moved to. */
  private async keepHeirOf(route: FileRoute, outcome: Outcome): Promise<void> {
    const heir = this.moves.get(route);
    if (!heir) return;

    const earlier = this.outcomes.get(heir)?.type;

    if (earlier !== undefined) {
      if (earlier !== 'restored' && earlier !== 'deleted') return;
      if (!isDone(await this.attempt(reversed(heir, this.reversal)))) return;
    }

    this.outcomes.set(heir, outcome.type === 'failed' ? outcome : { type: 'only_copy' });
  }

  /** A file that has gone, and that no checkpoint holds, may be any new file of that command. */
  private async keepHeirsOfUncovered(): Promise<void> {
    const { disk } = this.context.workspace;
    const losses = new Set<number>();

    for (const { seq, change } of this.reversal.undo) {
      if (!('reason' in change) || change.path === undefined) continue;
      if (!(await disk?.kindOf(change.path).catch(() => undefined))) losses.add(seq);
    }

    for (const route of this.routes.filter((each) => endsAbsent(each) && !this.heirs.has(each))) {
      const isSuspect = commandSteps(route).some(({ seq, to }) => !to && losses.has(seq));
      if (isSuspect) this.outcomes.set(route, { type: 'only_copy' });
    }
  }

  /** A folder's age tells whether these turns made it, but one that is moved keeps its age. */
  private async removeFoldersOf(route: FileRoute): Promise<void> {
    const { root, realPath } = route;
    const { entries, roots } = this.context.workspace;
    const madeSince = this.heirs.has(route) ? 0 : this.reversal.since;

    let folder = parentOf(realPath);

    while (root !== undefined && !isInside(folder, root) && !roots.includes(folder)) {
      if (!(await entries?.removeFolder(folder, madeSince))) return;

      folder = parentOf(folder);
    }
  }
}

/** Carries a reversal out. `rewind` is the command that does it, unless that is a plain undo or redo. */
export async function revertFiles(
  reversal: Reversal,
  access: FileAccess,
  rewind?: string,
): Promise<Reverted> {
  const { workspace, recorder } = access;
  const { tidyings, resumes } = reversal;

  const directions = (['undo', 'redo'] as const).filter((each) => reversal[each].length > 0);
  const [first] = directions;
  if (!first) return { report: '', result: 'exact', events: [] };

  const routes = await routesOf(reversal, workspace);
  const pending = routes.map(({ path }) => displayPath(workspace.cwd, path));
  const event = { type: 'changes_reverted', rewind } as const;

  // On record first, so that the next load can report it if this process dies.
  if (pending.length > 0) {
    await recorder.record([{ ...event, direction: first, changes: [], pending }], { sync: true });
  }

  const replay = new Replay(tidyings, access);
  const reverting = new Reverting(routes, reversal, { ...access, replay, resumes });

  await reverting.run();

  const { outcomes } = reverting;

  const pathsThat = (type: Outcome['type']): string[] | undefined => {
    const found = routes.filter((route) => outcomes.get(route)?.type === type);
    const paths = found.flatMap(({ changes }) =>
      changes.flatMap(({ change }) => change.path ?? []),
    );

    return paths.length > 0 ? [...new Set(paths)] : undefined;
  };

  const except = pathsThat('failed');

  const events = directions.map((direction) => ({
    ...event,
    direction,
    changes: [...new Set(reversal[direction].map(({ seq }) => seq))],
    except,
    alreadySo: direction === 'undo' && !resumes ? pathsThat('already_so') : undefined,
  }));

  const files = routes.flatMap((route) => {
    const outcome = outcomes.get(route);

    return outcome ? [{ path: route.path, outcome }] : [];
  });

  const isExact =
    [...outcomes.values()].every(isDone) &&
    ![...reversal.undo, ...reversal.redo].some(({ change }) => 'reason' in change);

  return {
    report: reportOn(files, reversal, rewind ?? `/${first}`, workspace),
    result: except ? 'failed' : isExact ? 'exact' : 'partial',
    events,
  };
}
