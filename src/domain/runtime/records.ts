import { isSessionEvent } from '../base/events/is-session-event.js';
import type { StoredEvent } from '../base/events/session-event.js';

/** Checks what a store gives back. It is apart so that no start has to load the events' schema. */
export function isStoredEvent(record: unknown): record is StoredEvent {
  return isSessionEvent(record) && Number.isSafeInteger(record.seq) && record.at !== undefined;
}
