import type { Checkpoints } from '../../agent/checkpoints.js';
import { hideWaiting, pointBefore } from '../../agent/cursors.js';
import { gapNotice } from '../../agent/gaps.js';
import type { Goals } from '../../agent/goals.js';
import type { Journal } from '../../agent/journal.js';
import { loadState } from '../../agent/load-state.js';
import { recover } from '../../agent/recovery.js';
import type { SessionState } from '../../agent/session-state.js';
import type { Subagents } from '../../agent/subagents/subagents.js';
import type { Rewind } from '../../base/events/saved-state.js';
import type { EventOf, SavedState, SessionEvent } from '../../base/events/session-event.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { code, count, fence, paragraphs } from '../../base/text/format.js';
import type { ShellCommands } from '../../tools/terminal/shell-commands.js';
import type { Reversal } from '../../workspace/timeline.js';
import { type Reverted, revertFiles } from '../../workspace/undo.js';
import type { CommandContext } from '../commands/command.js';
import { lastPrompts, listPrompts, namesOf, textOfPrompt } from './prompts.js';
import { timelineOf } from './timeline-of.js';

export interface RewindDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly subagents: Subagents;
  readonly commands: ShellCommands;
  readonly checkpoints: Checkpoints;
  readonly goals: Goals;
  readonly limits: Limits;
}

/** Where a rewind, or its redo, leads. */
interface Journey {
  /** As the user would type it again. */
  readonly command: string;
  /** All becomes what it was after this record. */
  readonly point: number;
  readonly scope: Rewind['scope'];
  /** The prompt that is gone back before. A redo has none. */
  readonly promptSeq?: number;
  readonly heading: string;
}

const NAMED_FILES = 50;
const UNTOUCHED: Reverted = { report: '', result: 'exact', events: [] };

function note(text: string): SessionEvent {
  return { type: 'context_note', text };
}

/** A title that the user chose stays, and a redo announces the one that it brings back. */
function titleAfter(now: SessionState, earlier: SessionState): SessionEvent[] {
  const isChosen = now.title !== undefined && now.titlePromptId === undefined;
  const { title, titlePromptId: promptId } = isChosen ? now : earlier;

  return title === undefined || now.title === earlier.title
    ? []
    : [{ type: 'title_changed', title, promptId }];
}

/** Brings the editor's plan and meter back too. */
function displaysAfter(
  now: SessionState,
  { plan, spending }: SavedState,
  commandId: string,
): SessionEvent[] {
  const events: SessionEvent[] = [];

  if (now.plan.length + plan.length > 0)
    events.push({ type: 'plan_updated', commandId, entries: plan });

  if (spending.meter) {
    const { model, ...context } = spending.meter;

    events.push({ type: 'usage_reported', commandId, model, context });
  }

  return events;
}

/** The prompts that were sent during the rewind, to be queued anew after it. */
function sentSince({ main }: SessionState, from: number): SessionEvent[] {
  return main.inbox.queued
    .filter(({ seq, entry }) => seq > from && entry.source === 'user')
    .map(({ entry }) => ({ type: 'input_queued', entry }));
}

/** One going back, or one coming back from that. */
class Rewinding {
  private readonly stopped: string[] = [];
  private knowsOfGaps = false;

  constructor(
    private readonly journey: Journey,
    private readonly context: CommandContext,
    private readonly dependencies: RewindDependencies,
  ) {}

  /** Resolves to the answer, unless that is stored already. */
  async run(): Promise<string | undefined> {
    const { command, point, scope } = this.journey;
    const { recorder, signal } = this.context;
    const { checkpoints } = this.dependencies;

    this.checkIdle();

    const from = await this.lastBeforeCommand();
    const earlier = scope === 'files' ? undefined : await this.stopWorkAfter(point);
    const reversal = await timelineOf(this.context, this.knowsOfGaps).toReturnTo(point);

    signal.throwIfAborted();

    const files =
      scope === 'chat'
        ? UNTOUCHED
        : await revertFiles(reversal, this.context, checkpoints, command);
    const isDone = files.result !== 'failed' && !signal.aborted;

    if (earlier && isDone) {
      await this.rewindConversation(earlier, from, files, reversal);

      return undefined;
    }

    if (files.report === '' && this.isRewind) return 'No file has been changed since then.';

    // A rewind that got stuck can be taken back, and a redo that did stays due.
    const marks = isDone || this.isRewind ? [this.rewound(from, 'files')] : [];
    const text = `The user ran ${command}, which changed these files. Read them before editing them again.`;

    await recorder.record([...files.events, ...marks, note(`${text}\n${files.report}`)], {
      sync: true,
    });

    const advice = `The conversation is as it was. Run ${code(command)} again to finish.`;

    return isDone
      ? this.answer(files.report)
      : paragraphs(files.report, this.whatStopped(), advice);
  }

  private get isRewind(): boolean {
    return this.journey.promptSeq !== undefined;
  }

  private checkIdle(): void {
    const { state, goals } = this.dependencies;
    const runsCommand = [...state.looseEnds.cards.values()].some(({ commandId }) => commandId);
    if (!runsCommand && !goals.pursuer) return;

    const advice = runsCommand ? 'your command has ended' : 'you have paused the goal';

    throw new Failure('session_busy', `${this.journey.command} can run once ${advice}.`, {
      retryable: true,
    });
  }

  private async lastBeforeCommand(): Promise<number> {
    const { history, inputId } = this.context;

    for await (const record of history.records({ newestFirst: true })) {
      if (record.type === 'command_entered' && record.inputId === inputId) return record.seq - 1;
    }

    return history.watermark;
  }

