// Works out what a file holds at the end of its route. Nothing is written here.
import type { DiskEntry } from '../../ports/disk-entries.js';
import type { FileChange, FileVersion } from '../base/events/file-change.js';
import { isFailure } from '../base/failure.js';
import { digest } from '../base/text/digest.js';
import { isLink, isSameContent, permissionsOf } from './disk-entry.js';
import { backwards, forwards, type Step } from './file-change.js';
import { type CommandStep, type EditStep, isEdit, type RouteStep } from './file-route.js';
import { keepEndings, toLf } from './line-endings.js';
import type { FileAccess } from './text-file.js';

export type Reason = 'changed' | 'unsaved' | 'secret' | 'pruned' | 'out_of_reach';

/** Why a file cannot be brought to the end of its route, now or at another try. */
export class Obstacle extends Error {
  constructor(readonly reason: Reason) {
    super(reason);
  }
}

const SIGNS_OF_CHANGE = ['file_changed', 'not_a_file', 'binary_file', 'file_too_large'];

/** Undefined for an error that may pass. */
export function reasonIn(error: unknown): Reason | undefined {
  if (error instanceof Obstacle) return error.reason;

  return SIGNS_OF_CHANGE.some((code) => isFailure(error, code)) ? 'changed' : undefined;
}

/** A file somewhere on its route. */
export interface FileState {
  /** Undefined if it is absent. */
  readonly entry: DiskEntry | undefined;
  /** It was made from text, so an editor may have saved it in another form. */
  readonly isFromText?: boolean;
  /** The checkpoint's content that it is known to have. */
  readonly id?: string;
}

export class Replay {
  /** The steps that a file was found to have behind it. */
  readonly needless = new Set<RouteStep>();

  private readonly tidySteps: readonly Step[];

  constructor(
    tidyings: readonly FileChange[],
    private readonly access: FileAccess,
  ) {
    this.tidySteps = tidyings.flatMap((tidying) => [forwards(tidying), backwards(tidying)]);
  }

  /** A route of edits alone needs only the text, and so no disk. */
  text(current: string, steps: readonly EditStep[]): string {
    let text = current;

    for (const step of steps) {
      const next = this.edited(text, step);

      if (next === undefined) {
        if (digest(current) !== steps.at(-1)?.to) throw new Obstacle('changed');

        steps.forEach((each) => this.needless.add(each));

        return current;
      }

      if (next === text && step.from !== step.to) this.needless.add(step);
      text = next;
    }

    return text;
  }

  /** With `mayBeMidway`, the file may have gone any part of the way already, even within a step. */
  async entry(
    path: string,
    start: FileState,
    steps: readonly RouteStep[],
    mayBeMidway = false,
  ): Promise<FileState> {
    let state = start;
    let isSeeking = mayBeMidway;

    for (const step of steps) {
      const next = isEdit(step)
        ? this.afterEdit(path, state, step)
        : await this.afterCommand(state, step, isSeeking);

      if (next === state && !mayBeMidway) this.needless.add(step);

      if (next) [state, isSeeking] = [next, false];
      else if (!isSeeking) break;

      if (next && step === steps.at(-1)) return mayBeMidway ? this.end(path, steps) : state;
    }

    if (!(await this.hasArrived(start, steps.at(-1)))) throw new Obstacle('changed');
    steps.forEach((step) => this.needless.add(step));

    return start;
  }

  /** The same without the file. A checkpoint has all of it, and only edits follow the last one. */
  async end(path: string, steps: readonly RouteStep[]): Promise<FileState> {
    const last = steps.findLast((step): step is CommandStep => !isEdit(step));
    const edits = steps.slice(last ? steps.indexOf(last) + 1 : 0);

    return this.entry(path, await this.load(last?.to ?? null), edits);
  }

  private async load(version: FileVersion | null): Promise<FileState> {
    if (!version) return { entry: undefined };

    const { workspace, signal } = this.access;
    const bytes = await workspace.checkpoints?.contentOf(version, signal);
    if (!bytes) throw new Obstacle('pruned');

    const entry = { bytes, isLink: isLink(version), permissions: permissionsOf(version) };

    return { entry, id: version.id };
  }

