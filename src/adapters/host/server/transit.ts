// How events that are too large to travel as they are get to a client.
import type { PromptPart } from '../../../domain/base/events/messages.js';
import type { SessionEvent, StoredEvent } from '../../../domain/base/events/session-event.js';
import type { Limits } from '../../../domain/base/limits.js';
import { approximateSize } from '../../../domain/base/text/size.js';

/** A control character, as JSON spells it. */
const WIDEST_CHARACTER_BYTES = 6;

/** A large result is left out of the subscription. The transcript has it. */
export function announced(event: SessionEvent, limits: Limits): SessionEvent {
  const isLargeResult =
    event.type === 'tool_finished' &&
    event.seq !== undefined &&
    approximateSize(event) > limits.hostInlineResultBytes;

  return isLargeResult ? { ...event, content: [], display: [], contentOmitted: true } : event;
}

/** The first of these events, as many as one range holds but at least one. */
export function rangeOf(events: readonly StoredEvent[], limits: Limits): StoredEvent[] {
  // Measuring costs as much as sending, so it is left out where the answer is plain.
  if (approximateSize(events) * WIDEST_CHARACTER_BYTES <= limits.hostRangeBytes) return [...events];

  const range: StoredEvent[] = [];
  let size = 0;

  for (const event of events) {
    size += Buffer.byteLength(JSON.stringify(event));
    if (size > limits.hostRangeBytes) return range.length > 0 ? range : [abridged(event)];

    range.push(event);
  }

  return range;
}

/** Leaves out what only the model or an undo needs, and what no editor would be shown. */
function abridged(event: StoredEvent): StoredEvent {
  switch (event.type) {
    case 'input_queued':
      return { ...event, entry: { ...event.entry, parts: event.entry.parts.map(abridgedPart) } };
    case 'command_entered':
      return { ...event, parts: event.parts.map(abridgedPart) };
    case 'tool_finished':
      return { ...event, content: [], display: [tooLarge('result')] };
    case 'file_changed':
      return { ...event, change: { ...event.change, removed: '', inserted: '' } };
    default:
      return event;
  }
}

function abridgedPart(part: PromptPart): PromptPart {
  if (part.type === 'image') return tooLarge('image');

  return part.type === 'link' ? { ...part, content: undefined } : part;
}

function tooLarge(what: string): { type: 'text'; text: string } {
  return { type: 'text', text: `[The ${what} is too large to show.]` };
}
