import type { Emit } from '../../../ports/update-sink.js';
import { PARENT } from '../../agent/subagents/wording.js';
import type { Display } from '../../base/events/cards.js';
import type { InboxEntry } from '../../base/events/messages.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import type { Outcome } from '../../base/events/values.js';
import { CANCELLED, endedWell } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { cutMiddle, oneLine } from '../../base/text/cut.js';
import type { EditorCapabilities } from './capabilities.js';
import { needsUser, type Start, SubagentRun } from './subagent-run.js';
import type { ToolResultProjector } from './tool-result-projector.js';
import { textCharacters } from './update-size.js';

const TITLE_CHARACTERS = 120;
const UNKNOWN: Start = { name: 'Subagent', task: '', callId: 'joined', background: true };
const PAUSED: Display = { type: 'markdown', text: 'Paused until your next prompt.' };

/** Shows a subagent as a transcript of its own where the editor can, else as one live card. */
export class SubagentProjector {
  private readonly runs = new Map<string, SubagentRun>();
  /** The subagents that the editor shows as running, each with the card that stands for it. */
  private readonly cardIds = new Map<string, string>();
  /** The name of each subagent that has been shown. */
  private readonly names = new Map<string, string>();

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
    const isMail = event.type === 'input_queued' || event.type === 'input_discarded';
    if (isMail && !this.capabilities.subagents) return false;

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
      if (shownOn) this.endCards(run, 'failed', [...run.log.display(), PAUSED]);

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
    const isDone = endedWell(outcome);

    if ('failure' in outcome) log.add('!', outcome.failure.message);
    else if (!isDone) log.add('!', `Stopped: ${outcome.stopReason.replaceAll('_', ' ')}.`);

    this.runs.delete(agentId);
    this.endCards(run, isDone ? 'completed' : 'failed', log.display());

    if (this.capabilities.subagents) {
      this.emit({ type: 'subagent', childId: agentId, state: outcome });
    }
  }

  /** The card of the call that waits for it is not among them: that call's result ends it. */
  private endCards(run: SubagentRun, status: 'completed' | 'failed', display: Display[]): void {
    const callId = this.cardIds.get(run.agentId) ?? run.start.callId;

    this.cardIds.delete(run.agentId);
    if (callId !== run.start.callId) this.cards.finish({ callId, status, display });
    this.cards.endOpen((card) => card.origin.owner === run.agentId);
  }

  private showOnTranscript(childId: string, event: SessionEvent): void {
    const { type } = event;
    const isDialog = type === 'interaction_requested' || type === 'interaction_settled';
    const state = type === 'interaction_requested' ? 'waiting_for_user' : 'running';

    if (isDialog && this.runs.has(childId)) this.emit({ type: 'subagent', childId, state });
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
