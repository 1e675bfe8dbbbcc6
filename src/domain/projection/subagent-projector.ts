import type { Display } from '../events/cards.js';
import type { InboxEntry } from '../events/messages.js';
import type { SessionEvent } from '../events/session-event.js';
import type { Outcome } from '../events/values.js';
import type { Limits } from '../limits/index.js';
import { PARENT } from '../subagents/wording.js';
import { cutMiddle, oneLine } from '../text/cut.js';
import { ActivityLog } from './activity-log.js';
import type { EditorCapabilities } from './capabilities.js';
import type { ToolResultProjector } from './tool-result-projector.js';
import { isStop, type Start, UnseenSubagents } from './unseen-subagents.js';
import { textCharacters } from './update-size.js';
import type { Emit } from './update.js';

/** One stretch of a subagent's work. */
interface Run {
  readonly background: boolean;
  /** Where the editor has no subagents: the card that shows the log. */
  cardId: string;
  readonly hasOwnCard: boolean;
  readonly heading: string;
  readonly log: ActivityLog;
  /** A stop has ended its card. What it does meanwhile is shown on a new one, later. */
  paused?: { outcome?: Outcome };
}

const TITLE_CHARACTERS = 120;
const UNKNOWN: Start = { name: 'Subagent', task: '', callId: 'joined', background: true };
const PAUSED: Display = { type: 'markdown', text: 'Paused until your next prompt.' };

/** Shows a subagent as a transcript of its own where the editor can, else as one live card. */
export class SubagentProjector {
  readonly unseen = new UnseenSubagents();
  private readonly runs = new Map<string, Run>();
  /** The name of each subagent that has been shown. */
  private readonly names = new Map<string, string>();

  constructor(
    private readonly emit: Emit,
    private readonly cards: ToolResultProjector,
    private readonly capabilities: EditorCapabilities,
    private readonly limits: Limits,
  ) {}

  isInBackground(agentId: string): boolean {
    return this.runs.get(agentId)?.background ?? false;
  }

  /** Takes any event of the session's own agent. */
  followParent(event: SessionEvent): void {
    this.unseen.note(event);

    if (this.capabilities.subagents) {
      if (event.type === 'input_queued') this.showMessage(undefined, event.entry);
    } else if (event.type === 'turn_started') {
      this.runs.forEach((run, agentId) => this.unpause(agentId, run));
    } else if (isStop(event)) {
      this.runs.forEach((run, agentId) => this.pause(agentId, run));
    }
  }

  /** Takes any event of a subagent. Returns whether it is also to be shown as itself. */
  follow(agentId: string, event: SessionEvent): boolean {
    if (event.type === 'subagent_started') {
      this.start(agentId, event);

      return false;
    }

    const isMail = event.type === 'input_queued' || event.type === 'input_discarded';
    if (isMail && !this.capabilities.subagents) return false;

    // The editor joined after the start.
    if (!this.names.has(agentId)) {
      const { start = UNKNOWN, pauses = 0 } = this.unseen.take(agentId) ?? {};

      this.start(agentId, start, pauses);
    }

    if (event.type === 'subagent_ended') this.end(agentId, event.outcome);

    return this.capabilities.subagents ? this.track(agentId, event) : this.log(agentId, event);
  }

  /** Ends those whose end is not on record. One that proves to be alive is announced afresh. */
  endAll(): void {
    for (const [agentId, run] of this.runs) {
      if (run.paused?.outcome) continue;

      this.end(agentId, { stopReason: 'cancelled' });
      this.names.delete(agentId);
    }
  }

  private start(agentId: string, { name, task, callId, background }: Start, pauses = 0): void {
    const hasOwnCard = background || !this.cards.isOpen(callId);
    const cardId = hasOwnCard ? `${callId}_${agentId}${'+'.repeat(pauses)}` : callId;
    const title = oneLine(name, TITLE_CHARACTERS);
    const description = oneLine(task, TITLE_CHARACTERS);
    const heading = [title, description].filter(Boolean).join(': ');
    const run = { background, cardId, hasOwnCard, heading, log: new ActivityLog() };

    this.names.set(agentId, name);
    this.runs.set(agentId, run);

    if (this.capabilities.subagents) {
      this.emit({ type: 'subagent', childId: agentId, state: 'running', title, description });
      this.cards.linkSubagent(callId, agentId);
    } else if (hasOwnCard) {
      this.openCard(agentId, run);
    }
  }

  private track(childId: string, event: SessionEvent): true {
    const { type } = event;
    const isDialog = type === 'interaction_requested' || type === 'interaction_settled';
    const state = type === 'interaction_requested' ? 'waiting_for_user' : 'running';

    if (isDialog && this.runs.has(childId)) this.emit({ type: 'subagent', childId, state });
    if (type === 'input_queued') this.showMessage(childId, event.entry);

    return true;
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

  /** Only a call that needs the user gets a card of its own. */
  private log(agentId: string, event: SessionEvent): boolean {
    const run = this.runs.get(agentId);
    const hasChanged = run?.log.note(event);
    const needsUser = event.type === 'interaction_requested' || event.type === 'interaction_asked';

    if (run && needsUser) this.unpause(agentId, run);
    if (run?.paused) return false;
    if (run && hasChanged) this.cards.progress(run.cardId, { display: run.log.display() });

    if (event.type === 'tool_progress' || event.type === 'tool_finished') {
      return this.cards.knows(event.callId);
    }

    return needsUser;
  }

  private end(agentId: string, outcome: Outcome): void {
    const run = this.runs.get(agentId);
    if (!run) return;

    if (run.paused) {
      run.paused.outcome = outcome;

      return;
    }

    this.runs.delete(agentId);
    if (run.hasOwnCard && !this.capabilities.subagents) this.finishCard(run, outcome);
    this.cards.endOpen((card) => card.origin.owner === agentId);

    if (this.capabilities.subagents) {
      this.emit({ type: 'subagent', childId: agentId, state: outcome });
    }
  }

  /** Nothing may reach the transcript after a stop, so the card ends with the turn's own. */
  private pause(agentId: string, run: Run): void {
    if (!run.background || run.paused) return;

    const display = [...run.log.display(), PAUSED];

    run.paused = {};
    this.cards.finish({ callId: run.cardId, status: 'failed', display });
    this.cards.endOpen((card) => card.origin.owner === agentId);
  }

  private unpause(agentId: string, run: Run): void {
    if (!run.paused) return;

    const { outcome } = run.paused;

    run.paused = undefined;
    run.cardId = `${run.cardId}+`;
    this.openCard(agentId, run);

    if (outcome) this.end(agentId, outcome);
    else this.cards.progress(run.cardId, { display: run.log.display() });
  }

  private openCard(owner: string, { cardId, heading }: Run): void {
    this.cards.start(
      { callId: cardId, name: 'subagent', kind: 'think', title: heading, locations: [] },
      { owner },
    );
    this.cards.progress(cardId, { running: true });
  }

  private finishCard({ cardId, log }: Run, outcome: Outcome): void {
    const isDone = 'stopReason' in outcome && outcome.stopReason === 'end_turn';

    if ('failure' in outcome) log.add('!', outcome.failure.message);
    else if (!isDone) log.add('!', `Stopped: ${outcome.stopReason.replaceAll('_', ' ')}.`);

    const status = isDone ? 'completed' : 'failed';
    this.cards.finish({ callId: cardId, status, display: log.display() });
  }
}
