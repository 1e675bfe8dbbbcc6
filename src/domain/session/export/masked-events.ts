import type { StoredEvent } from '../../base/events/session-event.js';
import type { Redactor } from '../../base/text/redactor.js';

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
export function maskedEvents(events: readonly StoredEvent[], redactor: Redactor): StoredEvent[] {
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
