// What some turns made of one file, worked out from the route that would undo them.
import { code } from '../base/text/format.js';
import { commandSteps, endsAbsent, type FileRoute, isEdit, reversed } from './file-route.js';
import { toLf } from './line-endings.js';
import { Obstacle, reasonIn, Replay } from './replay.js';
import { type FileAccess, TextFile } from './text-file.js';
import type { Reversal } from './timeline.js';

/** One side of a change. Only a link or a binary file has no text. */
export interface Side {
  readonly text?: string;
  readonly link?: string;
  /** Tells one binary file from another. */
  readonly id?: string;
  readonly permissions?: number;
}

interface NetChange {
  /** Undefined stands for no file. */
  readonly before: Side | undefined;
  readonly after: Side | undefined;
  /** Something else has changed the file too, since or in between. */
  readonly hasOtherChanges: boolean;
}

/** Whether a diff of the two would show nothing. */
export function isSameText(before: Side | undefined, after: Side | undefined): boolean {
  const linesOf = (side?: Side): string | undefined =>
    side?.text ? toLf(side.text).replace(/\n$/, '') : undefined;

  return linesOf(before) === linesOf(after);
}

/** The differences that a diff cannot show. */
export function remarksOn(before: Side | undefined, after: Side | undefined): string[] {
  const remarks: string[] = [];
  const [oldMode, newMode] = [before, after].map((side) => side?.permissions?.toString(8));
  const hasOtherBytes =
    before?.id && after?.id
      ? before.id !== after.id
      : before?.text !== after?.text || !before !== !after;

  if (before?.link !== after?.link) {
    if (before?.link) remarks.push(`It was a link to ${code(before.link)}.`);
    if (after?.link) remarks.push(`It is a link to ${code(after.link)}.`);
  } else if (hasOtherBytes && [before, after].some((side) => side && side.text === undefined)) {
    remarks.push('It is a binary file.');
  } else if (hasOtherBytes && before && after && isSameText(before, after)) {
    remarks.push('Only its line endings or its encoding differ.');
  }

  if (oldMode && newMode && oldMode !== newMode) {
    remarks.push(`Its mode went from ${oldMode} to ${newMode}.`);
  }

  return remarks;
}

export class NetChanges {
  private readonly replay: Replay;

  constructor(
    private readonly reversal: Reversal,
    private readonly access: FileAccess,
  ) {
    this.replay = new Replay(reversal.tidyings, access);
  }

  /** Rejects with an `Obstacle` if the two sides cannot be known. */
  async of(route: FileRoute): Promise<NetChange> {
    if (commandSteps(route).length === 0) return this.ofEdits(route);

    return {
      before: await this.endOf(route),
      after: await this.endOf(reversed(route, this.reversal)),
      hasOtherChanges: !(await this.leadsBack(route)),
    };
  }

  /** Edits are stored as hunks, so the rest of the text must come from the file. */
  private async ofEdits(route: FileRoute): Promise<NetChange> {
    const steps = route.steps.filter(isEdit);
    const text = await new TextFile(
      route.path,
      route.realPath,
      steps[0]?.encoding,
      this.access,
    ).read();
    if (text === undefined) throw new Obstacle('changed');

    const before = this.replay.text(text, steps);

    return {
      before: endsAbsent(route) ? undefined : { text: before },
      after: { text },
      hasOtherChanges: false,
    };
  }

  private async endOf({ path, steps }: FileRoute): Promise<Side | undefined> {
    const state = await this.replay.end(path, steps);
    const { entry, id } = state;
    if (!entry) return undefined;

    const link = entry.isLink
      ? this.access.workspace.entries?.decode(entry.bytes)?.text
      : undefined;
    const text = this.replay.textOf(state);

    return { text, link, id, permissions: entry.permissions };
  }

  private async leadsBack({ path, realPath, steps }: FileRoute): Promise<boolean> {
    try {
      const entry = await this.access.workspace.entries?.read(realPath);
      await this.replay.entry(path, { entry }, steps);

      return true;
    } catch (error) {
      return reasonIn(error) !== 'changed';
    }
  }
}
