import type { Display } from '../../base/events/cards.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import { Failure } from '../../base/failure.js';
import { KIB, type Limits } from '../../base/limits.js';
import { code, count } from '../../base/text/format.js';
import type { PermissionGate } from '../../permissions/permission-gate.js';
import { isSecretFile } from '../../permissions/secrets.js';
import {
  endsAbsent,
  type FileRoute,
  isEdit,
  isPassing,
  movesAmong,
  routesOf,
  startsAbsent,
} from '../../workspace/file-route.js';
import { isSameText, NetChanges, remarksOn, type Side } from '../../workspace/net-change.js';
import { displayPath } from '../../workspace/paths.js';
import { reasonIn } from '../../workspace/replay.js';
import { showChange } from '../../workspace/show-change.js';
import type { Reversal } from '../../workspace/timeline.js';
import { listFiles, uncoveredLines } from '../../workspace/undo-report.js';
import type { CommandContext } from '../commands/command.js';
import { timelineOf } from './timeline-of.js';

export interface DiffDependencies {
  readonly gate: Pick<PermissionGate, 'ruleAgainstReading'>;
  readonly limits: Limits;
}

const MOST_CARDS = 50;

/** Up to this size, both sides together, a file is shown whole. */
const WHOLE_CHARACTERS = KIB;

const OTHER_CHANGES = 'Something else has changed this file too, since or in between.';
const EDITS_AS_MADE = 'This file has changed since, so these are the edits as they were made.';

/** Why a file gets no card. */
const LEFT_OUT = {
  secret: 'Not shown, because secret',
  pruned: 'Not shown, because the checkpoint is on another machine, was pruned or is damaged',
  unreadable: 'Not shown, because changed since or unreadable',
  many: 'Not shown, because there are too many',
} as const;

interface FileCard {
  readonly path: string;
  readonly title: string;
  readonly display: readonly Display[];
}

function prose(text: string): Display {
  return { type: 'markdown', text };
}

/** One answer to `/diff`. All its cards together hold about as much as two edits' may. */
class Diffing {
  readonly cards: FileCard[] = [];

  private readonly leftOut = new Map<keyof typeof LEFT_OUT, string[]>();
  private readonly changes: NetChanges;
  private hidden = 0;
  private room: number;

  constructor(
    private readonly reversal: Reversal,
    private readonly context: CommandContext,
    private readonly dependencies: DiffDependencies,
  ) {
    this.changes = new NetChanges(reversal, context);
    this.room = 2 * dependencies.limits.diffCharacters;
  }

  async run(): Promise<void> {
    const all = await routesOf(this.reversal, this.context.workspace);
    const routes = await this.showable(all.filter((each) => !isPassing(each)));

    // A move is one card, at the file's new place.
    const origins = new Map(
      [...movesAmong(routes)]
        .filter(([origin, heir]) => startsAbsent(origin) && endsAbsent(heir))
        .map(([origin, heir]) => [heir, origin]),
    );
    const moved = new Set(origins.values());
    const files = routes.filter((route) => !moved.has(route));

    for (const [index, route] of files.entries()) {
      // A large diff may take half of what is spare, so that each of the others still gets some.
      const others = Math.min(files.length, MOST_CARDS) - index - 1;
      const budget = Math.max(
        WHOLE_CHARACTERS,
        Math.floor((this.room - others * WHOLE_CHARACTERS) / 2),
      );

      if (index < MOST_CARDS) await this.add(route, origins.get(route), budget);
      else this.leave('many', route);
    }
  }

  summary(): string {
    const { cards, leftOut, hidden, reversal } = this;
    const { cwd } = this.context.workspace;
    const files = [...leftOut.values()].reduce(
      (sum, { length }) => sum + length,
      cards.length + hidden,
    );
    const turns = reversal.turns === 1 ? 'last turn' : `last ${reversal.turns} turns`;

    const lines = [
      ...[...leftOut].map(([why, paths]) => `- ${LEFT_OUT[why]}: ${listFiles(paths, cwd)}`),
      ...(hidden > 0 ? [`- Not shown, because of a deny rule: ${count(hidden, 'file')}`] : []),
      ...uncoveredLines(reversal, cwd),
    ];
    const opening =
      files > 0 ? `${count(files, 'file')} changed` : 'There is no difference to show';

    return `${opening} in the ${turns} with changes.\n\n${lines.join('\n')}`.trimEnd();
  }

  private async showable(routes: readonly FileRoute[]): Promise<FileRoute[]> {
    const { gate } = this.dependencies;
    const shown: FileRoute[] = [];

    for (const route of routes) {
      if (await gate.ruleAgainstReading(this.context.workspace, route.path)) this.hidden += 1;
      else if (isSecretFile(route.path) || isSecretFile(route.realPath))
        this.leave('secret', route);
      else shown.push(route);
    }

    return shown;
  }

  private leave(why: keyof typeof LEFT_OUT, { path }: FileRoute): void {
    if (!this.leftOut.get(why)?.push(path)) this.leftOut.set(why, [path]);
  }

