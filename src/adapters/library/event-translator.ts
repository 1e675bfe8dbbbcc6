import { textOf } from '../../domain/agent/call-result.js';
import type { SessionEvent } from '../../domain/base/events/session-event.js';
import type { Limits } from '../../domain/base/limits.js';
import { MessageProjector } from '../../domain/view/projection/message-projector.js';
import type { BerthEvent } from './events.js';

/** Turns a session's own events into the few that are public. */
export class EventTranslator {
  private readonly messages: MessageProjector;

  constructor(
    private readonly emit: (event: BerthEvent) => void,
    limits: Limits,
  ) {
    this.messages = new MessageProjector((update) => {
      if (update.type !== 'chunk') return;

      const { role, messageId, text } = update;

      emit({ type: role === 'thought' ? 'thought' : 'text', messageId, text });
    }, limits);
  }

  /** Throws if a message takes back text that was already passed on. */
  take(event: SessionEvent): void {
    const shared = translate(event);

    // What an embedder does to an event must not reach the transcript.
    if (shared) this.emit(structuredClone(shared));
    else if (event.agentId === undefined) this.takeOwn(event);
  }

  private takeOwn(event: SessionEvent): void {
    switch (event.type) {
      case 'message_delta':
        this.messages.delta(event);
        break;
      case 'assistant_message':
        this.messages.complete(event.messageId, event.blocks);
        break;
      case 'aside':
        this.messages.say(event.messageId, event.text);
        break;
      case 'plan_updated':
        this.emit({ type: 'plan', entries: structuredClone(event.entries) });
        break;
      default:
    }
  }
}

/** The events that count from subagents too. */
function translate(event: SessionEvent): BerthEvent | undefined {
  switch (event.type) {
    case 'tool_called': {
      const { callId: id, name, kind, title, input } = event.card;

      return { type: 'tool_call', call: { id, name, kind, title, input }, agentId: event.agentId };
    }
    case 'tool_progress': {
      const { callId } = event;
      const { output } = event.progress;

      return (
        output && { type: 'tool_output', callId, text: output.text, reset: output.reset ?? false }
      );
    }
    case 'tool_finished': {
      const { callId, status, content, display, exit } = event;

      return { type: 'tool_result', callId, status, text: textOf(content), display, exit };
    }
    case 'usage_reported':
      return { type: 'usage', model: event.model, tokens: event.usage, costUsd: event.costUsd };
    case 'notice':
      return { type: 'notice', ...event.notice };
    default:
      return undefined;
  }
}
