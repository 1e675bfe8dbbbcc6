import type {
  AgentState,
  EditorCapabilities,
  Emit,
  FinalStatus,
} from '../../../ports/update-sink.js';
import { PARENT } from '../../agent/subagents/wording.js';
import type { Display } from '../../base/events/cards.js';
import type { InboxEntry } from '../../base/events/messages.js';
import type { EventOf, SessionEvent } from '../../base/events/session-event.js';
import type { Outcome } from '../../base/events/values.js';
import { CANCELLED, endedWell, isCancel } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { Recent } from '../../base/recent.js';
import { cutMiddle, oneLine } from '../../base/text/cut.js';
import type { ToolResultProjector } from './tool-result-projector.js';
import { textCharacters } from './update-queue.js';

const MOST_LINES = 20;
const LINE_CHARACTERS = 160;

const MARKS = { running: '…', completed: '✓', failed: '✗', cancelled: '✗', interrupted: '✗' };

interface Line {
  mark: string;
  readonly text: string;
  readonly callId?: string;
}

/** The last things that a subagent said and did, a line each. */
class ActivityLog {
  private readonly lines: Line[] = [];
  private dropped = 0;

  get isEmpty(): boolean {
    return this.lines.length === 0;
  }

  /** Returns whether the log has changed. */
  note(event: SessionEvent): boolean {
    switch (event.type) {
      case 'tool_called':
        return this.add(MARKS.running, event.card.title, event.card.callId);
      case 'tool_finished':
        return this.mark(event.callId, MARKS[event.status]);
      case 'assistant_message':
        return this.add('›', event.blocks.map((b) => (b.type === 'text' ? b.text : '')).join(''));
      case 'notice':
        return this.add('!', event.notice.title);
      default:
        return false;
    }
  }

  add(mark: string, whole: string, callId?: string): boolean {
    const text = oneLine(whole, LINE_CHARACTERS);
    if (text === '') return false;

    if (this.lines.push({ mark, text, callId }) > MOST_LINES) {
      this.lines.shift();
      this.dropped += 1;
    }

    return true;
  }

  display(): Display[] {
    const earlier = this.dropped > 0 ? [`[… ${this.dropped} earlier steps …]`] : [];
    const lines = this.lines.map(({ mark, text }) => `${mark} ${text}`);

    return this.isEmpty ? [] : [{ type: 'text', text: [...earlier, ...lines].join('\n') }];
  }

  private mark(callId: string, mark: string): boolean {
    const line = this.lines.find((candidate) => candidate.callId === callId);
    if (line) line.mark = mark;

    return line !== undefined;
  }
}

export type Start = Pick<EventOf<'subagent_started'>, 'name' | 'task' | 'callId' | 'background'>;

function needsUser({ type }: SessionEvent): boolean {
  return type === 'interaction_requested' || type === 'interaction_asked';
}

function isStop(event: SessionEvent): boolean {
  if (event.type !== 'turn_ended') return event.type === 'inbox_held';

  return isCancel(event.outcome);
}

/** Where one stretch of a subagent's work stands, whether or not the editor has seen it. */
class SubagentRun {
  readonly log = new ActivityLog();
  outcome: Outcome | undefined;
  /** From a stop until the next turn or its own question. What it does meanwhile is shown later. */
  isPaused = false;
  private pauses = 0;

  constructor(
    readonly agentId: string,
    readonly start: Start,
  ) {}

  /** A pause ends its card, so it has a new one after each. */
  get ownCardId(): string {
    return `${this.start.callId}_${this.agentId}${'+'.repeat(this.pauses)}`;
  }

  /** Takes one of its own events. Returns whether the log has changed. */
  follow(event: SessionEvent): boolean {
    if (event.type === 'subagent_ended') this.outcome = event.outcome;
    if (needsUser(event)) this.isPaused = false;

    return this.log.note(event);
  }

  /** Takes an event of the session's own agent. Returns whether a pause has begun or ended. */
  followParent(event: SessionEvent): boolean {
    const turns = this.isPaused ? event.type === 'turn_started' : isStop(event);
    if (!turns || !this.start.background) return false;

    this.isPaused = !this.isPaused;
    if (this.isPaused) this.pauses += 1;

    return true;
  }
}

