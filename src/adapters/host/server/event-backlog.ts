import type { SessionEvent } from '../../../domain/base/events/session-event.js';
import type { Limits } from '../../../domain/base/limits.js';
import { approximateSize } from '../../../domain/base/text/size.js';
import type { Batch } from '../protocol.js';

/** The two as one, if `next` carries on the text that `last` streams. */
function joined(last: SessionEvent | undefined, next: SessionEvent): SessionEvent | undefined {
  if (last?.type !== 'message_delta' || next.type !== 'message_delta') return undefined;

  const carriesOn =
    last.seq === undefined &&
    next.seq === undefined &&
    last.messageId === next.messageId &&
    last.channel === next.channel &&
    last.offset + last.text.length === next.offset;

  return carriesOn ? { ...last, text: last.text + next.text } : undefined;
}

/** Names what an unstored event says, if the transcript cannot make up for its loss. */
function topicOf(event: SessionEvent): string | undefined {
  if (event.seq !== undefined) return undefined;

  switch (event.type) {
    case 'interaction_asked':
      return event.interaction.id;
    case 'link_offered':
    case 'link_ended':
      return event.linkId;
    case 'input_settled':
      return event.inputId;
    case 'turn_ended':
    case 'options_changed':
    case 'commands_changed':
    case 'background_changed':
    case 'resume_changed':
      return event.type;
    case 'tool_progress':
      return event.progress.terminalId === undefined ? undefined : event.callId;
    default:
      return undefined;
  }
}

/** The latest event on each topic that is still open. */
function latestByTopic(events: readonly SessionEvent[]): SessionEvent[] {
  const kept = new Map<string, SessionEvent>();

  for (const event of events) {
    const topic = topicOf(event);

    if (topic !== undefined) kept.set(topic, event);
    else if (event.type === 'interaction_settled') kept.delete(event.interactionId);
    else if (event.type === 'tool_finished') kept.delete(event.callId);
  }

  return [...kept.values()];
}

/**
 * The events that wait for one client. When there are too many they are dropped, and the watermark
 * moves past them, which tells the client to read the stored ones from the transcript.
 */
export class EventBacklog {
  private events: SessionEvent[] = [];
  private size = 0;
  private lastSeq: number;

  constructor(
    private watermark: number,
    private readonly limits: Limits,
  ) {
    this.lastSeq = watermark;
  }

  /** Whether there is anything for a client that has the stored events up to `after`. */
  hasEventsAfter(after: number): boolean {
    return this.events.length > 0 || this.watermark > after;
  }

  add(event: SessionEvent): void {
    const { hostBacklogEvents, hostBacklogBytes } = this.limits;
    const both = joined(this.events.at(-1), event);

    if (both) this.events.pop();
    this.events.push(both ?? event);
    this.size += event.type === 'message_delta' ? event.text.length : approximateSize(event);
    this.lastSeq = event.seq ?? this.lastSeq;

    if (this.events.length > hostBacklogEvents || this.size > hostBacklogBytes) {
      this.restart(latestByTopic(this.events));
    }
  }

  take(): Batch {
    const batch = { watermark: this.watermark, events: this.events };

    this.restart([]);

    return batch;
  }

  private restart(events: SessionEvent[]): void {
    this.events = events;
    this.size = 0;
    this.watermark = this.lastSeq;
  }
}
