import { textOf } from '../../domain/agent/call-result.js';
import type { SessionEvent } from '../../domain/base/events/session-event.js';
import { Failure } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import { MessageProjector } from '../../domain/view/projection/message-projector.js';
import type { Update } from '../../ports/update-sink.js';
import type { BerthEvent } from './events.js';
import { isRequest } from './own-work.js';

/** Turns a session's events into the few that are public, live and from the store alike. */
export class EventTranslator {
  private readonly messages: MessageProjector;

  constructor(
    private readonly emit: (event: BerthEvent) => void,
    limits: Limits,
  ) {
    this.messages = new MessageProjector((update) => this.showMessage(update), limits);
  }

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
    }
  }

  private showMessage(update: Update): void {
    if (update.type === 'chunk') {
      const { role, messageId, text } = update;

      this.emit({ type: role === 'thought' ? 'thought' : 'text', messageId, text });
    } else if (update.type === 'message_reset') {
      throw new Failure(
        'unsupported_stream_revision',
        'The reply changed text that was already passed on. Send the prompt again.',
        { data: { messageId: update.messageId } },
      );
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
      return isRequest(event)
        ? { type: 'usage', model: event.model, tokens: event.usage, costUsd: event.costUsd }
        : undefined;
    case 'notice':
      return { type: 'notice', ...event.notice };
    default:
      return undefined;
  }
}