const TITLE_CHARACTERS = 120;
const UNKNOWN: Start = { name: 'Subagent', task: '', callId: 'joined', background: true };
const PAUSED: Display = { type: 'markdown', text: 'Paused until your next prompt.' };

function statusOf(outcome: Outcome): FinalStatus {
  if (endedWell(outcome)) return 'completed';

  return isCancel(outcome) ? 'cancelled' : 'failed';
}

/** Shows a subagent as a transcript of its own where the editor can, else as one live card. */
export class SubagentProjector {
  private readonly runs = new Map<string, SubagentRun>();
  /** The subagents that the editor shows as running, each with the card that stands for it. */
  private readonly cardIds = new Map<string, string>();
  /** The name of each subagent that has been shown. */
  private readonly names = new Recent<string>();

  constructor(
    private readonly emit: Emit,
    private readonly cards: ToolResultProjector,
    private readonly capabilities: EditorCapabilities,
    private readonly limits: Limits,
  ) {}

  isInBackground(agentId: string | undefined): boolean {
    return this.runs.get(agentId ?? '')?.start.background ?? false;
  }

  /** The call that set it going. */
  callOf(agentId: string): string | undefined {
    return this.runs.get(agentId)?.start.callId;
  }

  /** Takes any event of the session's own agent. */
  followParent(event: SessionEvent): void {
    if (this.capabilities.subagents && event.type === 'input_queued') {
      this.showMessage(undefined, event.entry);
    }

    for (const run of this.pauseOrResume(event)) this.show(run);
  }

  /** Takes any event of a subagent. Returns whether it is also to be shown as itself. */
  follow(agentId: string, event: SessionEvent): boolean {
    const isInboxChange = event.type === 'input_queued' || event.type === 'input_discarded';
    if (isInboxChange && !this.capabilities.subagents) return false;

    // Its background command may have asked, long after its end.
    if (event.type === 'interaction_settled' && !this.runs.has(agentId)) return false;

    // Its start is not on record, or it was taken for dead.
    if (!this.runs.has(agentId) && !this.names.has(agentId)) this.begin(agentId, UNKNOWN);
    if (event.type === 'subagent_started') this.begin(agentId, event);

    const run = this.runs.get(agentId);
    if (run) this.show(run, run.follow(event));

    if (this.capabilities.subagents) {
      this.showOnTranscript(agentId, event);

      return true;
    }

    if (run?.isPaused) return false;

    // Only a call that needs the user gets a card of its own.
    const isOutput = event.type === 'tool_progress' || event.type === 'tool_finished';

    return isOutput ? this.cards.knows(event.callId) : needsUser(event);
  }

  /** Takes any event and shows nothing, so that a subagent that goes on looks as in a replay. */
  passOver(event: SessionEvent): void {
    const { agentId } = event;

    if (agentId === undefined) this.pauseOrResume(event);
    else if (event.type === 'subagent_started') this.begin(agentId, event);
    else this.runs.get(agentId)?.follow(event);

    for (const run of this.runs.values()) {
      if (run.outcome && !run.isPaused) this.runs.delete(run.agentId);
    }
  }

  /** Ends the chosen among those shown as running. One that proves alive is announced afresh. */
  endOpen(isChosen: (agentId: string) => boolean): void {
    for (const [agentId, run] of this.runs) {
      if (!this.cardIds.has(agentId) || !isChosen(agentId)) continue;

      this.end(run, CANCELLED);
      this.names.delete(agentId);
    }
  }

  private begin(agentId: string, start: Start): void {
    this.runs.set(agentId, new SubagentRun(agentId, start));
    this.cardIds.delete(agentId);
  }

  /** Returns the runs that this changes. A transcript of its own has no need to pause. */
  private pauseOrResume(event: SessionEvent): SubagentRun[] {
    if (this.runs.size === 0 || this.capabilities.subagents) return [];

    return [...this.runs.values()].filter((run) => run.followParent(event));
  }

