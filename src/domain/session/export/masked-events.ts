import type { StoredEvent } from '../../base/events/session-event.js';
import { MIB } from '../../base/limits.js';
import type { Redactor } from '../../base/text/redactor.js';
import { approximateSize } from '../../base/text/size.js';

/** What has not gone on for this much of the log is no longer waited for. */
const LONGEST_WAIT = 16 * MIB;

type Delta = Extract<StoredEvent, { type: 'message_delta' }>;

function streamOf({ messageId, channel }: Delta): string {
  return `${channel} ${messageId}`;
}

/** What to put for all the pieces of each streamed text that holds a secret. */
function maskedStreams(events: readonly StoredEvent[], redactor: Redactor): Map<string, string> {
  const texts = new Map<string, string>();

  for (const delta of events.filter((event) => event.type === 'message_delta')) {
    const before = texts.get(streamOf(delta)) ?? '';
    const repeated = Math.max(0, before.length - delta.offset);

    texts.set(streamOf(delta), before + delta.text.slice(repeated));
  }

  return new Map(
    [...texts].flatMap(([stream, text]) => {
      const masked = redactor.text(text);

      return masked === text ? [] : [[stream, masked]];
    }),
  );
}

/** A log may hold what was not known to be a secret at the time: whole, in pieces, or cut short. */
function maskedEvents(events: readonly StoredEvent[], redactor: Redactor): StoredEvent[] {
  const streams = maskedStreams(events, redactor);

  return events.map((event) => {
    if (event.type === 'title_changed' && event.title.endsWith('…')) {
      return { ...event, title: `${redactor.cutText(event.title.slice(0, -1))}…` };
    }

    const text = event.type === 'message_delta' ? streams.get(streamOf(event)) : undefined;
    if (event.type !== 'message_delta' || text === undefined) return redactor.data(event);

    // The first piece takes the whole text, and the others are left empty.
    streams.set(streamOf(event), '');

    return { ...event, offset: 0, text };
  });
}

/** The id of the message, call or prompt that the record begins or goes on with. */
function begun(event: StoredEvent): string | undefined {
  if (event.type === 'message_delta') return event.messageId;
  if (event.type === 'tool_called') return event.card.callId;

  return event.type === 'input_queued' ? event.entry.id : undefined;
}

function ended(event: StoredEvent): readonly string[] {
  if (event.type === 'assistant_message') return [event.messageId];
  if (event.type === 'tool_finished') return [event.callId];

  return event.type === 'input_taken' || event.type === 'input_discarded' ? event.entryIds : [];
}

/** The records with their secrets masked, in stretches that end only where nothing is half done. */
export async function* maskedStretches(
  records: AsyncIterable<StoredEvent> | Iterable<StoredEvent>,
  redactor: Redactor,
): AsyncIterable<readonly StoredEvent[]> {
  /** With the size of the stretch when each was last heard of. */
  const open = new Map<string, number>();
  let stretch: StoredEvent[] = [];
  let size = 0;

  for await (const record of records) {
    const id = begun(record);

    stretch.push(record);
    size += approximateSize(record);

    if (id !== undefined) open.set(id, size);
    for (const each of ended(record)) open.delete(each);
    if ([...open.values()].some((heardAt) => size - heardAt < LONGEST_WAIT)) continue;

    yield maskedEvents(stretch, redactor);
    open.clear();
    [stretch, size] = [[], 0];
  }

  yield maskedEvents(stretch, redactor);
}
