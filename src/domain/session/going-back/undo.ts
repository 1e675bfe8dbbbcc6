import { isActive } from '../../agent/history.js';
import { Failure } from '../../base/failure.js';
import type { Reversal } from '../../workspace/timeline.js';
import { revertFiles } from '../../workspace/undo.js';
import type { CommandContext } from '../commands/command.js';
import { type RewindDependencies, takeBackRewind } from './rewind.js';
import { timelineOf } from './timeline-of.js';

const WORDING = {
  undo: {
    nothing: 'There are no changes of files to undo.',
    heading: 'Undo of the last turn that changed files:',
    note: 'The user ran /undo to take back your last turn that changed files.',
  },
  redo: {
    nothing: 'There is nothing to redo.',
    heading: 'Redo of the turn that was last undone:',
    note: 'The user ran /redo to apply again the changes of files that were last undone.',
  },
} as const;

const NOTHING_COVERED = 'No file was put back. Another `/undo` looks further back.';

type Direction = keyof typeof WORDING;

/** `/undo 3` must not quietly take back one turn. */
function refuseArguments(direction: Direction, args: string): void {
  if (args === '') return;

  throw new Failure(
    'invalid_input',
    `/${direction} takes no arguments, and does one turn at a time. /rewind N goes back further.`,
  );
}

/** Changes the files and tells the model. Resolves to a report for the user. */
async function revertTurn(
  direction: Direction,
  reversal: Reversal,
  context: CommandContext,
  { checkpoints }: RewindDependencies,
): Promise<string> {
  const { nothing, heading, note } = WORDING[direction];
  const { report, events } = await revertFiles(reversal, context, checkpoints);
  if (report === '') return nothing;

  const text = `${note} Read these files before editing them again.\n${report}`;
  await context.recorder.record([...events, { type: 'context_note', text }], { sync: true });

  const isCovered = reversal.undo.some(({ change }) => !('reason' in change));
  const advice = direction === 'undo' && !isCovered ? `\n\n${NOTHING_COVERED}` : '';

  return `${heading}\n\n${report}${advice}`;
}

export async function undo(
  args: string,
  context: CommandContext,
  dependencies: RewindDependencies,
): Promise<string> {
  refuseArguments('undo', args);

  const timeline = timelineOf(context);

  return revertTurn('undo', await timeline.toUndo(), context, dependencies);
}

/** Takes back whichever came last: an undo, or a rewind. */
export async function redo(
  args: string,
  context: CommandContext,
  dependencies: RewindDependencies,
): Promise<string | undefined> {
  refuseArguments('redo', args);

  const { history } = context;
  const rewind = dependencies.state.rewinds.at(-1);

  const reversal = await timelineOf(context).toRedo(
    (undone) => undone.seq > (rewind?.from ?? 0) && isActive(undone, history.skipped),
  );

  return rewind && reversal.redo.length === 0
    ? takeBackRewind(rewind, context, dependencies)
    : revertTurn('redo', reversal, context, dependencies);
}
