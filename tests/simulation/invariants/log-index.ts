import type { SessionEvent } from '../../../src/domain/base/events/session-event.js';

const MARK = /^(?:input|mail|run)\d+x|^Background command \w+/;

export function markIn(text: string | undefined) {
  return MARK.exec(text ?? '')?.[0];
}

export function markOf(parts: readonly { type: string; text?: string }[]) {
  return markIn(parts[0]?.text);
}

/** Which piece of work each input, message and card of the main agent is part of. */
export class LogIndex {
  /** By the id of a message or a call: a turn's id, or the mark of the user's own command. */
  readonly workOf = new Map<string, string>();
  /** By the mark of an input: the work that its answer closes. */
  readonly answeredBy = new Map<string, string>();

  private readonly marks = new Map<string, string>();
  private turnId = '';

  add(event: SessionEvent) {
    if (event.agentId !== undefined) return;

    switch (event.type) {
      case 'turn_started':
        this.turnId = event.turnId;
        break;
      case 'input_queued':
        this.marks.set(event.entry.id, markOf(event.entry.parts) ?? '');
        break;
      case 'input_taken':
        for (const id of event.entryIds) {
          const mark = this.marks.get(id);

          if (mark && !this.answeredBy.has(mark)) this.answeredBy.set(mark, this.turnId);
        }
        break;
      case 'input_settled':
        // Taken only after its answer, it is part of a turn that owes it nothing.
        this.marks.delete(event.inputId);
        break;
      case 'message_delta':
      case 'assistant_message':
        if (!this.workOf.has(event.messageId)) this.workOf.set(event.messageId, this.turnId);
        break;
      case 'tool_called': {
        const { callId, name, title } = event.card;

        this.workOf.set(callId, name === 'shell' ? title : this.turnId);
        if (name === 'shell') this.answeredBy.set(title, title);
        break;
      }
      default:
    }
  }
}