  private async add(
    route: FileRoute,
    origin: FileRoute | undefined,
    budget: number,
  ): Promise<void> {
    const { path } = route;
    const nameOf = (file: FileRoute): string =>
      code(displayPath(this.context.workspace.cwd, file.path));
    const verb = endsAbsent(route) ? 'Created' : startsAbsent(route) ? 'Deleted' : 'Changed';
    const title = origin
      ? `Moved ${nameOf(origin)} to ${nameOf(route)}`
      : `${verb} ${nameOf(route)}`;

    try {
      const display = await this.netChange(route, origin, budget);

      if (display.length > 0 || verb !== 'Changed') this.cards.push({ path, title, display });
    } catch (error) {
      this.context.signal.throwIfAborted();

      const reason = reasonIn(error);
      const edits = route.steps.every(isEdit) ? await this.editsAsMade(route, budget) : [];

      if (edits.length > 0)
        this.cards.push({ path, title, display: [prose(EDITS_AS_MADE), ...edits] });
      else this.leave(reason === 'pruned' ? 'pruned' : 'unreadable', route);
    }
  }

  private async netChange(
    route: FileRoute,
    origin: FileRoute | undefined,
    budget: number,
  ): Promise<Display[]> {
    const { after, hasOtherChanges, ...own } = await this.changes.of(route);
    const { before } = origin ? await this.changes.of(origin) : own;

    const diffs = isSameText(before, after)
      ? []
      : await this.diffOf(route.path, before?.text, after?.text ?? '', budget);
    const display = [
      ...remarksOn(before, after).map(prose),
      ...withFate(diffs, route.path, origin?.path, before, after),
    ];

    return hasOtherChanges && display.length > 0 ? [prose(OTHER_CHANGES), ...display] : display;
  }

  /** What the edits' own cards showed, for a file whose text no longer tells what they did. */
  private async editsAsMade({ changes }: FileRoute, budget: number): Promise<Display[]> {
    const paths = new Set(changes.map(({ change }) => change.path));
    const seqs = new Set(changes.map(({ seq }) => seq));
    const floor = this.room - budget;
    const edits: Display[] = [];
    let next: Extract<Display, { type: 'diff' }>[] = [];

    for await (const record of this.context.history.records({ newestFirst: true })) {
      if (record.type === 'tool_finished') {
        const diffs = record.display.filter((shown) => shown.type === 'diff');
        if (diffs.some(({ path }) => paths.has(path)) && record.commandId === undefined)
          next = diffs;
      } else if (seqs.delete(record.seq)) {
        for (const { path, oldText, newText } of next.splice(0).reverse()) {
          if (this.room <= floor) return [prose('Earlier edits are not shown.'), ...edits];

          edits.unshift(
            ...(await this.diffOf(path, oldText ?? undefined, newText, this.room - floor)),
          );
        }

        if (seqs.size === 0) break;
      }
    }

    return edits;
  }

  private async diffOf(
    path: string,
    before: string | undefined,
    after: string,
    budget: number,
  ): Promise<readonly Display[]> {
    const { redactor } = this.context;
    const masked = before && redactor.text(before);
    const display = await showChange(
      path,
      masked,
      redactor.text(after),
      budget,
      false,
      WHOLE_CHARACTERS,
    );

    for (const shown of display) {
      if (shown.type === 'diff') this.room -= (shown.oldText?.length ?? 0) + shown.newText.length;
    }

    return display;
  }
}

function fileTypeOf({ text, link }: Side = {}): 'binary' | 'symlink' | undefined {
  if (link !== undefined) return 'symlink';

  return text === undefined ? 'binary' : undefined;
}

/** Says on a file's diffs that it moved or is gone. One that came, went or moved with no lines to show gets an empty diff. */
function withFate(
  display: readonly Display[],
  path: string,
  movedFrom: string | undefined,
  before: Side | undefined,
  after: Side | undefined,
): Display[] {
  const fate = {
    ...(movedFrom !== undefined && { movedFrom }),
    ...(!after && { isDeleted: true }),
  };

  if (display.length === 0 && (movedFrom !== undefined || !before !== !after)) {
    const fileType = fileTypeOf(after ?? before);
    const texts = { oldText: before ? '' : null, newText: '' };

    return [{ type: 'diff', path, ...texts, ...fate, ...(fileType && { fileType }) }];
  }

  return display.map((shown) => (shown.type === 'diff' ? { ...shown, ...fate } : shown));
}

function turnsIn(args: string): number {
  if (args === '') return 1;
  if (args.toLowerCase() === 'all') return Infinity;
  if (/^\d+$/.test(args) && Number(args) > 0) return Number(args);

  throw new Failure(
    'invalid_input',
    'Use /diff for the last turn that changed files, /diff N for the last N, or /diff all.',
  );
}

/** They answer no call of the model's, so it never sees them. */
function eventsOf({ path, title, display }: FileCard, callId: string): SessionEvent[] {
  const card = { callId, name: 'diff', kind: 'edit' as const, title, locations: [{ path }] };

  return [
    { type: 'tool_called', card },
    { type: 'tool_finished', callId, status: 'completed', content: [], display: [...display] },
  ];
}

export async function diff(
  args: string,
  context: CommandContext,
  dependencies: DiffDependencies,
): Promise<string> {
  const { recorder, inputId, signal } = context;
  const turns = turnsIn(args);

  const reversal = await timelineOf(context).toUndo(turns);
  if (reversal.turns === 0) return 'There are no changes of files to show.';

  const diffing = new Diffing(reversal, context, dependencies);

  await diffing.run();
  signal.throwIfAborted();

  const events = diffing.cards.flatMap((card, index) => eventsOf(card, `${inputId}_diff_${index}`));
  if (events.length > 0) await recorder.record(events);

  return diffing.summary();
}
