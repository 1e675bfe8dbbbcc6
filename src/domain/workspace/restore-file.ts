// Brings one file to the end of its route, unless something else has changed it.
import type { DiskEntriesPort, DiskEntry } from '../../ports/disk-entries.js';
import { isSameContent } from './disk-entry.js';
import { BufferConflict } from './editor-files.js';
import { type EditStep, type FileRoute, isEdit } from './file-route.js';
import { toLf } from './line-endings.js';
import { type FileState, Obstacle, type Replay } from './replay.js';
import { type FileAccess, TextFile } from './text-file.js';

export type Restoration = 'restored' | 'deleted' | 'emptied' | 'already_so';

export interface Restoring extends FileAccess {
  readonly replay: Replay;
  /** An earlier try may have left the file half way. */
  readonly resumes: boolean;
}

/** The editor has yet to notice what the command did, and so needs no telling. */
const LAGGING = Symbol('lagging');

/** Each edit describes the text as it was decoded then, which naming an encoding alters. */
function byEncoding(steps: readonly EditStep[]): EditStep[][] {
  const runs: EditStep[][] = [];

  for (const step of steps) {
    const last = runs.at(-1);

    if (last && last[0]?.encoding === step.encoding) last.push(step);
    else runs.push([step]);
  }

  return runs;
}

async function restoreText(
  file: TextFile,
  steps: readonly EditStep[],
  { workspace: { disk }, replay }: Restoring,
): Promise<Restoration> {
  const current = await file.read();
  const deletes = steps.at(-1)?.deletes;

  if (current === undefined && !deletes && !steps[0]?.creates) throw new Obstacle('changed');

  const text = replay.text(current ?? '', steps);
  if (current === (deletes ? undefined : text)) return 'already_so';

  // Editors cannot delete, and go on showing a deleted file's text, so it is emptied first.
  const written = await file.replace(current, deletes ? '' : text);

  if (!deletes) return 'restored';
  if (written.type === 'changed') throw new Obstacle('changed');
  if (!disk) return 'emptied';

  await disk.remove(file.realPath);

  return 'deleted';
}

/** A file that commands have changed. The editor gets its text, and the disk what text cannot say. */
class EntryRestoration {
  constructor(
    private readonly file: TextFile,
    private readonly route: FileRoute,
    private readonly entries: DiskEntriesPort,
    private readonly context: Restoring,
  ) {}

  async run(): Promise<Restoration> {
    const { file, route, entries } = this;
    const { workspace, replay, resumes, signal } = this.context;

    await file.checkRoots();

    const saved = await entries.read(file.realPath);
    const goal = await replay.entry(file.path, { entry: saved }, route.steps, resumes);
    if (isReached(saved, goal.entry)) return 'already_so';

    // Files that can be replaced exactly are the disk's own, and have no buffers.
    const usesEditor = !workspace.files.replace && !isSameContent(saved, goal.entry);
    const { found, wanted } = usesEditor
      ? await this.writeThroughEditor(saved, goal)
      : { found: saved, wanted: goal.entry };

    if (!isReached(found, wanted)) await entries.replace(file.realPath, found, wanted, signal);

    return wanted ? 'restored' : 'deleted';
  }

  /** Resolves to what the disk then holds, and what it should. */
  private async writeThroughEditor(
    saved: DiskEntry | undefined,
    goal: FileState,
  ): Promise<{ found?: DiskEntry; wanted?: DiskEntry }> {
    const { file, entries } = this;
    const untouched = { found: saved, wanted: goal.entry };
    const [old, text] = [this.plainText(saved), this.plainText(goal.entry)];

    if (old === undefined) return untouched;
    if (!saved) await entries.makeRoom(file.realPath);

    const shown = await this.shownText(saved, old);
    if (text === undefined || saved?.isFixed || shown === LAGGING || shown === text)
      return untouched;

    const outcome = await file.replace(shown, text);
    const found = await entries.read(file.realPath);
    const written = 'text' in outcome ? outcome.text : text;

    const isOurs = [old, written].some(
      (each) => toLf(each) === toLf(this.plainText(found) ?? '\0'),
    );
    const isOvertaken = outcome.type === 'changed' || !isOurs;
    if (isOvertaken && (!found || !goal.entry)) throw new Obstacle('changed');

    // What was saved since stays. So does the tidying of an edit's text, which it got the first time too.
    const staysAsSaved = isOvertaken || (goal.isFromText && outcome.type === 'tidied');
    const bytes = staysAsSaved ? found?.bytes : undefined;
    const permissions = goal.entry?.permissions ?? (saved ? undefined : found?.permissions);

    return {
      found,
      wanted: goal.entry && { ...goal.entry, bytes: bytes ?? goal.entry.bytes, permissions },
    };
  }

  /** What the editor holds. It may lag behind the disk, but must have nothing of the user's own. */
  private async shownText(
    saved: DiskEntry | undefined,
    old: string,
  ): Promise<string | undefined | typeof LAGGING> {
    const { file, route } = this;
    const { replay } = this.context;

    try {
      const shown = await file.read();

      if (shown !== undefined && toLf(shown) !== toLf(old)) {
        const buffer = replay.withText(file.path, { entry: saved }, shown);

        await replay.entry(file.path, buffer, route.steps, true);
      }

      return shown;
    } catch (error) {
      if (error instanceof BufferConflict && error.isClean) return LAGGING;

      throw error instanceof Obstacle || error instanceof BufferConflict
        ? new Obstacle('unsaved')
        : error;
    }
  }

  /** An absent file counts as empty. Undefined unless an editor is sure to read and save it rightly. */
  private plainText(entry: DiskEntry | undefined): string | undefined {
    if (!entry) return '';

    const saved = entry.isLink ? undefined : this.entries.decode(entry.bytes);

    return saved?.encoding === 'utf-8' && !saved.isLossy ? saved.text : undefined;
  }
}

function isReached(found: DiskEntry | undefined, wanted: DiskEntry | undefined): boolean {
  return isSameContent(found, wanted) && found?.permissions === wanted?.permissions;
}

/** Rejects with an `Obstacle` if the file is left alone. */
export async function restoreFile(route: FileRoute, context: Restoring): Promise<Restoration> {
  const { path, realPath, root, steps } = route;
  const { entries } = context.workspace;

  if (!steps.every(isEdit)) {
    if (!entries || root === undefined) throw new Obstacle('out_of_reach');

    const file = new TextFile(path, realPath, undefined, context);

    return file.hold(() => new EntryRestoration(file, route, entries, context).run());
  }

  let outcome: Restoration = 'already_so';

  for (const run of byEncoding(steps)) {
    const file = new TextFile(path, realPath, run[0]?.encoding, context);

    outcome = await file.hold(() => restoreText(file, run, context));
  }

  return outcome;
}
