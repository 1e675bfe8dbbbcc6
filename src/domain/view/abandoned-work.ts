import { USER_SHELL } from '../base/events/cards.js';
import type { SessionEvent } from '../base/events/session-event.js';

/** What would show up in the transcript of a turn. */
const TURN_OUTPUT = new Set<SessionEvent['type']>([
  'message_delta',
  'assistant_message',
  'aside',
  'notice',
  'tool_preview',
  'tool_called',
  'tool_progress',
  'tool_finished',
  'interaction_requested',
  'interaction_asked',
  'compaction_started',
  'compaction_finished',
]);

function callIdOf(event: SessionEvent): string | undefined {
  if (event.type === 'tool_called') return event.card.callId;

  return 'callId' in event ? event.callId : undefined;
}

/** Work whose input was answered without the session's word. What it still sends is not shown. */
export class AbandonedWork {
  /** Until the session settles them. */
  private readonly inputIds = new Set<string>();
  /** Those among them whose turn may be the one that the subscription is in. */
  private readonly inThisTurn = new Set<string>();
  /** By its call, the input of each running `!command`, which can outlast any turn. */
  private readonly shellInputs = new Map<string | undefined, string>();
  private latestCommandId = '';
  private hasLaterCommand = false;

  add(inputId: string): void {
    this.inputIds.add(inputId);
    this.inThisTurn.add(inputId);
    this.hasLaterCommand = false;
  }

  /** The subscription has reached a later command, which may answer beside what is left of the turn. */
  expectCommand(): void {
    this.hasLaterCommand = true;
  }

  /** The subscription has reached a later input's turn, whose output must be shown. */
  expectTurn(): void {
    this.inThisTurn.clear();
  }

  /** Takes every event in order. Returns whether it is left over from such work. */
  claims(event: SessionEvent): boolean {
    this.follow(event);

    const shellInput = this.shellInputs.get(callIdOf(event));

    if (event.type === 'tool_finished') this.shellInputs.delete(event.callId);
    if (shellInput !== undefined) return this.inputIds.has(shellInput);
    if (event.type === 'aside' && this.hasLaterCommand) return false;

    return this.inThisTurn.size > 0 && TURN_OUTPUT.has(event.type);
  }

  private follow(event: SessionEvent): void {
    if (event.type === 'command_entered') {
      this.latestCommandId = event.inputId;
    } else if (event.type === 'tool_called' && event.card.name === USER_SHELL) {
      this.shellInputs.set(event.card.callId, this.latestCommandId);
    } else if (event.type === 'input_settled') {
      this.inputIds.delete(event.inputId);
      this.inThisTurn.delete(event.inputId);
    }
  }
}
