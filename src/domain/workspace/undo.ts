import type { SessionEvent } from '../base/events/session-event.js';
import { messageOf } from '../base/failure.js';
import {
  commandSteps,
  endsAbsent,
  type FileRoute,
  isPassing,
  movesAmong,
  reversed,
  routesOf,
  startsAbsent,
} from './file-route.js';
import { displayPath, isInside, parentOf } from './paths.js';
import { reasonIn, Replay } from './replay.js';
import { restoreFile, type Restoring } from './restore-file.js';
import { StrandedText } from './stranded-text.js';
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

/** What would otherwise take an undo's writes for those of a command that runs meanwhile. */
interface WriteWatcher {
  beforeWrite(
    realPaths: readonly string[],
    workspace: FileAccess['workspace'],
  ): Promise<() => Promise<void>>;
}

const FILES_AT_ONCE = 8;

function isDone({ type }: Outcome): boolean {
  return ['restored', 'deleted', 'already_so', 'not_undone'].includes(type);
}

/** The path and its folders, as a disk that ignores case sees them. */
function placesOf(path: string): string[] {
  const folder = parentOf(path);

  return folder === path ? [] : [path.normalize().toLowerCase(), ...placesOf(folder)];
}

/**
 * Files are made first and go last, so that a moved one is never in neither place, unless they are
 * in another's way. One that was moved over another is overwritten once its origin is settled.
 */
function inBatches(routes: readonly FileRoute[]): FileRoute[][] {
  const going = routes.filter(endsAbsent);
  const staying = routes.filter((route) => !endsAbsent(route));

  const needed = staying.map(({ realPath }) => placesOf(realPath));
  const files = new Set(needed.map(([file]) => file));
  const filesAndFolders = new Set(needed.flat());

  const isInTheWay = ({ realPath }: FileRoute): boolean =>
    placesOf(realPath).some((place, depth) => (depth === 0 ? filesAndFolders : files).has(place));

  const goesFirst = (route: FileRoute): boolean => isPassing(route) || isInTheWay(route);
  const changing = staying.filter((route) => !startsAbsent(route));

  const wantedBy = new Map(
    routes.flatMap((route) => commandSteps(route).map(({ to }) => [to?.id, route])),
  );

  const holdsAnothers = (route: FileRoute): boolean =>
    commandSteps(route).some(({ from }) => from && (wantedBy.get(from.id) ?? route) !== route);

  const phases = [
    going.filter(goesFirst),
    staying.filter(startsAbsent),
    changing.filter((route) => !holdsAnothers(route)),
    changing.filter(holdsAnothers),
    going.filter((route) => !goesFirst(route)),
  ];

  return phases.flatMap((phase) =>
    Array.from({ length: Math.ceil(phase.length / FILES_AT_ONCE) }, (_, index) =>
      phase.slice(index * FILES_AT_ONCE, (index + 1) * FILES_AT_ONCE),
    ),
  );
}

/** The writing of one reversal. */
class Reverting {
  readonly outcomes = new Map<FileRoute, Outcome>();

  /** The files that others were moved to. */
  private readonly heirs: ReadonlySet<FileRoute>;
  private readonly stranded: StrandedText;
  /** The records of commands that took a file away whose content is not known. */
  private readonly losses = new Set<number>();
  private failure?: Outcome;

  constructor(
    private readonly routes: readonly FileRoute[],
    private readonly reversal: Reversal,
    private readonly context: Restoring,
  ) {
    this.heirs = new Set(movesAmong(routes).values());
    this.stranded = new StrandedText(context);
  }

  async run(): Promise<void> {
    await this.noteUncoveredLosses();

    const passed = await this.neverUndone();
    const due = this.routes.filter((route) => !passed.has(route));

    for (const batch of inBatches(due)) {
      const tried = batch.map(async (route) => {
        const outcome = (await this.isOnlyCopy(route)) ? this.keeping : await this.attempt(route);

        return [route, outcome] as const;
      });

      for (const [route, outcome] of await Promise.all(tried)) await this.settle(route, outcome);
    }

    while (await this.giveBackOnlyCopies());

    for (const route of passed) this.outcomes.set(route, { type: 'not_undone' });
  }

  /** After a failure the text may yet find its way back, so the file is tried again too. */
  private get keeping(): Outcome {
    return this.failure ?? { type: 'only_copy' };
  }

