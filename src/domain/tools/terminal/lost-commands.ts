import type { ContentPart, PromptPart } from '../../base/events/messages.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import { objectOf } from '../../base/text/json.js';

const STARTED = /^Started in the background as (\S+)\. /;

export const STILL_RUNNING = 'Still running';

/** What the model is told of a new background command. The log has no other record of its start. */
export function startedText(id: string): string {
  return `Started in the background as ${id}. You will be told when it ends. Read it, or wait for a line, with command_output; end it with stop_command.`;
}

function openingText([first]: readonly (ContentPart | PromptPart)[]): string {
  return first?.type === 'text' ? first.text : '';
}

/** The events that can tell of a command's end. Each names the command's id. */
function newsIn(event: SessionEvent): string {
  switch (event.type) {
    case 'input_queued':
      return event.entry.source === 'background' ? openingText(event.entry.parts) : '';
    case 'tool_called':
      return event.card.name === 'stop_command' ? event.card.title : '';
    case 'context_note':
      return event.text;
    default:
      return '';
  }
}

/** The background commands whose end the model has yet to hear of, folded from stored events. */
export class AwaitedCommands {
  private readonly awaited: Set<string>;
  /** The command that each running call of `command_output` reads. */
  private readonly reads = new Map<string, string>();

  constructor(ids: readonly string[] = []) {
    this.awaited = new Set(ids);
  }

  get ids(): string[] {
    return [...this.awaited];
  }

  apply(event: SessionEvent): void {
    const { awaited, reads } = this;

    if (event.type === 'tool_called' && event.card.name === 'command_output') {
      const { id } = objectOf(event.card.input);
      if (typeof id === 'string' && event.agentId === undefined) reads.set(event.card.callId, id);
    } else if (event.type === 'tool_finished' && event.agentId === undefined) {
      const text = openingText(event.content);
      const id = STARTED.exec(text)?.[1];
      const read = event.status === 'completed' ? reads.get(event.callId) : undefined;

      reads.delete(event.callId);
      if (id) awaited.add(id);
      if (read && !text.includes(STILL_RUNNING, text.lastIndexOf('\n'))) awaited.delete(read);
    } else if (awaited.size > 0) {
      for (const word of newsIn(event).split(/[\s`]/)) awaited.delete(word);
    }
  }

  /** Commands end with their session, so the model must stop waiting for those that it left. */
  lostNotes(running: readonly string[] = []): SessionEvent[] {
    return this.ids
      .filter((id) => !running.includes(id))
      .map((id) => ({
        type: 'context_note',
        text: `Background command ${id} does not run in this session any more, and will not report.`,
      }));
  }
}