  /** An absent file counts as empty. Undefined for a link or a binary file. */
  textOf({ entry }: FileState, encoding?: string): string | undefined {
    if (!entry) return '';

    return entry.isLink
      ? undefined
      : this.access.workspace.entries?.decode(entry.bytes, encoding)?.text;
  }

  /** The state after this text is written. */
  withText(path: string, { entry }: FileState, text: string, encoding?: string): FileState {
    const old = entry?.bytes ?? Uint8Array.of();
    const bytes = this.access.workspace.entries?.encode(path, old, text, encoding);
    if (!bytes) throw new Obstacle('out_of_reach');

    return { entry: { ...entry, bytes, isLink: false }, isFromText: true };
  }

  /** `text` in the form that has this digest: as it is, or before or after an editor tidied it. */
  private aligned(text: string, wanted: string): string | undefined {
    const actual = digest(text);
    if (actual === wanted) return text;

    return this.tidySteps.find(({ from, to }) => from === actual && to === wanted)?.apply(text);
  }

  /** Undefined if the step does not fit. */
  private edited(text: string, step: Step): string | undefined {
    const start = this.aligned(text, step.from);

    // A file that is already at the far side of a step was cut off before that write took effect.
    if (start === undefined) return this.aligned(text, step.to) === undefined ? undefined : text;

    const result = step.apply(start);
    if (result === undefined) throw new Obstacle('secret');

    return result;
  }

  private afterEdit(path: string, state: FileState, step: EditStep): FileState | undefined {
    const saved = this.textOf(state, step.encoding);
    if (saved === undefined || (!state.entry && !step.creates && !step.deletes)) return undefined;

    // An editor may have shown the file with other line endings than it has.
    const exact = this.edited(saved, step);
    const text = exact ?? this.edited(toLf(saved), step);

    if (text === undefined) return undefined;
    if (step.deletes) return state.entry ? { entry: undefined } : state;
    if (exact === saved && state.entry) return state;

    return this.withText(path, state, exact ?? keepEndings(saved, text), step.encoding);
  }

  private async afterCommand(
    state: FileState,
    { from, to }: CommandStep,
    isMidway: boolean,
  ): Promise<FileState | undefined> {
    if (isMidway) {
      const rough = { ...state, isFromText: true };
      const fits =
        !state.entry?.bytes.length ||
        (await this.holds(rough, from)) ||
        (await this.holds(rough, to));

      return fits ? this.load(to) : undefined;
    }

    if (!(await this.holds(state, from))) return undefined;

    const permissions = state.entry?.permissions ?? permissionsOf(from);
    if (permissions === permissionsOf(from)) return this.load(to);

    // The user's own chmod is kept, where the command left the mode alone.
    return from?.mode === to?.mode ? withPermissions(await this.load(to), permissions) : undefined;
  }

  private async holds(state: FileState, version: FileVersion | null): Promise<boolean> {
    if (!state.entry || !version) return !state.entry && !version;
    if (state.entry.isLink !== isLink(version)) return false;
    if (state.id !== undefined) return state.id === version.id;

    const kept = await this.load(version);
    if (isSameContent(state.entry, kept.entry)) return true;

    const [ours, theirs] = state.isFromText ? [this.textOf(state), this.textOf(kept)] : [];
    if (ours === undefined || theirs === undefined) return false;

    return [String, toLf].some(
      (form) => this.aligned(form(ours), digest(form(theirs))) !== undefined,
    );
  }

  private async hasArrived(state: FileState, last: RouteStep | undefined): Promise<boolean> {
    if (!last) return true;

    if (!isEdit(last)) {
      return state.entry?.permissions === permissionsOf(last.to) && this.holds(state, last.to);
    }

    if (last.deletes || !state.entry) return last.deletes && !state.entry;

    const text = this.textOf(state, last.encoding);

    return text !== undefined && [text, toLf(text)].some((form) => digest(form) === last.to);
  }
}

function withPermissions(state: FileState, permissions: number | undefined): FileState {
  return state.entry?.isLink === false
    ? { ...state, entry: { ...state.entry, permissions } }
    : state;
}