  private async settle(route: FileRoute, outcome: Outcome): Promise<void> {
    this.outcomes.set(route, outcome);

    const { replay, resumes, signal } = this.context;

    // A file can look right and yet have held something on the way that is now elsewhere.
    const isUnproven = resumes || route.steps.some((step) => replay.needless.has(step));
    const hasArrived = outcome.type === 'already_so' ? !isUnproven : isDone(outcome);
    if (hasArrived || signal.aborted) return;

    await this.stranded.add(route);

    for (const { seq, from } of outcome.type === 'pruned' ? commandSteps(route) : []) {
      if (!from) this.losses.add(seq);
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

  /** A file that was put back may turn out to have held the only copy. Resolves to whether any did. */
  private async giveBackOnlyCopies(): Promise<boolean> {
    let isAnyBack = false;

    for (const [route, outcome] of this.outcomes) {
      const wasWritten = outcome.type !== 'already_so' || this.context.resumes;
      if (!isDone(outcome) || !wasWritten || !(await this.stranded.isDroppedBy(route))) continue;
      if (!isDone(await this.attempt(reversed(route, this.reversal)))) continue;

      await this.settle(route, this.keeping);
      isAnyBack = true;
    }

    return isAnyBack;
  }

  /**
   * A redo has nothing to do for the files that the user had taken back, nor for those that the
   * undo left, unless they have gone since.
   */
  private async neverUndone(): Promise<Set<FileRoute>> {
    const { disk } = this.context.workspace;
    const found = new Set<FileRoute>();

    for (const route of this.routes) {
      const isLeft = route.changes.every(({ wasLeft }) => wasLeft);
      const isThere = isLeft && (await disk?.kindOf(route.path).catch(() => undefined));

      if (isThere || route.steps.length === 0) found.add(route);
    }

    return found;
  }

  private async noteUncoveredLosses(): Promise<void> {
    const { disk } = this.context.workspace;

    for (const { seq, change } of this.reversal.undo) {
      if (!('reason' in change) || change.path === undefined) continue;
      if (!(await disk?.kindOf(change.path).catch(() => undefined))) this.losses.add(seq);
    }
  }

  private async isOnlyCopy(route: FileRoute): Promise<boolean> {
    if (this.context.signal.aborted) return false;
    if (await this.stranded.isDroppedBy(route)) return true;

    // A file that has gone, and that no checkpoint holds, may be any new file of that command.
    const isSuspect = commandSteps(route).some(({ seq, to }) => !to && this.losses.has(seq));

    return isSuspect && endsAbsent(route) && !this.heirs.has(route);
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
  watcher: WriteWatcher,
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

  const replay = new Replay(tidyings, access);
  const reverting = new Reverting(routes, reversal, { ...access, replay, resumes });

  const realPaths = routes.map(({ realPath }) => realPath);
  const afterWrite = await watcher.beforeWrite(realPaths, workspace);

  try {
    // On record first, so that the next load can report it if this process dies.
    if (pending.length > 0) {
      await recorder.record([{ ...event, direction: first, changes: [], pending }], { sync: true });
    }

    await reverting.run();
  } finally {
    await afterWrite();
  }

  const { outcomes } = reverting;

  const pathsThat = (test: (outcome: Outcome) => boolean): string[] | undefined => {
    const paths = [...outcomes]
      .filter(([, outcome]) => test(outcome))
      .flatMap(([{ changes }]) => changes.flatMap(({ change }) => change.path ?? []));

    return paths.length > 0 ? [...new Set(paths)] : undefined;
  };

  const except = pathsThat(({ type }) => type === 'failed');
  const left = pathsThat((outcome) => !isDone(outcome) && outcome.type !== 'failed');

  // After an interruption, what is found done may be Berth's own work.
  const alreadySo = routes
    .filter(() => !resumes)
    .flatMap(({ steps }) => steps.filter((step) => replay.needless.has(step)))
    .map(({ seq, path }) => ({ seq, path }));

  const events = directions.map((direction) => ({
    ...event,
    direction,
    changes: [...new Set(reversal[direction].map(({ seq }) => seq))],
    except,
    ...(direction === 'undo' && { left, ...(alreadySo.length > 0 && { alreadySo }) }),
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