  /** Resolves to the state after that record. A command that ran then already goes on. */
  private async stopWorkAfter(point: number): Promise<SessionState> {
    const { state, subagents, commands, limits } = this.dependencies;
    const { cwd, settings, history } = state;
    const options = { ...limits, cwd, settings, signal: this.context.signal };
    const { state: earlier, missingRecords } = await loadState(history.source, options, point);

    // Going on would leave the model with nothing.
    if (earlier.history.watermark === 0) {
      throw new Failure(
        'storage',
        "Nothing was changed: the records from before that point are missing, because a session's log was removed or damaged.",
      );
    }

    // A load starts at the last snapshot, so the user may not have heard of these.
    if (missingRecords > 0) {
      this.knowsOfGaps = true;
      this.context.recorder.emit({ type: 'notice', notice: gapNotice(missingRecords) });
    }

    this.stopped.push(...subagents.running.map(({ name }) => name));
    await subagents.callOff();

    for (const { id, command, running } of commands.list()) {
      if (!running || earlier.awaitedCommands.ids.includes(id)) continue;

      this.stopped.push(command);
      await commands.stop(id);
    }

    return earlier;
  }

  /** One write, so that a crash leaves the conversation either here or there. */
  private rewindConversation(
    earlier: SessionState,
    from: number,
    files: Reverted,
    reversal: Reversal,
  ): Promise<void> {
    const { state, journal, commands } = this.dependencies;
    const { scope, promptSeq } = this.journey;
    const { inputId: commandId } = this.context;

    // The snapshot has it too, so that a torn write leaves no rewound prompt to be carried out.
    const hiding = hideWaiting(earlier, promptSeq ?? Infinity);
    for (const event of hiding) earlier.assume(event);

    const choose = (seq: number): SessionEvent[] => {
      const text = this.answer(files.report);

      // The answer quotes the prompt, so it goes into the stretch that is skipped.
      const answered: SessionEvent[] = [
        ...files.events,
        { type: 'aside', commandId, messageId: `${commandId}_answer`, text },
      ];

      const rewound = { ...this.rewound(from, scope), to: earlier.history.watermark, promptSeq };
      const saved = state.rewoundTo(earlier, { ...rewound, seq: seq + answered.length });

      return [
        ...answered,
        rewound,
        { type: 'snapshot', state: saved },
        ...hiding,
        ...titleAfter(state, earlier),
        ...recover(earlier, { mayContinue: false, runningCommands: commands.runningIds }).closing,
        ...this.notesOn(files, reversal),
        ...displaysAfter(state, saved, commandId),
        ...sentSince(state, from),
      ];
    };

    return journal.decide(choose, { sync: true });
  }

  private rewound(from: number, scope: Rewind['scope']): EventOf<'rewound'> {
    return { type: 'rewound', ...(this.isRewind && { rewind: { from, scope } }) };
  }

  /** The model hears of a rewind only where the files are not what it remembers. */
  private notesOn(files: Reverted, { undo, redo }: Reversal): SessionEvent[] {
    const paths = [...new Set([...undo, ...redo].flatMap(({ change }) => change.path ?? []))];
    const opening = 'The user went back to this point of the conversation';

    if (this.journey.scope === 'chat' && paths.length > 0) {
      const names = namesOf(paths, this.context.workspace.cwd, NAMED_FILES);

      return [
        note(`${opening}, and kept later changes to ${names}. Read them before editing them.`),
      ];
    }

    return files.result === 'exact'
      ? []
      : [note(`${opening}, but not every file could follow.\n${files.report}`)];
  }

  private whatStopped(): string {
    const names = this.stopped.map((name) => code(name)).join(', ');

    return names && `Stopped in the background: ${names}.`;
  }

  private answer(report: string): string {
    const advice = this.isRewind && '`/redo` takes this back, until your next prompt.';

    return paragraphs(this.journey.heading, report, this.whatStopped(), advice);
  }
}

const WHAT_WENT = { both: 'Went', files: 'The files went', chat: 'The conversation went' };

export async function rewind(
  args: string,
  context: CommandContext,
  dependencies: RewindDependencies,
): Promise<string | undefined> {
  const { history, workspace } = context;
  if (args === '') return listPrompts(history, workspace.cwd);

  const [, digits = '0', word] = /^(\d+)(?:\s+(files|chat))?$/.exec(args.toLowerCase()) ?? [];
  const scope = word === 'files' || word === 'chat' ? word : 'both';
  const back = Number(digits);

  if (back === 0) {
    throw new Failure(
      'invalid_input',
      'Use /rewind N, where 1 is your last prompt, and add "files" or "chat" for only one of them. /rewind alone lists the prompts.',
    );
  }

  const prompts = await lastPrompts(history, back);
  const prompt = prompts[back - 1]?.prompt;

  if (!prompt) {
    throw new Failure(
      'invalid_input',
      `Nothing was changed: this session has only ${count(prompts.length, 'prompt')} to go back before. /rewind alone lists them.`,
    );
  }

  const journey: Journey = {
    command: `/rewind ${back}${word ? ` ${word}` : ''}`,
    point: await pointBefore(history, prompt),
    scope,
    promptSeq: prompt.seq,
    heading: `${WHAT_WENT[scope]} back to before this prompt:\n\n${fence(textOfPrompt(prompt))}`,
  };

  return new Rewinding(journey, context, dependencies).run();
}

export function takeBackRewind(
  { from, scope }: Rewind,
  context: CommandContext,
  dependencies: RewindDependencies,
): Promise<string | undefined> {
  const journey = { command: '/redo', point: from, scope, heading: 'Took the rewind back.' };

  return new Rewinding(journey, context, dependencies).run();
}
