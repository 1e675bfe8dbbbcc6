import type { EventOf, SessionEvent } from '../events/session-event.js';
import type { Outcome } from '../events/values.js';
import type { Limits } from '../limits/index.js';
import { cutMiddle, oneLine } from '../text/cut.js';
import { ActivityLog } from './activity-log.js';
import type { EditorCapabilities } from './capabilities.js';
import type { ToolResultProjector } from './tool-result-projector.js';
import { textCharacters } from './update-size.js';
import type { Emit } from './update.js';

type Start = Pick<EventOf<'subagent_started'>, 'name' | 'task' | 'callId' | 'background'>;

/** One stretch of a subagent's work. */
interface Run {
  readonly background: boolean;
  /** Where the editor has no subagents: the card that shows the log. */
  readonly cardId: string;
  readonly hasOwnCard: boolean;
  readonly log: ActivityLog;
}

const TITLE_CHARACTERS = 120;

/** Shows a subagent as a transcript of its own where the editor can, else as one live card. */
export class SubagentProjector {
  private readonly runs = new Map<string, Run>();
  private readonly known = new Set<string>();

  constructor(
    private readonly emit: Emit,
    private readonly cards: ToolResultProjector,
    private readonly capabilities: EditorCapabilities,
    private readonly limits: Limits,
  ) {}

  isInBackground(agentId: string): boolean {
    return this.runs.get(agentId)?.background ?? false;
  }

  start(agentId: string, { name, task, callId, background }: Start): void {
    const hasOwnCard = background || !this.cards.isOpen(callId);
    const cardId = hasOwnCard ? `${callId}_${agentId}` : callId;
    const title = oneLine(name, TITLE_CHARACTERS);
    const description = oneLine(task, TITLE_CHARACTERS);

    this.known.add(agentId);
    this.runs.set(agentId, { background, cardId, hasOwnCard, log: new ActivityLog() });

    if (this.capabilities.subagents) {
      const text = cutMiddle(task, textCharacters(this.limits));

      this.emit({ type: 'subagent', childId: agentId, state: 'running', title, description });
      if (text) this.emit({ type: 'subagent_task', agentId, messageId: `${callId}_task`, text });
      this.cards.linkSubagent(callId, agentId);
    } else if (hasOwnCard) {
      const heading = [title, description].filter(Boolean).join(': ');

      this.cards.start(
        { callId: cardId, name: 'subagent', kind: 'think', title: heading, locations: [] },
        { owner: agentId },
      );
      this.cards.progress(cardId, { running: true });
    }
  }

  /** Takes any event of a subagent. Returns whether it is also to be shown as itself. */
  follow(agentId: string, event: SessionEvent): boolean {
    if (event.type === 'subagent_started') {
      this.start(agentId, event);

      return false;
    }

    // The editor joined after the start.
    if (!this.known.has(agentId)) {
      this.start(agentId, { name: 'Subagent', task: '', callId: 'joined', background: true });
    }

    if (event.type === 'subagent_ended') this.end(agentId, event.outcome);

    return this.capabilities.subagents ? this.track(agentId, event) : this.log(agentId, event);
  }

  /** Ends those whose end is not on record. */
  endAll(): void {
    for (const agentId of this.runs.keys()) this.end(agentId, { stopReason: 'cancelled' });
  }

  private track(childId: string, { type }: SessionEvent): true {
    const isDialog = type === 'interaction_requested' || type === 'interaction_settled';
    const state = type === 'interaction_requested' ? 'waiting_for_user' : 'running';

    if (isDialog && this.runs.has(childId)) this.emit({ type: 'subagent', childId, state });

    return true;
  }

  /** Only a call that needs the user gets a card of its own. */
  private log(agentId: string, event: SessionEvent): boolean {
    const run = this.runs.get(agentId);
    if (run?.log.note(event)) this.cards.progress(run.cardId, { display: run.log.display() });

    if (event.type === 'tool_progress' || event.type === 'tool_finished') {
      return this.cards.knows(event.callId);
    }

    return event.type === 'interaction_requested' || event.type === 'interaction_asked';
  }

  private end(agentId: string, outcome: Outcome): void {
    const run = this.runs.get(agentId);
    if (!run) return;

    this.runs.delete(agentId);
    if (run.hasOwnCard && !this.capabilities.subagents) this.finishCard(run, outcome);
    this.cards.endOpen((card) => card.origin.owner === agentId);

    if (this.capabilities.subagents)
      this.emit({ type: 'subagent', childId: agentId, state: outcome });
  }

  private finishCard({ cardId, log }: Run, outcome: Outcome): void {
    const isDone = 'stopReason' in outcome && outcome.stopReason === 'end_turn';

    if ('failure' in outcome) log.add('!', outcome.failure.message);
    else if (!isDone) log.add('!', `Stopped: ${outcome.stopReason.replaceAll('_', ' ')}.`);

    const status = isDone ? 'completed' : 'failed';
    this.cards.finish({ callId: cardId, status, display: log.display() });
  }
}