  /** Brings the editor up to date with a run. */
  private show(run: SubagentRun, hasNews = true): void {
    const shownOn = this.cardIds.get(run.agentId);

    if (run.isPaused) {
      // Nothing may reach the transcript after a stop, so the card ends with the turn's own.
      if (shownOn) this.endCards(run, 'cancelled', [...run.log.display(), PAUSED]);

      return;
    }

    const cardId = shownOn ?? this.announce(run);

    if (run.outcome) {
      this.end(run, run.outcome);
    } else if ((hasNews || !shownOn) && !run.log.isEmpty && !this.capabilities.subagents) {
      this.cards.progress(cardId, { display: run.log.display() });
    }
  }

  /** Returns the id of the card that stands for it. */
  private announce(run: SubagentRun): string {
    const { agentId } = run;
    const { name, task, callId, background } = run.start;
    const title = oneLine(name, TITLE_CHARACTERS);
    const description = oneLine(task, TITLE_CHARACTERS);
    const hasOwnCard = !this.capabilities.subagents && (background || !this.cards.isOpen(callId));
    const cardId = hasOwnCard ? run.ownCardId : callId;

    this.names.set(agentId, name);
    this.cardIds.set(agentId, cardId);

    if (this.capabilities.subagents) {
      this.emit({ type: 'subagent', childId: agentId, state: 'running', title, description });
      this.showState(agentId, 'running');
      this.cards.linkSubagent(callId, agentId);
    } else if (hasOwnCard) {
      const heading = [title, description].filter(Boolean).join(': ');

      this.cards.start(
        { callId: cardId, name: 'subagent', kind: 'think', title: heading, locations: [] },
        { owner: agentId },
      );
      this.cards.progress(cardId, { running: true });
    }

    return cardId;
  }

  private end(run: SubagentRun, outcome: Outcome): void {
    const { agentId, log } = run;
    const status = statusOf(outcome);

    if ('failure' in outcome) log.add('!', outcome.failure.message);
    else if (status !== 'completed')
      log.add('!', `Stopped: ${outcome.stopReason.replaceAll('_', ' ')}.`);

    this.runs.delete(agentId);
    this.endCards(run, status, log.display());

    if (this.capabilities.subagents) {
      this.showState(agentId, outcome);
      this.emit({ type: 'subagent', childId: agentId, state: outcome });
    }
  }

  /** On its own transcript. Its parent's is told the same. */
  private showState(agentId: string, state: AgentState): void {
    if (this.capabilities.states) this.emit({ type: 'state', agentId, state });
  }

  /** The card of the call that waits for it is not among them: that call's result ends it. */
  private endCards(run: SubagentRun, status: FinalStatus, display: Display[]): void {
    const callId = this.cardIds.get(run.agentId) ?? run.start.callId;

    this.cardIds.delete(run.agentId);
    if (callId !== run.start.callId) this.cards.finish({ callId, status, display });
    this.cards.endOpen((card) => card.origin.owner === run.agentId);
  }

  private showOnTranscript(childId: string, event: SessionEvent): void {
    const { type } = event;
    const isDialog = type === 'interaction_requested' || type === 'interaction_settled';
    const state = type === 'interaction_requested' ? 'waiting_for_user' : 'running';

    if (isDialog && this.runs.has(childId)) {
      this.showState(childId, state);
      this.emit({ type: 'subagent', childId, state });
    }

    if (type === 'input_queued') this.showMessage(childId, event.entry);
  }

  /** A task or message goes on its recipient's transcript, if the editor knows its sender. */
  private showMessage(agentId: string | undefined, { id, source, from, parts }: InboxEntry): void {
    const [part] = parts;
    if (source !== 'agent' || part?.type !== 'text') return;

    const [senderId] = [...this.names].find(([, name]) => name === from) ?? [];
    const text = cutMiddle(part.text, textCharacters(this.limits));

    if (senderId !== undefined || from === PARENT) {
      this.emit({ type: 'agent_message', agentId, senderId, messageId: id, text });
    }
  }
}
